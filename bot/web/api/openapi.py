"""Builds the OpenAPI document from the routes' declarations."""

from collections.abc import AsyncGenerator, Sequence
from typing import Any, get_args, get_origin

from pydantic import TypeAdapter

from bot.core.uploads import Upload
from bot.web.api.declaration import GROUP, PREFIX, ApiRoute
from bot.web.api.models import Problem
from locales import Texts
from tools import OutgoingFile

DOCUMENT_PATH = f"{PREFIX}/openapi.json"
BINARY = {"schema": {"type": "string", "format": "binary"}}
Json = dict[str, Any]


class _Components:
    """Collects the schemas that the operations refer to."""

    def __init__(self) -> None:
        self.schemas: Json = {}

    def describe(self, shape: Any) -> Json:
        found, definitions = TypeAdapter.json_schemas(
            [("", "validation", TypeAdapter(shape))], ref_template="#/components/schemas/{model}"
        )
        self.schemas |= definitions.get("$defs", {})
        return {"schema": found["", "validation"]}


def openapi_document(routes: Sequence[ApiRoute], texts: Texts) -> Json:
    components, paths = _Components(), dict[str, Json]()
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, components, texts)
    return {
        "openapi": "3.1.0",
        "info": {"title": texts("api.title"), "description": texts("api.about"), "version": PREFIX.rpartition("/v")[2]},
        "security": [{"bearer": []}],
        "paths": paths,
        "components": {
            "schemas": dict(sorted(components.schemas.items())),
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: ApiRoute, components: _Components, texts: Texts) -> Json:
    problem = {"description": texts("api.problem"), "content": {"application/json": components.describe(Problem)}}
    not_http = {"description": texts("api.not_http"), "content": {"text/plain": {"schema": {"type": "string"}}}}
    answer = {"description": route.status.phrase} | _answer(route, components)
    rights = "owner" if route.owner_only else "writer" if route.writes else "reader"
    operation = {
        "operationId": route.name,
        "tags": [route.run.__module__.rpartition(".")[2]],
        "summary": texts(f"api.routes.{route.name}"),
        "description": texts(f"api.rights.{rights}"),
        "parameters": _parameters(route, texts),
        "responses": {str(route.status.value): answer, "400": not_http, "4XX": problem, "503": problem},
    }
    if route.body_type is Upload:
        operation["requestBody"] = {"required": True, "content": {"application/octet-stream": BINARY}}
    elif route.body_type:
        content = {"application/json": components.describe(route.body_type)}
        operation["requestBody"] = {"required": True, "content": content}
    return operation


def _parameters(route: ApiRoute, texts: Texts) -> list[Json]:
    schema = route.parameter_schema(texts)
    group = {GROUP: {"type": "string", "description": texts("api.parameters.group")}} if GROUP in route.in_path else {}
    return [
        {
            "name": name,
            "in": "path" if name in route.in_path else "query",
            "required": name in (*route.in_path, *schema.get("required", ())),
            "description": field.pop("description"),
            "schema": field,
        }
        for name, field in (group | schema["properties"]).items()
    ]


def _answer(route: ApiRoute, components: _Components) -> Json:
    if route.returns is None:
        return {}
    if route.returns is OutgoingFile:
        return {"content": {"application/zip": BINARY}}
    if get_origin(route.returns) is AsyncGenerator:
        event = components.describe(get_args(route.returns)[0])["schema"]
        data = {"type": "string", "contentMediaType": "application/json", "contentSchema": event}
        return {"content": {"text/event-stream": {"schema": {"type": "object", "properties": {"data": data}}}}}
    return {"content": {"application/json": components.describe(route.returns)}}
