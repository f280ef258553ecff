"""Makes pictures on any server that has OpenAI's `/images/generations`, and for editing `/images/edits`."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urljoin

import httpx
import orjson

from locales import SetupError
from tools.images.backend import ImageFeature, ImageRequest, ImageSize
from tools.media.client import MediaApiClient, error_from_status, parsing_response

DEFAULT_SUPPORTS = frozenset({ImageFeature.TXT2IMG})
QUALITY = "medium"  # the one that the catalogue prices; left to itself, the model may choose a far dearer one
NO_LIST = (401, 403, 404, 405)  # some keys may not read the list of models, and some servers have none


def default_sizes(model: str) -> list[ImageSize]:
    if model.startswith("gpt-image"):
        return [ImageSize(1024, 1024), ImageSize(1536, 1024), ImageSize(1024, 1536)]
    return [ImageSize(1024, 1024)]


@dataclass(frozen=True)
class OpenAIImageBackend:
    """An `ImageBackend` for OpenAI's image API, and for the servers that copy it."""

    client: MediaApiClient
    model: str
    workflow_supports: frozenset[ImageFeature]
    sizes: Mapping[str, ImageSize]

    async def generate(self, request: ImageRequest) -> bytes:
        # No `response_format`: GPT image models refuse it, so both forms of answer are read instead.
        fields = {"model": self.model, "prompt": request.prompt}
        if "gpt-image" in self.model:  # other servers have other qualities, or refuse the field
            fields["quality"] = QUALITY
        if request.negative_prompt:  # not OpenAI's, but several compatible servers have it
            fields["negative_prompt"] = request.negative_prompt
        if source_image := request.source_image:
            parts = {"image": source_image.picture, "mask": source_image.mask}
            files = {name: (f"{name}.png", data, "image/png") for name, data in parts.items() if data}
            answer = await self.client.request("POST", "/images/edits", data=fields, files=files)
        else:
            fields["size"] = f"{request.size.width}x{request.size.height}"
            answer = await self.client.request("POST", "/images/generations", json=fields)
        with parsing_response():
            made = orjson.loads(answer)["data"][0]
            if made.get("b64_json"):
                return base64.b64decode(made["b64_json"])
            if made["url"].startswith("data:"):
                return base64.b64decode(made["url"].partition(",")[2])
            url = urljoin(f"{self.client.base_url}/", made["url"])
        return await self.client.download(url)

    async def check(self) -> str:
        status, body = await self.client.exchange("GET", "/models")
        if status == httpx.codes.OK:
            if self.model not in _listed_models(body):
                raise SetupError("media.doctor.not_listed", model=self.model, prefix="IMAGE")
            return "media.doctor.listed"
        if status not in NO_LIST:
            raise error_from_status(status, body)
        # A request with no prompt costs nothing.
        status, body = await self.client.exchange("POST", "/images/generations", json={"model": self.model})
        if status not in (httpx.codes.BAD_REQUEST, httpx.codes.UNPROCESSABLE_ENTITY):
            raise error_from_status(status, body)
        return "media.doctor.no_list"


def _listed_models(body: bytes) -> set[str]:
    """Read the names in a list of models. Together's is a bare array, and Gemini's ids begin with `models/`."""
    with parsing_response():
        listing = orjson.loads(body)
        names = {each["id"] for each in (listing if isinstance(listing, list) else listing["data"])}
        return names | {name.removeprefix("models/") for name in names}
