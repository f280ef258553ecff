"""Finds the preset that a conversation follows, and works out its sampling parameters."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from bot.chat.rooms import Room
from bot.config.chat import REPLY_TOKENS, TEMPERATURE
from bot.config.lore import FOLLOW_PRESET, PRESET
from bot.config.setting import Setting, SettingOrigin
from repositories.personas.presets import Preset

SAMPLER_SETTINGS: Mapping[str, Setting[Any]] = {"temperature": TEMPERATURE, "max_tokens": REPLY_TOKENS}


@dataclass(frozen=True, slots=True)
class SamplingParams:
    """Holds the temperature, reply length and other sampler values for a request to the model."""

    temperature: float | None
    reply_tokens: int
    others: Mapping[str, float]


async def chosen_preset(room: Room) -> Preset | None:
    return await room.store.presets.find(room.settings[PRESET]) if room.settings[PRESET] else None


async def active_preset(room: Room) -> Preset | None:
    return await chosen_preset(room) if room.settings[FOLLOW_PRESET] else None


def overridden_samplers(room: Room) -> list[str]:
    """Return the samplers that were set with `/config`, which no preset changes."""
    return [
        name for name, setting in SAMPLER_SETTINGS.items() if room.settings.origin(setting) is not SettingOrigin.DEFAULT
    ]


async def sampling_params(room: Room) -> SamplingParams:
    preset = await active_preset(room)
    given = cast(Mapping[str, float], preset.samplers if preset else {})
    values = {name: value for name, value in given.items() if name not in overridden_samplers(room)}
    temperature, reply = values.pop("temperature", room.settings[TEMPERATURE]), room.settings[REPLY_TOKENS]
    return SamplingParams(temperature, min(int(values.pop("max_tokens", reply)), reply), values)
