"""Lists the built-in settings, and looks up any setting by name."""

import difflib
from collections.abc import Iterable, Iterator
from typing import Any

from bot.config import (
    access,
    attachments,
    budgets,
    chat,
    documents,
    images,
    lore,
    memory,
    message_recaps,
    models,
    personas,
    recall,
    scenes,
    schedules,
    tools,
)
from bot.config.setting import Setting
from locales import Refusal


def built_in_settings() -> list[Setting[Any]]:
    """Return Kith's own settings, in the order of `/config` and the reference."""
    return [
        *chat.SETTINGS,
        *access.SETTINGS,
        *attachments.SETTINGS,
        *budgets.SETTINGS,
        *documents.SETTINGS,
        *images.SETTINGS,
        *lore.SETTINGS,
        *memory.SETTINGS,
        *models.SETTINGS,
        *personas.SETTINGS,
        *recall.SETTINGS,
        *message_recaps.SETTINGS,
        *scenes.SETTINGS,
        *schedules.SETTINGS,
        *tools.SETTINGS,
    ]


class SettingRegistry:
    """Holds the built-in and plugin settings by key, and suggests the closest for a misspelt name."""

    def __init__(self, settings: Iterable[Setting[Any]]) -> None:
        self._by_key: dict[str, Setting[Any]] = {}
        for setting in settings:
            if self._by_key.setdefault(setting.key, setting) is not setting:
                raise ValueError(f"two settings are named {setting.key}")

    def __iter__(self) -> Iterator[Setting[Any]]:
        return iter(self._by_key.values())

    def find(self, typed: str) -> Setting[Any]:
        key = typed.strip().casefold().replace("-", "_")
        if key in self._by_key:
            return self._by_key[key]
        if close := difflib.get_close_matches(key, self._by_key, n=1):
            raise Refusal("settings.misspelt", closest=close[0])
        raise Refusal("settings.unknown")
