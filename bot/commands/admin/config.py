"""`/config` shows, sets and resets the settings of a group or a conversation."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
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
    setting = call.services.settings.find(typed.get("key", ""))
    values = await call.services.setting_values.choices(call.room, setting) or setting.kind.suggestions()
    return [OptionSuggestion(value, value) for value in values if typed["value"].casefold() in value.casefold()]


Key = Annotated[str, Autocomplete(_keys)]


@command("config view")
async def view(call: Call, key: Key = "") -> Reply:
    if not key:
        lines = [await _line(call, setting, LISTED_VALUE_TOKENS) for setting in call.services.settings]
        return Reply("\n".join([*lines, "", call.texts("commands.config.view.outro")]))
    setting = call.services.settings.find(key)
    expected = call.texts("commands.config.view.expects", expected=setting.kind.expects(call.texts))
    return Reply("\n".join([await _line(call, setting), setting.about(call.texts), expected]))


@command("config set", role=Role.ADMIN, featured=Featured(5))
async def set_value(
    call: Call, key: Key, value: Annotated[str, Autocomplete(_values)], scope: Scope = "group"
) -> Reply:
    setting = call.services.settings.find(key)
    parsed = await call.services.setting_values.set(call.actor, setting, value, _conversation_id(call, scope))
    shown = await _shown(call, setting, parsed, LISTED_VALUE_TOKENS)
    return call.reply_in_place(call.texts(f"commands.config.set.{scope}", name=setting.key, value=shown))


@command("config reset", role=Role.ADMIN)
async def reset_value(call: Call, key: Key, scope: Scope = "group") -> Reply:
    setting = call.services.settings.find(key)
    await call.services.setting_values.reset(call.room, setting, _conversation_id(call, scope))
    return call.reply_in_place(call.texts(f"commands.config.reset.{scope}", name=setting.key))


def _conversation_id(call: Call, scope: Scope) -> str | None:
    return None if scope == "group" else call.room.id


async def _line(call: Call, setting: Setting[Any], tokens: int | None = None) -> str:
    settings = call.room.settings
    origin = call.texts(f"commands.config.view.origin.{settings.origin(setting)}")
    value = await _shown(call, setting, settings[setting], tokens)
    return call.texts("commands.config.view.line", name=setting.key, value=value, origin=origin)


async def _shown(call: Call, setting: Setting[Any], value: object, tokens: int | None) -> str:
    shown = await call.services.setting_values.show(call.room, setting, value) or call.texts("settings.empty")
    return one_line(clip(shown, tokens)) if tokens else shown


COMMANDS = (view, set_value, reset_value)
