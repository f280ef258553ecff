"""Changes a group's settings, for commands, the dashboard and the API alike."""

from dataclasses import dataclass
from typing import Any, TypeVar

from bot.config.setting import Setting
from locales import Refusal, Texts
from repositories.groups.settings import WHOLE_GROUP, SettingsRepository

T = TypeVar("T")


@dataclass(frozen=True)
class SettingsEditor:
    """Validates and stores settings for a group or one of its conversations. The caller must check the role."""

    stored: SettingsRepository
    texts: Texts
    conversation_id: str | None = None  # None: for the whole group

    async def set(self, setting: Setting[T], typed: str) -> T:
        value = setting.parse(typed, self.texts)
        await self.stored.put(self._target(setting), setting.key, value)
        return value

    async def reset(self, setting: Setting[Any]) -> None:
        await self.stored.remove(self._target(setting), setting.key)

    def _target(self, setting: Setting[Any]) -> str:
        if self.conversation_id and not setting.per_conversation:
            raise Refusal("settings.group_only", name=setting.key)
        return self.conversation_id or WHOLE_GROUP
