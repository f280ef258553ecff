"""Declares what `/model` stores.

It is kept among the settings, which every turn has loaded, but `/config` cannot validate it and does not offer it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from bot.config.models import MEMBER_KEYS
from bot.config.setting import Settings

T = TypeVar("T")


@dataclass(frozen=True)
class ModelSetting(Generic[T]):
    """Declares the key and default of a value that `/model` stores and `/config` does not list."""

    key: str
    default: T


# Each is a chain of references: `account/model`.
REPLY_MODELS = ModelSetting[Sequence[str]]("model.replies", ())
BACKGROUND_MODELS = ModelSetting[Sequence[str]]("model.background", ())
VISION_MODELS = ModelSetting[Sequence[str]]("model.vision", ())
CHEAPER_MODELS = ModelSetting[Sequence[str]]("model.cheaper", ())  # near the limit of a budget
PERSONA_MODELS = ModelSetting[Mapping[str, Sequence[str]]]("model.personas", {})  # by the persona's id

THOUGHT_LOG = ModelSetting("model.thought_log", "")  # a conversation's id

CHAINS = (REPLY_MODELS, BACKGROUND_MODELS, VISION_MODELS, CHEAPER_MODELS)
LONGEST_CHAIN = 5


def may_use_own_keys(settings: Settings) -> bool:
    """Whether any choice could call for the group's or a member's keys. If not, they need not be read."""
    return settings[MEMBER_KEYS] != "off" or bool(settings[PERSONA_MODELS]) or any(settings[each] for each in CHAINS)
