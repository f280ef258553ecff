"""Turns whatever goes wrong with a request into a status, a code and a sentence."""

from collections.abc import Awaitable, Callable
from http import HTTPStatus

from aiohttp import web
from pydantic import ValidationError

from bot.core.log import Log
from bot.web.api.models import Problem
from locales import Refusal, Texts
from repositories.db.database import StorageError, storable

log = Log(__name__)
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
LONGEST_PROBLEM = 500
# By how a refusal's key begins. Any other is a request that cannot be met as it was made.
STATUSES = {
    HTTPStatus.UNAUTHORIZED: ("api.errors.unauthorized",),
    HTTPStatus.FORBIDDEN: ("api.errors.read_only", "api.errors.owner_only"),
    HTTPStatus.NOT_FOUND: ("api.errors.no_such_", "memory.no_such_", "settings.unknown", "settings.misspelt"),
    HTTPStatus.METHOD_NOT_ALLOWED: ("api.errors.wrong_method",),
    HTTPStatus.REQUEST_TIMEOUT: ("api.errors.too_slow",),
    HTTPStatus.CONFLICT: ("api.errors.group_selection_required", "api.errors.name_taken", "transfer.busy"),
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: ("api.errors.too_large",),
    HTTPStatus.TOO_MANY_REQUESTS: ("transfer.too_often", "dashboard.errors.too_many_tries"),
    HTTPStatus.INTERNAL_SERVER_ERROR: ("api.errors.internal",),
    HTTPStatus.NOT_IMPLEMENTED: ("api.errors.no_mcp",),
    HTTPStatus.SERVICE_UNAVAILABLE: ("api.errors.storage",),
}


def invalid(error: ValidationError) -> Refusal:
    problems = (f"{'.'.join(map(str, each['loc'])) or 'body'}: {each['msg']}" for each in error.errors())
    return Refusal("api.errors.invalid_request", problems="; ".join(problems)[:LONGEST_PROBLEM])


def error_response(refusal: Refusal, texts: Texts) -> web.Response:
    matching = (status for status, keys in STATUSES.items() if refusal.key.startswith(keys))
    status = next(matching, HTTPStatus.UNPROCESSABLE_ENTITY)
    code = refusal.key.removeprefix("api.errors.").removeprefix("dashboard.errors.").replace(".", "_").upper()
    problem = Problem(code=code, message=storable(refusal.explain(texts)))
    challenge = {"WWW-Authenticate": "Bearer"} if status is HTTPStatus.UNAUTHORIZED else {}
    return web.json_response(text=problem.model_dump_json(), status=status, headers=challenge)


def with_error_responses(handler: Handler, texts: Texts) -> Handler:
    async def handle(request: web.Request) -> web.StreamResponse:
        try:
            return await handler(request)
        except Refusal as refusal:
            return error_response(refusal, texts)
        except StorageError as error:
            log.error("request_not_stored", cause=error)
            return error_response(Refusal("api.errors.storage"), texts)
        except Exception:
            log.exception("request_crashed", method=request.method)
            return error_response(Refusal("api.errors.internal"), texts)

    return handle
