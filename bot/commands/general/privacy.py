"""`/privacy` lets a member see what is stored about them, opt out or in, and have it erased."""

from collections.abc import Mapping
from typing import Annotated

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from bot.commands.framework.paging import PAGE_SIZE, ListPage
from bot.core.clock import to_datetime
from bot.core.platform.protocol import Button
from bot.core.transcript import one_line
from bot.services.command_spec import Featured
from bot.services.forgetting import deletions_warning
from bot.services.linking import groups_named
from locales import Refusal
from repositories.groups.group import Group


async def _groups(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    groups = await call.services.eraser.groups_knowing(call.caller.member)
    return [
        OptionSuggestion(group.id, group.name) for group in groups if typed["group"].casefold() in group.name.casefold()
    ]


@command("privacy view", featured=Featured(7))
async def view(call: Call, page: int = 1) -> Reply:
    room, texts, member = call.room, call.texts, call.caller.member
    audience = await call.own_words_audience()
    summary = await room.store.members.data_summary(member, audience)
    lines = [texts("commands.privacy.view.heading", group=room.group.name, count=summary.shown + summary.withheld)]
    if summary.name:
        lines.append(texts("commands.privacy.view.identity", name=summary.name, id=member.id))
    if language := (await room.store.members.languages()).get(member.id):
        lines.append(texts("commands.language.kept", language=language))
    if await room.store.members.has_opted_out(member):
        lines.append(texts("memory.opted_out"))
    if summary.withheld:
        lines.append(texts("commands.privacy.view.withheld", count=summary.withheld))
    shown = ListPage(page, summary.shown)
    if shown.number == 1:
        lines.append(texts("commands.privacy.view.forget"))
        lines += deletions_warning(call.services.forgetting.platforms, room.id, texts)
    lines += [
        texts(f"commands.privacy.view.item.{item.kind}", text=one_line(item.text), date=to_datetime(item.at, room.zone))
        for item in await room.store.members.data_items(member, audience, shown.offset, PAGE_SIZE)
    ]
    return shown.reply(lines, "/privacy view", texts)


@command("privacy optout", never_stale=True)
async def opt_out(call: Call) -> Reply:
    await call.room.store.members.opt_out(call.caller.member, call.caller.at)
    return call.reply_in_place(call.texts("commands.privacy.optout.done", group=call.room.group.name))


@command("privacy optin")
async def opt_in(call: Call) -> Reply:
    await call.room.store.members.opt_in(call.caller.member, call.caller.at)
    return call.reply_in_place(call.texts("commands.privacy.optin.done", group=call.room.group.name))


@command("privacy erase", never_stale=True)
async def erase(call: Call, confirm: bool = False, group: Annotated[str, Autocomplete(_groups)] = "") -> Reply:
    target = await _named_group(call, group) if group else call.room.group
    if not confirm:
        button = Button(call.texts("commands.privacy.erase.button"), f"/privacy erase confirm:true group:{target.id}")
        return Reply(call.texts("commands.privacy.erase.warning", group=target.name), buttons=(button,))
    count = await call.services.eraser.erase(target.id, call.caller.member, call.caller.at)
    is_out = await call.services.eraser.storage.group(target.id).members.has_opted_out(call.caller.member)
    from_now_on = call.texts(f"commands.privacy.erase.{'opted_out' if is_out else 'opted_in'}")
    done = call.texts("commands.privacy.erase.done", group=target.name, count=count, from_now_on=from_now_on)
    return with_backups_note(call, done)


def with_backups_note(call: Call, done: str) -> Reply:
    has_backups = call.services.eraser.storage.has_backups()
    return Reply(f"{done}\n{call.texts('commands.privacy.erase.backups')}" if has_backups else done)


async def _named_group(call: Call, id_or_name: str) -> Group:
    here = [call.mapped_room.group] if call.mapped_room else []
    matches = groups_named(list({*here, *await call.services.eraser.groups_knowing(call.caller.member)}), id_or_name)
    if len(matches) != 1:
        raise Refusal("groups.several" if matches else "commands.privacy.erase.unknown_group")
    return matches[0]


COMMANDS = (view, opt_out, opt_in, erase)
