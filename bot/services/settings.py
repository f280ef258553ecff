"""Changes a group's settings and shows their values, for commands, the dashboard and the API alike."""

import difflib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from bot.chat.rooms import Room
from bot.config.lore import PRESET
from bot.config.personas import DEFAULT_PERSONA_SETTING
from bot.config.setting import Setting
from bot.config.tools import DISABLED_TOOLS
from bot.services.actor import Actor
from bot.services.personas import PersonaService
from bot.services.tool_preview import ToolPreviewService
from locales import Refusal
from repositories.groups.settings import WHOLE_GROUP
from repositories.names import only_match


@dataclass(frozen=True)
class SettingService:
    """Validates and stores settings for a group or one of its conversations. The caller must check the role.

    A setting that names a persona or a preset is typed and shown as a name, and stored as an id.
    """

    personas: PersonaService
    tool_preview: ToolPreviewService

    async def set(self, actor: Actor, setting: Setting[Any], typed: str, conversation_id: str | None) -> object:
        """Store a value and return it. With no conversation, it is for the whole group."""
        target, value = _target(setting, conversation_id), setting.parse(typed, actor.texts)
        if setting is DISABLED_TOOLS:
            await self._require_tools(actor, value)
        elif value and (names := await self._names(actor.room, setting)) is not None and value not in names:
            ids = {name: each_id for each_id, name in names.items()}  # of namesakes, the newest
            if not (name := only_match(value.removeprefix("@"), list(ids), str)):
                raise _unknown_name(setting, value, ids)
            value = ids[name]
        await actor.room.store.settings.put(target, setting.key, value)
        return value

    async def reset(self, room: Room, setting: Setting[Any], conversation_id: str | None) -> None:
        await room.store.settings.remove(_target(setting, conversation_id), setting.key)

    async def show(self, room: Room, setting: Setting[Any], value: Any) -> str:
        """The value as a person would type it. What names something that is gone has no effect, and shows as empty."""
        if (names := await self._names(room, setting)) is None:
            return setting.kind.show(value)
        return names.get(value) or (value and only_match(value, list(names.values()), str)) or ""

    async def choices(self, room: Room, setting: Setting[Any]) -> list[str] | None:
        """The names that a setting can take in this group, or None if it does not name one of the group's things."""
        names = await self._names(room, setting)
        return None if names is None else list(dict.fromkeys(names.values()))

    async def _names(self, room: Room, setting: Setting[Any]) -> dict[str, str] | None:
        if setting is DEFAULT_PERSONA_SETTING:
            return {each.id: each.name for each in self.personas.in_room(room).all}
        if setting is PRESET:
            return {each.id: each.name for each in await room.store.presets.all()}
        return None

    async def _require_tools(self, actor: Actor, names: Sequence[str]) -> None:
        """A tool that is disabled somewhere already may stay so, since its MCP server may only be away."""
        known = set(await self.tool_preview.names(actor))
        stored = (values.get(DISABLED_TOOLS.key) for values in (await actor.room.store.settings.all()).values())
        disabled = {name for each in stored if isinstance(each, list) for name in each}
        for name in names:
            if name not in known | disabled:
                raise _unknown_name(DISABLED_TOOLS, name, sorted(known))


def _target(setting: Setting[Any], conversation_id: str | None) -> str:
    if conversation_id and not setting.per_conversation:
        raise Refusal("settings.group_only", name=setting.key)
    if not conversation_id and not setting.per_group:
        raise Refusal("plugins.conversation_only", name=setting.key)
    return conversation_id or WHOLE_GROUP


def _unknown_name(setting: Setting[Any], typed: str, names: Collection[str]) -> Refusal:
    if close := difflib.get_close_matches(typed, names, n=1):
        return Refusal("settings.wrong_name_is_close", typed=typed, closest=close[0])
    if not names:
        return Refusal("settings.nothing_to_name", name=setting.key, typed=typed)
    return Refusal("settings.wrong_name", name=setting.key, typed=typed, names=", ".join(names))
