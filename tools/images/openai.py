"""Any server that has OpenAI's `/images/generations`, and for editing `/images/edits`."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urljoin

import orjson

from tools.images.backend import Feature, Order, Size
from tools.media.service import Service, reading_an_answer

DEFAULT_SUPPORTS = frozenset({Feature.TXT2IMG})


def default_sizes(model: str) -> list[Size]:
    if model.startswith("gpt-image"):
        return [Size(1024, 1024), Size(1536, 1024), Size(1024, 1536)]
    return [Size(1024, 1024)]


@dataclass(frozen=True)
class OpenAIImages:
    service: Service
    model: str
    workflow_supports: frozenset[Feature]
    sizes: Mapping[str, Size]

    async def paint(self, order: Order) -> bytes:
        # No `response_format`: GPT image models refuse it, so both forms of answer are read instead.
        fields = {"model": self.model, "prompt": order.prompt}
        if order.negative_prompt:  # not OpenAI's, but several compatible servers have it
            fields["negative_prompt"] = order.negative_prompt
        if canvas := order.canvas:
            parts = {"image": canvas.picture, "mask": canvas.mask}
            files = {name: (f"{name}.png", data, "image/png") for name, data in parts.items() if data}
            answer = await self.service.ask("POST", "/images/edits", data=fields, files=files)
        else:
            fields["size"] = f"{order.size.width}x{order.size.height}"
            answer = await self.service.ask("POST", "/images/generations", json=fields)
        with reading_an_answer():
            made = orjson.loads(answer)["data"][0]
            if made.get("b64_json"):
                return base64.b64decode(made["b64_json"])
            if made["url"].startswith("data:"):
                return base64.b64decode(made["url"].partition(",")[2])
            url = urljoin(f"{self.service.base_url}/", made["url"])
        return await self.service.download(url)
