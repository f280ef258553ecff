"""Reads what a browser sends: a query string, or a form's fields and files. It merges an edit with newer ones."""

import asyncio
import hashlib
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Self

import orjson
from aiohttp import web
from aiohttp.http import HttpProcessingError

from bot.core.uploads import Upload
from bot.web.requests import READING_SECONDS
from locales import Refusal
from repositories.db.database import storable

LARGEST_FORM = 256 << 10
FORM_OVERHEAD = 64 << 10  # on top of a file's own limit
MALFORMED = (ValueError, LookupError, AssertionError, RuntimeError, HttpProcessingError, web.RequestPayloadError)
SEEN = "seen."  # begins a field that holds the digest of what the field of that name held when the page was drawn
TICKED = "on"
FieldValue = str | Sequence[str]  # the latter, of several boxes with one name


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

    @property
    def fingerprint(self) -> str:
        """A value that is the same only for the same contents."""
        files = {name: (file.name, file.size) for name, file in self.files.items()}
        return hashlib.sha256(orjson.dumps([self.fields, files])).hexdigest()

    @property
    def is_edit(self) -> bool:
        """Whether it changes something that its page showed, and that others may have changed since."""
        return any(name.startswith(SEEN) for name in self.fields)

    def is_touched(self, name: str) -> bool:
        return self[SEEN + name] != digest(self.all(name))

    def written(self) -> list[str]:
        """The texts that a person has put into it."""
        machinery = {"csrf", "once", "form", "given", *self["given"].split()}
        names = (name for name in self.fields if name not in machinery and not name.startswith(SEEN))
        texts = (text for name in names if self.is_touched(name) for text in self.all(name))
        return [text for text in texts if text.strip() not in ("", TICKED)]

    def changes_to(self, stored: Mapping[str, FieldValue]) -> set[str]:
        """Name the fields that the person has changed, given what is stored now. The others must be left alone.

        Raises `EditConflict` if someone else has changed one of them since the page was drawn.
        """
        changed = {name for name in stored if self.is_touched(name) and digest(self.all(name)) != digest(stored[name])}
        self._refuse_if_outdated(changed, stored)
        return changed

    def require_seen(self, stored: Mapping[str, FieldValue]) -> None:
        """Raise `EditConflict` unless the page showed what is stored now. For an action that replaces all of it."""
        self._refuse_if_outdated(stored, stored)

    def _refuse_if_outdated(self, names: Collection[str], stored: Mapping[str, FieldValue]) -> None:
        if outdated := [name for name in names if self[SEEN + name] not in ("", digest(stored[name]))]:
            theirs = {name: _as_list(value) for name, value in stored.items() if not self.is_touched(name)}
            seen = {SEEN + name: [digest(value)] for name, value in stored.items()}
            conflicts = {name: stored[name] for name in outdated if name not in theirs}
            raise EditConflict(FormData({**self.fields, **theirs, **seen}), conflicts)


class EditConflict(Refusal):
    """Refuses to change or remove what someone else has changed meanwhile."""

    def __init__(self, merged: FormData, conflicts: Mapping[str, FieldValue]) -> None:
        """`merged` is the form to show again. Sent as it is, it replaces the values in `conflicts`."""
        super().__init__("dashboard.errors.conflict" if conflicts else "dashboard.errors.outdated")
        self.merged, self.conflicts = merged, conflicts


def digest(value: FieldValue) -> str:
    """Hash a field's value, in a way that its passage through a browser does not change."""
    texts = (re.sub(r"\r\n?", "\n", storable(text)).strip() for text in _as_list(value))
    return hashlib.sha256(orjson.dumps([text for text in texts if text])).hexdigest()[:16]


def as_checkbox(is_on: bool) -> str:
    return TICKED if is_on else ""


def redirect(location: str) -> web.Response:
    return web.Response(status=HTTPStatus.SEE_OTHER, headers={"Location": location})


def too_large(largest: int) -> Refusal:
    megabytes = largest >> 20
    return Refusal("dashboard.errors.too_large", size=f"{megabytes:,} MB" if megabytes else f"{largest >> 10} KB")


async def read_form(request: web.Request, largest: int = LARGEST_FORM) -> FormData:
    """Read a posted form of at most `largest` bytes, whether or not the sender has declared a length."""
    if (request.content_length or 0) > largest:
        raise too_large(largest)
    try:
        async with asyncio.timeout(READING_SECONDS):
            posted = await request.clone(client_max_size=largest).post()
    except web.HTTPRequestEntityTooLarge:
        raise too_large(largest) from None
    except (TimeoutError, ConnectionError, *MALFORMED):
        raise Refusal("dashboard.errors.unreadable") from None
    return await asyncio.to_thread(FormData.of, posted.items())


def _as_list(value: FieldValue) -> list[str]:
    return [value] if isinstance(value, str) else list(value)


def _upload(sent: web.FileField) -> Upload:
    with sent.file as file:
        data = file.read()

    async def read() -> bytes:
        return data

    return Upload(storable(sent.filename), len(data), read)
