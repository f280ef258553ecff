"""A file that someone gives to a command."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Upload:
    """Nothing is fetched before `read`, so look at `size` first. `read` raises `Refusal` if it fails."""

    name: str
    size: int
    read: Callable[[], Awaitable[bytes]]
