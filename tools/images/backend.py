"""What an image back end can do, and what it is asked for."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Protocol

from tools.media.client import MediaApiClient


class ImageFeature(StrEnum):
    """The values of `workflow_supports`."""

    TXT2IMG = "txt2img"
    IMG2IMG = "img2img"
    INPAINT = "inpaint"
    OUTPAINT = "outpaint"
    NEGATIVE_PROMPT = "negative_prompt"


class ImageSize(NamedTuple):
    width: int
    height: int

    @property
    def shape(self) -> str:
        if self.width == self.height:
            return "square"
        return "landscape" if self.width > self.height else "portrait"


@dataclass(frozen=True)
class SourceImage:
    """A picture to start from. Both files are PNGs of that size."""

    size: ImageSize
    picture: bytes
    mask: bytes | None = None  # transparent where there is to be new paint


@dataclass(frozen=True)
class ImageRequest:
    mode: ImageFeature
    prompt: str
    negative_prompt: str  # empty for a back end that takes none
    size: ImageSize
    source_image: SourceImage | None  # None in text-to-image


class ImageBackend(Protocol):
    @property
    def client(self) -> MediaApiClient: ...

    @property
    def model(self) -> str: ...

    @property
    def workflow_supports(self) -> frozenset[ImageFeature]: ...

    @property
    def sizes(self) -> Mapping[str, ImageSize]:
        """By shape. The first is the default."""

    async def generate(self, request: ImageRequest) -> bytes:
        """Raises `Refusal`."""

    async def check(self) -> str:
        """Tests the set-up without a picture, and names the text of what it found. Raises `Refusal` or `SetupError`."""
