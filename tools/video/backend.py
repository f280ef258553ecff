"""Defines the interface of a video back end, and the request that it is given."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from tools.images.backend import ImageSize
from tools.media.client import MediaApiClient

LARGEST_VIDEO = 100 << 20


class VideoFeature(StrEnum):
    """A mode or an option that a video back end may support."""

    TXT2VID = "txt2vid"
    IMG2VID = "img2vid"
    NEGATIVE_PROMPT = "negative_prompt"


class VideoFailure(StrEnum):
    """The reason why a video that was asked for will not come."""

    FILTERED = "filtered"
    FAILED = "failed"
    FORGOTTEN = "forgotten"  # the service no longer knows the operation
    UNUSABLE = "unusable"  # the file is no MP4, or is too large to download
    TIMED_OUT = "timed_out"
    UNCONFIRMED = "unconfirmed"  # the request was cut off before the service had answered

    @property
    def may_be_billed(self) -> bool:
        return self not in (VideoFailure.FILTERED, VideoFailure.FAILED)


@dataclass(frozen=True)
class VideoRequest:
    """What a video back end is asked to make."""

    prompt: str
    negative_prompt: str  # empty for a back end that takes none
    size: ImageSize
    seconds: int
    first_frame: bytes | None = field(repr=False)  # a PNG


@dataclass(frozen=True)
class FinishedVideo:
    """Says where a service keeps a video that it has made."""

    path: str  # under the service's own address


class VideoBackend(Protocol):
    """The interface of a service that makes a video in an operation of some minutes. Its calls raise `Refusal`."""

    @property
    def client(self) -> MediaApiClient: ...

    @property
    def model(self) -> str: ...

    @property
    def supports(self) -> frozenset[VideoFeature]: ...

    @property
    def sizes(self) -> Mapping[str, ImageSize]:
        """The sizes that it makes, by shape. The first is the default."""

    @property
    def durations(self) -> tuple[int, ...]:
        """The lengths that may be asked for, in seconds. The first is the default."""

    async def start(self, request: VideoRequest) -> str:
        """Start an operation, and return its id. Only this call costs anything."""

    async def poll(self, operation: str) -> bytes | FinishedVideo | VideoFailure | None:
        """Return an operation's video, where that is, or why there is none. None while it runs."""

    async def cancel(self, operation: str) -> None:
        """Withdraw an operation, as far as the service allows."""

    async def check(self) -> None:
        """Test the set-up without making a video. Raises `Refusal` or `SetupError`."""
