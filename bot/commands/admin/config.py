"""`/config` shows, sets and resets the settings of a group or a conversation."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from bot.config.editor import SettingsEditor
from bot.config.setting import Setting
from bot.core.prompt import clip
from bot.core.transcript import one_line
from bot.services.command_spec import Featured
from repositories.records import Role

Scope = Literal["group", "conversation"]
LISTED_VALUE_TOKENS = 20


async def _keys(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    return [
        OptionSuggestion(each.key, each.key) for each in call.services.settings if typed["key"].casefold() in each.key
    ]


async def _values(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    values = call.services.settings.find(typed.get("key", "")).kind.suggestions()
    return [OptionSuggestion(value, value) for value in values if typed["value"].casefold() in value.casefold()]


Key = Annotated[str, Autocomplete(_keys)]


@command("config view")
async def view(call: Call, key: Key = "") -> Reply:
    if not key:
        lines = [_line(call, setting, LISTED_VALUE_TOKENS) for setting in call.services.settings]
        return Reply("\n".join([*lines, "", call.texts("commands.config.view.outro")]))
    setting = call.services.settings.find(key)
    expected = call.texts("commands.config.view.expects", expected=setting.kind.expects(call.texts))
    return Reply("\n".join([_line(call, setting), setting.about(call.texts), expected]))


@command("config set", role=Role.ADMIN, featured=Featured(5))
async def set_value(
    call: Call, key: Key, value: Annotated[str, Autocomplete(_values)], scope: Scope = "group"
) -> Reply:
    setting = call.services.settings.find(key)
    parsed = await _editor(call, scope).set(setting, value)
    shown = _shown(call, setting, parsed, LISTED_VALUE_TOKENS)
    return Reply(call.texts(f"commands.config.set.{scope}", name=setting.key, value=shown))


@command("config reset", role=Role.ADMIN)
async def reset_value(call: Call, key: Key, scope: Scope = "group") -> Reply:
    setting = call.services.settings.find(key)
    await _editor(call, scope).reset(setting)
    return Reply(call.texts(f"commands.config.reset.{scope}", name=setting.key))


def _editor(call: Call, scope: Scope) -> SettingsEditor:
    return SettingsEditor(call.room.store.settings, call.texts, None if scope == "group" else call.room.id)


def _line(call: Call, setting: Setting[Any], tokens: int | None = None) -> str:
    settings = call.room.settings
    origin = call.texts(f"commands.config.view.origin.{settings.origin(setting)}")
    value = _shown(call, setting, settings[setting], tokens)
    return call.texts("commands.config.view.line", name=setting.key, value=value, origin=origin)


def _shown(call: Call, setting: Setting[Any], value: object, tokens: int | None) -> str:
    shown = setting.kind.show(value) or call.texts("settings.empty")
    return one_line(clip(shown, tokens)) if tokens else shown


COMMANDS = (view, set_value, reset_value)
