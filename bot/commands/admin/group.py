"""`/group` shows a conversation's group, links it to another or unlinks it, and purges a group."""

from collections.abc import Mapping
from typing import Annotated, Literal

from bot.commands.admin.audience import listed
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from bot.commands.general.privacy import with_backups_note
from bot.core.clock import to_datetime
from bot.core.platform.protocol import Button
from bot.services.command_spec import ChatKind, Featured
from bot.services.forgetting import deletions_warning
from bot.services.linking import groups_named
from locales import Refusal
from repositories.groups.group import Group
from repositories.records import Role


async def _groups(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    groups = await call.services.linking.choices(call.caller)
    return [
        OptionSuggestion(group.id, group.name) for group in groups if typed["group"].casefold() in group.name.casefold()
    ]


@command("group info")
async def info(call: Call) -> Reply:
    room, texts = call.room, call.texts
    mapped = call.services.rooms.conversations_of(room.group)
    others = [each for each in await room.store.conversations.all() if each.id in mapped and each.id != room.id]
    since = to_datetime(room.mapping.mapped_at, room.zone)
    lines = [
        texts("commands.group.info.group", name=room.group.name, id=room.group.id, since=since),
        texts(f"commands.group.reach.{room.conversation.reach}"),
    ]
    readable = await room.store.conversations.readable_by(await call.audience())
    drawn_on = readable & await room.store.conversations.readable_by(room.audience)
    if names := [each.name for each in others if each.id in drawn_on]:
        lines.append(texts("commands.group.info.drawn_on", names=listed(names, texts)))
    if rest := len(others) - len(names):
        lines.append(texts("commands.group.info.others", count=rest))
    return Reply("\n".join(lines))


@command("group create", role=Role.ADMIN, of_place=True, featured=Featured(0, (ChatKind.UNMAPPED,)))
async def create(call: Call, name: str) -> Reply:
    return await _joined(call, await call.services.linking.create(call.caller, name))


@command("group select", role=Role.ADMIN, of_place=True, featured=Featured(1, (ChatKind.UNMAPPED,)))
async def select(call: Call, group: Annotated[str, Autocomplete(_groups)]) -> Reply:
    return await _joined(call, await call.services.linking.select(call.caller, group))


@command("group invite", role=Role.ADMIN)
async def invite(call: Call, audience: Literal["restricted", "open"] = "restricted") -> Reply:
    code = await call.services.linking.invite(call.caller, call.room, audience == "open")
    return Reply(call.texts("commands.group.invite.done", code=code, name=call.room.group.name))


@command("group link", role=Role.ADMIN, of_place=True)
async def link(call: Call, code: str) -> Reply:
    return await _joined(call, await call.services.linking.redeem(call.caller, code))


@command("group unlink", role=Role.ADMIN, of_place=True)
async def unlink(call: Call) -> Reply:
    name = call.room.group.name
    await call.services.linking.unlink(call.caller.channel)
    return Reply(call.texts("commands.group.unlink.done", name=name), is_private=False)


@command("group evict", role=Role.ADMIN)
async def evict(call: Call, confirm: bool = False, group: str = "") -> Reply:
    """Unlink every chat that was linked in from elsewhere, which takes back the consent that invites gave."""
    this = _this_group(call, group)
    if not confirm:
        button = Button(call.texts("commands.group.evict.button"), f"/group evict confirm:true group:{this.id}")
        return Reply(call.texts("commands.group.evict.warning"), buttons=(button,))
    return Reply(call.texts("commands.group.evict.done", count=await call.services.linking.evict_outsiders(call.room)))


@command("group purge", role=Role.ADMIN)
async def purge(call: Call, confirm: bool = False, group: str = "") -> Reply:
    this = _this_group(call, group)
    if not confirm:
        button = Button(call.texts("commands.group.purge.button"), f"/group purge confirm:true group:{this.id}")
        return Reply(call.texts("commands.group.purge.warning", name=this.name), buttons=(button,))
    await call.services.eraser.purge(this.id, call.caller.at)
    return with_backups_note(call, call.texts("commands.group.purge.done", name=this.name))


def _this_group(call: Call, meant: str) -> Group:
    """Return this chat's group, and refuse a confirmation that was meant for another.

    A confirmation may be typed in the wrong chat, or after this one has moved.
    """
    if meant and not groups_named([call.room.group], meant):
        raise Refusal("commands.group.another_group", name=call.room.group.name)
    return call.room.group


async def _joined(call: Call, group: Group) -> Reply:
    room = await call.services.rooms.find(call.caller.channel.id)
    reach = call.texts(f"commands.group.reach.{room.conversation.reach if room else 'restricted'}")
    warning = deletions_warning(call.services.forgetting.platforms, call.caller.channel.id, call.texts)
    return Reply("\n".join([call.texts("commands.group.joined", name=group.name), *warning, reach]), is_private=False)


COMMANDS = (info, create, select, invite, link, unlink, evict, purge)
