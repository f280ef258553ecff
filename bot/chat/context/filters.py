"""Reads the channel and the period to which a tool call or a command limits its look at the past."""

import re
from datetime import datetime, time, timedelta, tzinfo

from bot.chat.rooms import Room
from bot.core.clock import to_datetime, to_milliseconds
from bot.core.timeparse.days import shifted
from bot.core.transcript import plain_name
from locales import Refusal
from repositories.audience.predicate import Audience
from repositories.groups.conversations import Conversation
from repositories.names import best_matches
from repositories.search.records import SearchPeriod

CHANNEL_MENTION = re.compile(r"<#(\d+)>")
CALENDAR_DATE = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?")


async def conversations_named(room: Room, name: str, audience: Audience | None = None) -> list[Conversation]:
    """Return the conversations of that name and their threads, of those that the audience (the room's) may read.

    Raises `Refusal` if there is none, in the same words whether or not an unreadable one has the name.
    """
    ids = await room.store.conversations.readable_by(audience or room.audience)
    readable = [each for each in await room.store.conversations.all() if each.id in ids]
    if mention := CHANNEL_MENTION.fullmatch(name.strip()):
        named = [each for each in readable if each.id.rpartition(":")[2] == mention[1]]
    else:
        named = best_matches(_comparable(name), readable, lambda each: _comparable(each.name))
    if not named:
        raise Refusal("filters.no_channel", name=plain_name(name))
    parents = {each.id for each in named}
    return named + [each for each in readable if each.parent_id in parents and each.id not in parents]


def _comparable(name: str) -> str:
    return plain_name(name.strip().lstrip("#").replace("-", " ").replace("_", " "))


def period_between(after: str, before: str, now: int, zone: tzinfo) -> SearchPeriod | None:
    """Return the period from the start of `after` up to the start of `before`, or None if neither is given.

    The same day, month or year for both means all of it. Without `before` it runs to the end of today.
    Raises `Refusal` for what is no ISO date, and for a period that cannot hold a message.
    """
    first, last = _span(after, zone), _span(before, zone)
    if not first and not last:
        return None
    today = to_datetime(now, zone).date()
    start = first.start if first else 0
    if start > now:
        raise Refusal("filters.in_the_future", today=today.isoformat())
    if not last:
        return SearchPeriod(start, to_milliseconds(datetime.combine(today + timedelta(1), time(), zone)))
    if last.end <= start:
        raise Refusal("filters.reversed")
    return SearchPeriod(start, last.start if last.start > start else last.end)


def _span(written: str, zone: tzinfo) -> SearchPeriod | None:
    """All the time that a date stands for: a year, a month, a day, or the minute of a date with a time."""
    if not (written := written.strip()):
        return None
    try:
        if date := CALENDAR_DATE.fullmatch(written):
            start = datetime(int(date[1]), int(date[2] or 1), int(date[3] or 1), tzinfo=zone)
            end = shifted(start, {"days" if date[3] else "months" if date[2] else "years": 1})
        else:
            start = datetime.fromisoformat(written.upper())
            start = start.replace(tzinfo=start.tzinfo or zone)
            end = start + (timedelta(days=1) if start.time() == time() else timedelta(minutes=1))
        return SearchPeriod(max(to_milliseconds(start), 0), max(to_milliseconds(end), 1))
    except (ValueError, OverflowError):
        raise Refusal("filters.bad_date") from None
