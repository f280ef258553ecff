"""Autocompletes the options that name a persona."""

from collections.abc import Mapping

from bot.commands.framework.call import Call
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion
from repositories.names import is_in_name


def personas_for(option: str, *, with_bot: bool = True) -> Autocomplete:
    async def source(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
        personas = call.personas.all if with_bot else call.room.personas
        return [OptionSuggestion(each.name, each.name) for each in personas if is_in_name(typed[option], each.name)]

    return Autocomplete(source)
