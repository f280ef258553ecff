"""`/names` keeps members' nicknames, and links the authors that an import knows only by name to members."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from bot.commands.framework.paging import ListPage
from bot.commands.framework.pickers import PickedMember
from bot.core.platform.protocol import Button
from bot.core.transcript import plain_name
from bot.memory.name_linking import apply_name_link, describe, display_name, plan_name_link, undo_name_link
from repositories.groups.aliases import MemberAliases
from repositories.groups.identities import NAME_ONLY
from repositories.names import best_matches, is_in_name, is_username
from repositories.records import Member, Role

DISCORD_MENTION = re.compile(r"<@!?(\d+)>")


async def _names(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    names = [each for each in await call.room.store.identities.people() if each.id.startswith(NAME_ONLY) and each.name]
    return [OptionSuggestion(each.id, each.name) for each in names if is_in_name(typed["name"], each.name)]


async def _tied(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    names = (each.name for each in await call.room.store.identities.tied_names())
    return [OptionSuggestion(each.id, each.name) for each in names if is_in_name(typed["name"], each.name)]


async def _members(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    members = [each for each in await call.room.store.identities.people() if not each.id.startswith(NAME_ONLY)]
    labelled = (OptionSuggestion(each.id, f"{display_name(each, call.texts)} ({each.id})") for each in members)
    return [each for each in labelled if is_in_name(typed["member"], each.label)]


async def _shown(call: Call) -> list[MemberAliases]:
    """The aliases that the caller may see. Former names are only for their member and the admins."""
    known = (await call.room.store.aliases.shown(await call.audience())).values()
    return [each if _is_in_charge(call, each.member) else replace(each, former_names=()) for each in known]


def _is_in_charge(call: Call, member: Member) -> bool:
    return call.role >= Role.ADMIN or member.id == call.caller.member.id


async def _removable(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    aliases = {alias for each in await _shown(call) if _is_in_charge(call, each.member) for alias in each.aliases}
    return [OptionSuggestion(alias, alias) for alias in sorted(aliases) if is_in_name(typed["nickname"], alias)]


@command("names add")
async def add(call: Call, nickname: str, member: PickedMember | None = None) -> Reply:
    named = Member(member.id, member.name) if member else call.caller.member
    nickname = await (await call.memory_editor()).add_nickname(nickname, named)
    done = call.texts("commands.names.add.done", nickname=nickname, name=plain_name(named.name))
    others = [
        plain_name(each.member.name)
        for each in await _shown(call)
        if each.member.id != named.id and best_matches(nickname, each.nicknames, str)
    ]
    shared = [call.texts("commands.names.add.shared", names=", ".join(others))] if others else []
    return call.reply_in_place(" ".join([call.with_visibility_note(done), *shared]))


@command("names remove", never_stale=True)
async def remove(
    call: Call, nickname: Annotated[str, Autocomplete(_removable)], member: PickedMember | None = None
) -> Reply:
    named = Member(member.id, member.name) if member else None
    owner, alias = await (await call.memory_editor()).remove_alias(nickname, named)
    return call.reply_in_place(
        call.texts("commands.names.remove.done", nickname=plain_name(alias), name=plain_name(owner.name))
    )


@command("names view")
async def view(call: Call, page: int = 1) -> Reply:
    if not (known := [each for each in await _shown(call) if each.aliases]):
        return Reply(call.texts("commands.names.view.none"))
    known.sort(key=lambda each: (each.member.id != call.caller.member.id, not each.nicknames))
    shown, lines = ListPage(page, len(known)), []
    for each in known[shown.slice]:
        former = (
            name if is_username(name) else call.texts("commands.names.view.former", name=name)
            for name in map(plain_name, each.former_names)
        )
        aliases = ", ".join([*map(plain_name, each.nicknames), *former])
        lines.append(call.texts("commands.names.view.line", name=plain_name(each.member.name), aliases=aliases))
    return shown.reply(lines, "/names view", call.texts)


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


@command("names untie", role=Role.ADMIN)
async def untie(call: Call, name: Annotated[str, Autocomplete(_tied)]) -> Reply:
    identities = call.room.store.identities
    return Reply(await undo_name_link(identities, await identities.tied_names(), name, call.texts))


COMMANDS = (add, remove, view, list_names, tie, untie)
