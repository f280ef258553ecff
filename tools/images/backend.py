"""What an image back end can do, and what it is asked for."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Protocol

from tools.media.service import Service


class Feature(StrEnum):
    """The values of `workflow_supports`."""

    TXT2IMG = "txt2img"
    IMG2IMG = "img2img"
    INPAINT = "inpaint"
    OUTPAINT = "outpaint"
    NEGATIVE_PROMPT = "negative_prompt"


class Size(NamedTuple):
    width: int
    height: int

    @property
    def shape(self) -> str:
        if self.width == self.height:
            return "square"
        return "landscape" if self.width > self.height else "portrait"


@dataclass(frozen=True)
class Canvas:
    """A picture to start from. Both files are PNGs of that size."""

    size: Size
    picture: bytes
    mask: bytes | None = None  # transparent where there is to be new paint


@dataclass(frozen=True)
class ImageRequest:
    mode: Feature
    prompt: str
    negative_prompt: str  # empty for a back end that takes none
    size: Size
    canvas: Canvas | None  # None in text-to-image


class ImageBackend(Protocol):
    @property
    def service(self) -> Service: ...

    @property
    def model(self) -> str: ...

    @property
    def workflow_supports(self) -> frozenset[Feature]: ...

    @property
    def sizes(self) -> Mapping[str, Size]:
        """By shape. The first is the default."""

    async def paint(self, order: ImageRequest) -> bytes:
        """Raises `Refusal`."""

    async def check(self) -> str:
        """Tests the set-up without a picture, and names the text of what it found. Raises `Refusal` or `SetupError`."""
