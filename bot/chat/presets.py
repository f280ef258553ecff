"""Which preset a conversation follows, and the sampler values that come of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from bot.chat.rooms import Room
from bot.config.chat import REPLY_TOKENS, TEMPERATURE
from bot.config.lore import FOLLOW_PRESET, PRESET
from bot.config.setting import Origin, Setting
from repositories.personas.presets import Preset

ALSO_SETTINGS: Mapping[str, Setting[Any]] = {"temperature": TEMPERATURE, "max_tokens": REPLY_TOKENS}


@dataclass(frozen=True, slots=True)
class Sampling:
    temperature: float | None
    reply_tokens: int
    others: Mapping[str, float]


async def chosen_preset(room: Room) -> Preset | None:
    return await room.store.presets.find(room.settings[PRESET]) if room.settings[PRESET] else None


async def preset_of(room: Room) -> Preset | None:
    return await chosen_preset(room) if room.settings[FOLLOW_PRESET] else None


def overruled(room: Room) -> list[str]:
    """The samplers that were set with `/config`, which no preset changes."""
    return [name for name, setting in ALSO_SETTINGS.items() if room.settings.origin(setting) is not Origin.DEFAULT]


async def sampling(room: Room) -> Sampling:
    preset = await preset_of(room)
    given = cast(Mapping[str, float], preset.samplers if preset else {})
    values = {name: value for name, value in given.items() if name not in overruled(room)}
    temperature, reply = values.pop("temperature", room.settings[TEMPERATURE]), room.settings[REPLY_TOKENS]
    return Sampling(temperature, min(int(values.pop("max_tokens", reply)), reply), values)
