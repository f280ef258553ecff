"""Defines the interface of an image back end, and the request that it is given."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Protocol

from tools.media.client import MediaApiClient


class ImageFeature(StrEnum):
    """A mode or an option that an image back end may support. These are the values of `workflow_supports`."""

    TXT2IMG = "txt2img"
    IMG2IMG = "img2img"
    INPAINT = "inpaint"
    OUTPAINT = "outpaint"
    NEGATIVE_PROMPT = "negative_prompt"


class ImageSize(NamedTuple):
    """A picture's width and height, in pixels."""

    width: int
    height: int

    @property
    def shape(self) -> str:
        if self.width == self.height:
            return "square"
        return "landscape" if self.width > self.height else "portrait"


@dataclass(frozen=True)
class SourceImage:
    """The picture that an edit starts from, with its mask if it has one. Both files are PNGs of that size."""

    size: ImageSize
    picture: bytes
    mask: bytes | None = None  # transparent where the picture is to be redrawn


@dataclass(frozen=True)
class ImageRequest:
    """What an image back end is asked to make: the mode, the prompts, the size, and any picture to edit."""

    mode: ImageFeature
    prompt: str
    negative_prompt: str  # empty for a back end that takes none
    size: ImageSize
    source_image: SourceImage | None  # None in text-to-image


class ImageBackend(Protocol):
    """The interface of a service that generates and edits pictures."""

    @property
    def client(self) -> MediaApiClient: ...

    @property
    def model(self) -> str: ...

    @property
    def workflow_supports(self) -> frozenset[ImageFeature]: ...

    @property
    def sizes(self) -> Mapping[str, ImageSize]:
        """The sizes that it makes, by shape. The first is the default."""

    async def generate(self, request: ImageRequest) -> bytes:
        """Make the picture, and return its file. Raises `Refusal`."""

    async def check(self) -> str:
        """Test the set-up without making a picture, and return the key of a text on what it found.

        Raises `Refusal` or `SetupError`.
        """
