"""Reads what a browser sends: a query string, or a form's fields and files."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

from aiohttp import web
from aiohttp.http import HttpProcessingError

from bot.core.uploads import Upload
from bot.web.requests import READING_SECONDS
from locales import Refusal
from repositories.db.database import storable

LARGEST_FORM = 256 << 10
FORM_OVERHEAD = 64 << 10  # on top of a file's own limit
MALFORMED = (ValueError, LookupError, AssertionError, RuntimeError, HttpProcessingError, web.RequestPayloadError)


@dataclass(frozen=True)
class FormData:
    """The fields and files of a query string or a posted form. A field that is missing reads as empty."""

    fields: Mapping[str, list[str]] = field(default_factory=dict)
    files: Mapping[str, Upload] = field(default_factory=dict)

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, object]]) -> Self:
        fields, files = dict[str, list[str]](), dict[str, Upload]()
        for name, value in pairs:
            if isinstance(value, str):
                fields.setdefault(name, []).append(storable(value).replace("\r\n", "\n"))
            elif isinstance(value, web.FileField):
                files[name] = _upload(value)
        return cls(fields, files)

    def __getitem__(self, name: str) -> str:
        return self.fields.get(name, [""])[-1]

    def all(self, name: str) -> list[str]:
        return self.fields.get(name, [])

    def only(self, *names: str) -> dict[str, str]:
        return {name: self[name] for name in names}

    def file(self, name: str) -> Upload:
        if name not in self.files:
            raise Refusal("dashboard.errors.no_file")
        return self.files[name]


async def read_form(request: web.Request, largest: int = LARGEST_FORM) -> FormData:
    """Read a posted form of at most `largest` bytes, whether or not the sender has declared a length."""
    too_large = Refusal("dashboard.errors.too_large", kilobytes=largest >> 10)
    if (request.content_length or 0) > largest:
        raise too_large
    try:
        async with asyncio.timeout(READING_SECONDS):
            posted = await request.clone(client_max_size=largest).post()
    except web.HTTPRequestEntityTooLarge:
        raise too_large from None
    except (TimeoutError, ConnectionError, *MALFORMED):
        raise Refusal("dashboard.errors.unreadable") from None
    return await asyncio.to_thread(FormData.of, posted.items())


def _upload(sent: web.FileField) -> Upload:
    with sent.file as file:
        data = file.read()

    async def read() -> bytes:
        return data

    return Upload(storable(sent.filename), len(data), read)
