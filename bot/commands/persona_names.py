"""The option that names a persona."""

from collections.abc import Mapping

from bot.commands.call import Call
from bot.commands.declaration import Suggest, Suggestion


def personas_for(option: str, *, with_bot: bool = True) -> Suggest:
    async def source(call: Call, typed: Mapping[str, str]) -> list[Suggestion]:
        personas, part = call.company.all if with_bot else call.room.personas, typed[option].casefold()
        return [Suggestion(each.name, each.name) for each in personas if part in each.name.casefold()]

    return Suggest(source)
