"""Calls a ComfyUI server, for the back ends of pictures and of videos."""

import asyncio
import contextlib
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from locales import Refusal, SetupError
from tools.media.client import MediaApiClient, parsing_response
from tools.media.workflow import PLACEHOLDER, ComfyUIGraph

CANCEL_SECONDS = 2


@dataclass(frozen=True)
class ComfyUIServer:
    """Queues graphs on a ComfyUI server, and finds out how they stand. Its calls raise `Refusal`."""

    client: MediaApiClient

    async def upload(self, png: bytes) -> str:
        """Upload into the folder that ComfyUI empties when it starts, so that members' pictures do not pile up."""
        files = {"image": (f"kith-{secrets.token_hex(8)}.png", png, "image/png")}
        answer = await self.client.request("POST", "/upload/image", data={"type": "temp"}, files=files)
        with parsing_response():
            return f"{orjson.loads(answer)['name']} [temp]"

    async def queue(self, graph: ComfyUIGraph, values: Mapping[str, object]) -> str:
        """Queue a graph with its placeholders filled in, and return the job's id."""
        nodes = graph.filled({**values, "seed": secrets.randbits(32)})  # a graph seen before is answered from a cache
        answer = await self.client.request("POST", "/prompt", json={"prompt": nodes})
        with parsing_response():
            return str(orjson.loads(answer)["prompt_id"])

    async def is_queued(self, job: str) -> bool:
        with parsing_response():
            queue = orjson.loads(await self.client.request("GET", "/queue"))
            return any(entry[1] == job for entry in (*queue["queue_running"], *queue["queue_pending"]))

    async def outcome(self, job: str) -> Any:
        """Return the job's entry in the history, or None. A job has one only when it has ended."""
        with parsing_response():
            return orjson.loads(await self.client.request("GET", f"/history/{job}")).get(job)

    async def cancel(self, job: str) -> None:
        """Remove a job if it is still queued.

        On older servers `/interrupt` would stop whichever job runs, whoever's it is.
        """
        with contextlib.suppress(Refusal, TimeoutError):
            async with asyncio.timeout(CANCEL_SECONDS):
                await self.client.request("POST", "/queue", json={"delete": [job]})

    async def check(self, graphs: Iterable[ComfyUIGraph], model: str, prefix: str) -> None:
        """Raise `SetupError` unless the server has each node of the graphs, and offers the model where they name it."""
        with parsing_response():
            installed = orjson.loads(await self.client.request("GET", "/object_info"))
            for node in (node for graph in graphs for node in graph.nodes.values()):
                if not (declaration := installed.get(node["class_type"])):
                    raise SetupError("media.doctor.no_node", node=node["class_type"], prefix=prefix)
                for name in _model_inputs(node):
                    choices = _choices(declaration["input"].get("required", {}).get(name))
                    if choices is not None and model not in choices:
                        offered = ", ".join(choices) or "-"
                        raise SetupError("media.doctor.no_checkpoint", model=model, offered=offered, prefix=prefix)


def _model_inputs(node: Mapping[str, Any]) -> list[str]:
    matches = ((name, PLACEHOLDER.fullmatch(str(value))) for name, value in node["inputs"].items())
    return [name for name, match in matches if match and match[1] == "model"]


def _choices(declared_input: object) -> list[str] | None:
    """Return the values that an input offers, or None if it is not a choice. Newer nodes use the second form."""
    match declared_input:
        case [list() as choices, *_] | ["COMBO", {"options": list() as choices}]:
            return choices
    return None
