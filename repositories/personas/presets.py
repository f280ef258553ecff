"""Stores a group's presets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import orjson
from pydantic import Field
from typing_extensions import TypedDict

from repositories.db.database import Row
from repositories.db.scope import GroupRepository

MOST_PRESETS = 25
SELECT = "SELECT id, name, prompts, samplers, formats FROM presets WHERE group_id = :group"
Share = Annotated[float, Field(ge=0, le=1)]
Penalty = Annotated[float, Field(ge=-2, le=2)]


class PresetPrompt(TypedDict):
    """One entry of a preset's prompt order: a text of its own or, without one, a placeholder for another source."""

    id: str
    name: str
    role: Literal["system", "user", "assistant"]
    text: str
    depth: Annotated[int, Field(ge=0)] | None  # if it goes among the messages
    forbids_override: bool  # by a character card


class SamplerSettings(TypedDict, total=False):
    """The sampling parameters that a preset may set, with the range that each must be in."""

    temperature: Annotated[float, Field(ge=0, le=2)]
    max_tokens: Annotated[int, Field(ge=1, le=10**7)]
    top_p: Share
    top_k: Annotated[int, Field(ge=1, le=10**6)]
    top_a: Share
    min_p: Share
    frequency_penalty: Penalty
    presence_penalty: Penalty
    repetition_penalty: Annotated[float, Field(gt=0, le=2)]
    seed: Annotated[int, Field(ge=0, lt=2**31)]


@dataclass(frozen=True, slots=True)
class Preset:
    """An order for the prompt, texts to put into it, and values for the model's samplers."""

    id: str
    name: str
    prompts: Sequence[PresetPrompt]  # those that are switched on, in their order
    samplers: SamplerSettings
    formats: Mapping[str, str]  # by slot: a text around what goes there, which `{0}` stands for


class PresetRepository(GroupRepository):
    """Finds, lists and removes a group's presets. Only an import adds one."""

    async def find(self, id_or_name: str) -> Preset | None:
        async def load() -> Preset | None:
            rows = await self._db.fetch(f"{SELECT} AND :wanted IN (id, name) ORDER BY stamp DESC", wanted=id_or_name)
            return _to_preset(rows[0]) if rows else None

        return await self._db.cached(("preset", id_or_name), load)

    async def all(self) -> list[Preset]:
        return [_to_preset(row) for row in await self._db.fetch(f"{SELECT} ORDER BY stamp, id")]

    async def remove(self, preset_id: str) -> None:
        sql = "DELETE FROM presets WHERE group_id = :group AND id = :id"
        await self._db.write_cached(lambda tx: tx.execute(sql, id=preset_id))


def _to_preset(row: Row) -> Preset:
    preset_id, name, *parts = row
    return Preset(preset_id, name, *map(orjson.loads, parts))
