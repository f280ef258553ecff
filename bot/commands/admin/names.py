"""`/names` lists the authors that an import knows only by name, and links each to a member."""

import re
from collections.abc import Mapping
from typing import Annotated

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from bot.commands.framework.paging import ListPage
from bot.core.platform.protocol import Button
from bot.memory.name_linking import apply_name_link, describe, display_name, plan_name_link
from repositories.groups.identities import NAME_ONLY
from repositories.names import is_in_name
from repositories.records import Role

DISCORD_MENTION = re.compile(r"<@!?(\d+)>")


async def _names(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    names = [each for each in await call.room.store.identities.people() if each.id.startswith(NAME_ONLY) and each.name]
    return [OptionSuggestion(each.id, each.name) for each in names if is_in_name(typed["name"], each.name)]


async def _members(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    members = [each for each in await call.room.store.identities.people() if not each.id.startswith(NAME_ONLY)]
    labelled = (OptionSuggestion(each.id, f"{display_name(each, call.texts)} ({each.id})") for each in members)
    return [each for each in labelled if is_in_name(typed["member"], each.label)]


@command("names list", role=Role.ADMIN)
async def list_names(call: Call, page: int = 1) -> Reply:
    if not (names := await call.room.store.identities.unlinked_authors()):
        return Reply(call.texts("commands.names.list.none"))
    shown = ListPage(page, len(names))
    lines = [describe(each, call.texts, call.room.zone) for each in names[shown.slice]]
    return shown.reply(lines, "/names list", call.texts)


@command("names tie", role=Role.ADMIN)
async def tie(
    call: Call,
    name: Annotated[str, Autocomplete(_names)],
    member: Annotated[str, Autocomplete(_members)],
    confirm: bool = False,
) -> Reply:
    room, texts = call.room, call.texts
    plan = await plan_name_link(room.store.identities, name, DISCORD_MENTION.sub(r"discord:\1", member))
    if not confirm:
        line = f'/names tie "{plan.name.id}" "{plan.member.id}" confirm:true'
        return Reply(plan.preview(texts, room.zone), buttons=(Button(texts("commands.names.tie.button"), line),))
    await apply_name_link(call.services.eraser, room.group.id, plan, call.caller.at)
    return Reply(plan.receipt(texts))


COMMANDS = (list_names, tie)
