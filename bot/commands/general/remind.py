"""`/remind` manages reminders, scheduled prompts and digests, and a member's own time zone."""

import re
from collections.abc import Mapping
from typing import Annotated
from zoneinfo import ZoneInfo

from bot.chat.context.reminders import recipient_name
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from bot.commands.framework.paging import ListPage
from bot.config.setting_types import TimeZoneChoice
from bot.core.clock import to_datetime
from bot.core.prompt import clip
from bot.core.timeparse.splitting import split_off_time
from bot.core.timeparse.zones import zone_named
from bot.core.transcript import one_line
from bot.services.command_spec import Featured
from bot.services.reminders import changeable, describe, zone_of
from repositories.records import Role
from repositories.work.schedule_records import Schedule, ScheduleKind

GROUPS_ZONE = "default"
LISTED_TOKENS = 20
WHO_OPTION = re.compile(r"\swho[:：].*", re.IGNORECASE | re.DOTALL)


async def _visible_schedules(call: Call) -> list[Schedule]:
    """The schedules that the caller may see: those from or for them, or for an admin all."""
    shown = await call.room.store.schedules.shown(await call.audience())
    is_admin = call.role >= Role.ADMIN
    return [each for each in shown if is_admin or each.concerns(call.caller.member)]


async def _changeable(call: Call, typed_id: str) -> Schedule:
    return changeable(await _visible_schedules(call), typed_id, [call.caller.member], call.role)


async def _ids(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    labelled = (OptionSuggestion(each.id, f"{each.id}: {_short_text(each)}") for each in await _visible_schedules(call))
    return [each for each in labelled if typed["id"].casefold() in each.label.casefold()]


async def _zones(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    wanted = typed["name"].casefold().replace(" ", "_")
    return [
        OptionSuggestion(name, name)
        for name in (GROUPS_ZONE, *TimeZoneChoice().suggestions())
        if wanted in name.casefold()
    ]


@command("remind add", featured=Featured(3))
async def add(call: Call, when: str, text: str, who: str = "") -> Reply:
    return await _set(call, ScheduleKind.REMINDER, when, text, who)


@command("remind list")
async def list_all(call: Call, page: int = 1) -> Reply:
    if not (schedules := await _visible_schedules(call)):
        return Reply(call.texts("commands.remind.list.none"))
    shown = ListPage(page, len(schedules))
    return shown.reply([_line(call, each) for each in schedules[shown.slice]], "/remind list", call.texts)


@command("remind move")
async def move(call: Call, id: Annotated[str, Autocomplete(_ids)], when: str) -> Reply:
    old = await _changeable(call, id)
    return call.reply_in_place(
        await call.services.reminders.move(call.room, old, when, call.actor.provenance, call.texts)
    )


@command("remind cancel")
async def cancel(call: Call, id: Annotated[str, Autocomplete(_ids)]) -> Reply:
    cancelled = await _changeable(call, id)
    await call.services.reminders.cancel(call.room, cancelled, call.actor.provenance)
    return call.reply_in_place(call.texts("commands.remind.cancel.done", text=_short_text(cancelled)))


@command("remind zone")
async def set_zone(call: Call, name: Annotated[str, Autocomplete(_zones)] = "") -> Reply:
    members, member = call.room.store.members, call.caller.member
    if name:
        await members.set_zone(member, None if name.casefold() == GROUPS_ZONE else zone_named(name), call.caller.at)
    own = await members.zone(member)
    zone = ZoneInfo(own) if own else call.room.zone
    whose = "own" if own else "groups"
    lines = [call.texts(f"commands.remind.zone.{whose}", zone=zone.key, now=to_datetime(call.caller.at, zone))]
    return Reply(" ".join(lines + [call.texts("commands.remind.zone.changed")] * bool(name)))


@command("remind schedule", role=Role.ADMIN)
async def schedule(call: Call, when: str, prompt: str) -> Reply:
    return await _set(call, ScheduleKind.PROMPT, when, prompt)


@command("remind digest", role=Role.ADMIN)
async def digest(call: Call, when: str) -> Reply:
    return await _set(call, ScheduleKind.DIGEST, when, call.texts("digest.name"))


async def _set(call: Call, kind: ScheduleKind, when: str, text: str, who: str = "") -> Reply:
    typed = WHO_OPTION.sub("", call.typed) if who else call.typed
    if typed.split() == [when, *text.split()]:  # with no names and no quotes, `when` got only the first word
        zone = await zone_of(call.room, call.caller.member)
        when, text = split_off_time(typed, call.caller.at, zone) or (when, text)
    provenance = call.actor.provenance
    confirmation = await call.services.reminders.add(call.room, kind, when, text, provenance, call.texts, who)
    return Reply(confirmation, is_private=not call.typed)  # everyone has seen a command that was typed


def _line(call: Call, schedule: Schedule) -> str:
    texts = call.texts
    values = {"id": schedule.id, "when": describe(schedule.timing, texts), "text": _short_text(schedule)}
    line = texts(f"commands.remind.list.{schedule.kind}", name=recipient_name(schedule, texts), **values)
    return f"{line} {texts(f'reminders.trouble.{schedule.miss_reason}')}" if schedule.miss_reason else line


def _short_text(schedule: Schedule) -> str:
    return one_line(clip(schedule.text, LISTED_TOKENS))


COMMANDS = (add, list_all, move, cancel, set_zone, schedule, digest)
