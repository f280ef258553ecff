"""Defines how a setting is declared, and how its value is found: conversation, then group, then default."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Generic, TypeVar, cast

from bot.config.setting_types import SettingType
from bot.core.word_matching import to_half_width
from locales import Refusal, Texts
from repositories.groups.conversations import Conversation
from repositories.groups.settings import WHOLE_GROUP
from tools.context import DeclaredSetting

T = TypeVar("T")


class SettingOrigin(StrEnum):
    """Says at which level a setting got the value that is in force."""

    CONVERSATION = "conversation"
    GROUP = "group"
    DEFAULT = "default"


@dataclass(frozen=True)
class Setting(Generic[T]):
    """Declares a setting's key, type and default, from which validation, `/config` and the docs all come.

    Its description is the text `settings.about.<key>`.
    """

    key: str
    kind: SettingType[T]
    default: T
    per_conversation: bool = True  # it can be set for one conversation
    per_group: bool = True  # it can be set for the whole group

    def about(self, texts: Texts) -> str:
        """Return its description."""
        return texts(f"settings.about.{self.key}")

    def parse(self, typed: str, texts: Texts) -> T:
        """Return the value that a typed text stands for. Raises `Refusal`."""
        for attempt in (typed, to_half_width(typed)):  # free text keeps its full-width characters
            with contextlib.suppress(ValueError):
                return self.kind.parse(attempt.strip())
        raise Refusal("settings.invalid", name=self.key, expected=self.kind.expects(texts))


class Settings:
    """Gives the values in force in one conversation: `settings[TIME_ZONE]`. A thread inherits its channel's."""

    def __init__(self, stored: Mapping[str, Mapping[str, object]], conversation: Conversation | None = None) -> None:
        nearest_first = (conversation.id, conversation.follows_id) if conversation else ()
        self._layers = [(SettingOrigin.CONVERSATION, stored.get(key, {})) for key in nearest_first if key]
        self._layers.append((SettingOrigin.GROUP, stored.get(WHOLE_GROUP, {})))
        self._values = {key: value for _, values in reversed(self._layers) for key, value in values.items()}

    def __getitem__(self, setting: DeclaredSetting[T]) -> T:
        """Return the setting's value here."""
        return cast(T, self._values.get(setting.key, setting.default))

    def origin(self, setting: DeclaredSetting[Any]) -> SettingOrigin:
        """Return the level at which the setting got its value."""
        return next((origin for origin, values in self._layers if setting.key in values), SettingOrigin.DEFAULT)
