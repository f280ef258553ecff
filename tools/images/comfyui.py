"""A ComfyUI server: upload the pictures, queue the graph, wait for its history, and fetch what it made."""

import asyncio
import contextlib
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from locales import Refusal
from tools.images.backend import Feature, Order, Size
from tools.images.workflow import Workflow
from tools.media.service import Service, explanation, failure, reading_an_answer

DEFAULT_SUPPORTS = frozenset({Feature.TXT2IMG, Feature.IMG2IMG, Feature.NEGATIVE_PROMPT})
DEFAULT_SIZES = (Size(1024, 1024), Size(1216, 832), Size(832, 1216))
FIRST_PAUSE, LONGEST_PAUSE = 0.02, 1.0  # seconds between looks at the history
WITHDRAWAL_SECONDS = 2


@dataclass(frozen=True)
class ComfyUI:
    service: Service
    model: str
    workflow_supports: frozenset[Feature]
    sizes: Mapping[str, Size]
    workflow: Workflow

    async def paint(self, order: Order) -> bytes:
        values: dict[str, object] = {
            "prompt": order.prompt,
            "negative_prompt": order.negative_prompt,
            "model": self.model,
            "seed": secrets.randbits(32),  # a graph that it has seen before is answered from its cache
            **order.size._asdict(),
        }
        if canvas := order.canvas:
            parts = {"image": canvas.picture, "mask": canvas.mask}
            values |= {name: await self._upload(data) for name, data in parts.items() if data}
        graph = self.workflow.graphs[order.mode].filled(values)
        with reading_an_answer():
            job = orjson.loads(await self.service.ask("POST", "/prompt", json={"prompt": graph}))["prompt_id"]
            try:
                place = _place_of_the_picture(await self._outcome(job))
            except asyncio.CancelledError:
                await self._withdraw(job)
                raise
        return await self.service.ask("GET", "/view", params=place)

    async def _upload(self, png: bytes) -> str:
        """Into the folder that ComfyUI empties when it starts, so that members' pictures do not pile up there."""
        files = {"image": (f"kith-{secrets.token_hex(8)}.png", png, "image/png")}
        answer = await self.service.ask("POST", "/upload/image", data={"type": "temp"}, files=files)
        with reading_an_answer():
            return f"{orjson.loads(answer)['name']} [temp]"

    async def _outcome(self, job: str) -> Any:
        """A job enters the history only when it has ended."""
        pause = FIRST_PAUSE
        while job not in (history := orjson.loads(await self.service.ask("GET", f"/history/{job}"))):
            await asyncio.sleep(pause)
            pause = min(pause * 2, LONGEST_PAUSE)
        return history[job]

    async def _withdraw(self, job: str) -> None:
        """Only if it is still waiting: on older servers `/interrupt` stops whichever job runs, whoever's it is."""
        with contextlib.suppress(Refusal, TimeoutError):
            async with asyncio.timeout(WITHDRAWAL_SECONDS):
                await self.service.ask("POST", "/queue", json={"delete": [job]})


def _place_of_the_picture(outcome: Any) -> dict[str, str]:
    status = outcome.get("status") or {}
    pictures = [picture for output in outcome["outputs"].values() for picture in output.get("images", [])]
    if status.get("status_str") == "error" or not pictures:
        raise failure("broken", explanation(status) or "the workflow gave no picture")
    saved = [picture for picture in pictures if picture["type"] == "output"]  # the others are previews
    return {key: (saved or pictures)[-1][key] for key in ("filename", "subfolder", "type")}
