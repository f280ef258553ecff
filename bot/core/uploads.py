"""Describes a file that someone gives to a command, or sends with a message."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Upload:
    """A file's name and size, and a function that fetches it. Nothing is fetched before `read`, so check `size` first.

    If `read` fails it raises `Refusal`, or for a message's file also `PlatformError`.
    """

    name: str
    size: int
    read: Callable[[], Awaitable[bytes]]

    @classmethod
    def from_bytes(cls, data: bytes) -> "Upload":
        async def read() -> bytes:
            return data

        return cls("", len(data), read)
