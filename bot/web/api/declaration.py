"""How a route is declared: by a function's signature, under `@route`.

A parameter of one of the `SUPPLIED` types is handed in. One named `body` is the request's body: JSON, or the bytes as
they came if it is an `Upload`. The others come from the path if it names them, and otherwise from the query.
`{group}` in the path becomes the `GroupAccess`. The texts are `api.routes.<function>` and `api.parameters.<name>`.
"""

import inspect
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, create_model

from bot.memory.recall.service import RecallService
from bot.web.authentication import Principal
from bot.web.backend import WebBackend
from bot.web.group_access import GroupAccess
from locales import Texts

PREFIX = "/api/v1"
SUPPLIED = (WebBackend, RecallService, Texts, GroupAccess, Principal)
BODY, GROUP = "body", "group"
PLACEHOLDER = re.compile(r"{(\w+)}")
Handler = Callable[..., Awaitable[Any]]


@dataclass(frozen=True)
class ApiRoute:
    """One operation of the HTTP API. Its validation and its OpenAPI entry come from its handler's signature."""

    method: str
    path: str
    run: Handler
    owner_only: bool
    status: HTTPStatus

    @property
    def name(self) -> str:
        return self.run.__name__

    @property
    def writes(self) -> bool:
        return self.method != "GET"

    @property
    def in_path(self) -> list[str]:
        return PLACEHOLDER.findall(self.path)

    @property
    def body_type(self) -> Any:
        body = self._signature.parameters.get(BODY)
        return body and body.annotation

    @property
    def returns(self) -> Any:
        return self._signature.return_annotation

    @cached_property
    def parameters(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            name: (each.annotation, ... if each.default is each.empty else each.default)
            for name, each in self._signature.parameters.items()
            if name != BODY and each.annotation not in SUPPLIED
        }
        return create_model(self.name, __config__=ConfigDict(extra="forbid"), **fields)

    @cached_property
    def answer(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.returns)

    def parameter_schema(self, texts: Texts) -> dict[str, Any]:
        schema = self.parameters.model_json_schema()
        for name, field in schema["properties"].items():
            if field.get("default", ...) is None:  # to leave it out is the only way to say null
                del field["default"]
                field |= field.pop("anyOf")[0]
            field["description"] = texts(f"api.parameters.{name}")
            del field["title"]
        return schema

    async def call(self, supplies: Mapping[type, object], parameters: BaseModel, **body: object) -> Any:
        declared = self._signature.parameters.items()
        supplied = {name: supplies[each.annotation] for name, each in declared if each.annotation in SUPPLIED}
        return await self.run(**supplied, **dict(parameters), **body)

    @cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self.run)


def route(line: str, *, owner_only: bool = False, status: HTTPStatus = HTTPStatus.OK) -> Callable[[Handler], ApiRoute]:
    """Declare a route. Any method but GET needs a token that may write. A function that returns None answers 204."""
    method, path = line.split()

    def declare(run: Handler) -> ApiRoute:
        is_empty = run.__annotations__["return"] is None
        return ApiRoute(method, PREFIX + path, run, owner_only, HTTPStatus.NO_CONTENT if is_empty else status)

    return declare
