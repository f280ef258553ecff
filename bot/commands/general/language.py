"""`/language` shows or sets the language in which the bot addresses one member."""

from collections.abc import Mapping
from typing import Annotated

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from bot.core.word_matching import to_half_width
from locales import Catalog, Refusal
from locales.tags import closest

AUTOMATIC = "auto"


async def _languages(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    offered = [OptionSuggestion(tag, f"{name} ({tag})") for tag, name in _names(call.services.rooms.catalog).items()]
    wanted = typed["name"].casefold()
    return [each for each in (*offered, OptionSuggestion(AUTOMATIC, AUTOMATIC)) if wanted in each.label.casefold()]


@command("language")
async def choose(call: Call, name: Annotated[str, Autocomplete(_languages)] = "") -> Reply:
    catalog, member = call.services.rooms.catalog, call.caller.member
    if name:
        await call.room.store.members.set_language(member, _language_named(name, catalog), call.caller.at)
        call = await call.reloaded()
    if member.id in call.room.chosen_texts:
        return call.reply_in_place(call.texts("commands.language.own", language=call.texts.name))
    return call.reply_in_place(
        call.texts("commands.language.automatic", language=call.room.texts.name, choices=_choices(catalog))
    )


def _language_named(typed: str, catalog: Catalog) -> str | None:
    if (wanted := to_half_width(typed).casefold()) == AUTOMATIC:
        return None
    by_name = (tag for tag, name in _names(catalog).items() if name.casefold() == wanted)
    if not (language := closest([wanted, *by_name], catalog.languages)):
        raise Refusal("commands.language.unknown", choices=_choices(catalog))
    return language


def _names(catalog: Catalog) -> dict[str, str]:
    return {tag: catalog.texts(tag).name for tag in catalog.languages}


def _choices(catalog: Catalog) -> str:
    return ", ".join(f"`{tag}` ({name})" for tag, name in _names(catalog).items())


COMMANDS = (choose,)
