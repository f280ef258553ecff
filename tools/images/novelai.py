"""Makes pictures with NovelAI's image API."""

import asyncio
import base64
import io
import secrets
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tools.images.backend import ImageFeature, ImageRequest, ImageSize
from tools.media.client import LARGEST_ANSWER, MediaApiClient, media_error

BASE_URL = "https://image.novelai.net"
DEFAULT_MODEL = "nai-diffusion-4-5-curated"
DEFAULT_NEGATIVE_TAGS = "nsfw, lowres, blurry, worst quality, bad quality, jpeg artifacts, watermark"
SUPPORTS = frozenset({ImageFeature.TXT2IMG, ImageFeature.IMG2IMG, ImageFeature.NEGATIVE_PROMPT})
# Up to a megapixel and 28 steps, an Opus subscription covers a picture.
DEFAULT_SIZES = (ImageSize(1024, 1024), ImageSize(1216, 832), ImageSize(832, 1216))
SAMPLING = {"steps": 23, "scale": 5, "sampler": "k_euler_ancestral", "noise_schedule": "karras", "n_samples": 1}
GRID, MOST_PIXELS = 64, 3 << 20
EDIT_STRENGTH = 0.7


def is_valid_size(size: ImageSize) -> bool:
    return size.width % GRID == size.height % GRID == 0 and size.width * size.height <= MOST_PIXELS


@dataclass(frozen=True)
class NovelAIImageBackend:
    """An `ImageBackend` for NovelAI. It sends one request at a time, since an account may run only one."""

    client: MediaApiClient
    model: str
    workflow_supports: frozenset[ImageFeature]
    sizes: Mapping[str, ImageSize]
    _generating: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def generate(self, request: ImageRequest) -> bytes:
        action, parameters = "generate", self._parameters(request)
        if request.source_image:
            action = "img2img"
            parameters |= await asyncio.to_thread(_edit_parameters, request.source_image.picture, request.size)
        body = {"action": action, "input": request.prompt, "model": self.model, "parameters": parameters}
        async with self._generating:
            archive = await self.client.request("POST", "/ai/generate-image", json=body)
        return await asyncio.to_thread(_first_file, archive)

    async def check(self) -> str:
        await self.client.request("GET", "/user/subscription")
        return "media.doctor.no_list"

    def _parameters(self, request: ImageRequest) -> dict[str, Any]:
        parameters: dict[str, Any] = {**SAMPLING, **request.size._asdict(), "params_version": 3}
        parameters |= {"seed": secrets.randbits(32), "negative_prompt": request.negative_prompt}
        if not self.model.endswith("-3"):  # later models read their prompts from these objects
            parameters["v4_prompt"] = {"caption": _caption(request.prompt), "use_coords": False, "use_order": True}
            parameters["v4_negative_prompt"] = {"caption": _caption(request.negative_prompt), "legacy_uc": False}
        return parameters


def _caption(tags: str) -> dict[str, object]:
    return {"base_caption": tags, "char_captions": []}


def _edit_parameters(picture: bytes, size: ImageSize) -> dict[str, object]:
    from tools.images import pixels  # Pillow loads on first use

    size = ImageSize(*(max(side // GRID, 1) * GRID for side in size))
    image = base64.b64encode(pixels.resized(picture, size)).decode()
    return {**size._asdict(), "image": image, "strength": EDIT_STRENGTH, "noise": 0}


def _first_file(archive: bytes) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as files, files.open(files.infolist()[0]) as file:
            return file.read(LARGEST_ANSWER)
    except (zipfile.BadZipFile, zlib.error, IndexError, EOFError, RuntimeError):
        raise media_error("garbled", "the answer is not a zip file with a picture") from None
