"""Calls a search or fetch engine's HTTP API. The operator chose its address, so it may be a private one."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from locales import Refusal
from tools.response_limit import ACCEPTED_ENCODING, capped
from tools.web.chain import WebEngineError

ModelT = TypeVar("ModelT", bound=BaseModel)


@dataclass(frozen=True)
class WebEngineClient:
    """Sends requests to one engine's API, and limits the size of its responses."""

    client: Callable[[], httpx.AsyncClient]  # so that none is made until a tool is used
    base_url: str

    async def request(
        self, method: str, path: str, headers: Mapping[str, str] | None = None, **content: Any
    ) -> httpx.Response:
        """Return the whole response if its status is 200, and otherwise raise `WebEngineError`."""
        url, headers = self.base_url.rstrip("/") + path, {"Accept-Encoding": ACCEPTED_ENCODING, **(headers or {})}
        try:
            async with self.client().stream(method, url, headers=headers, **content) as response:
                if response.status_code != httpx.codes.OK:
                    raise WebEngineError(f"HTTP {response.status_code}")
                async with contextlib.aclosing(capped(response)) as answer:
                    await answer.aread()
                    return answer
        except httpx.HTTPError as error:
            raise WebEngineError(type(error).__name__) from None  # its message may hold a token
        except Refusal:
            raise WebEngineError("the answer is too large") from None


def parse(response: httpx.Response, shape: type[ModelT]) -> ModelT:
    try:
        return shape.model_validate_json(response.content)
    except ValidationError:
        raise WebEngineError("the answer is not the JSON that was expected") from None
