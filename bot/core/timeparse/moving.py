"""Parses the new time of a reminder that is moved. What the phrase leaves out stays as it was."""

import re
from dataclasses import replace
from datetime import date, datetime, time
from zoneinfo import ZoneInfo

from bot.core.clock import DAY, to_datetime, to_milliseconds
from bot.core.timeparse.future import ParsedTime, parse_future_time
from bot.core.timeparse.recurrence import occurrence_after
from bot.core.timeparse.scanning import DAYS, TIMES_OF_DAY, scan
from locales import Refusal
from repositories.work.schedules import ScheduleTiming

START_TIME = re.compile(r"T\d{6}")  # of an iCalendar rule
CHANGED_TO = " → "


def parse_moved_time(typed: str, old: ScheduleTiming, now: int, zone: ZoneInfo) -> ParsedTime:
    """Parse as `parse_future_time` does, but "7pm" keeps the day and the repeats, and "Friday" the time of day."""
    phrase, due = scan(typed), to_datetime(max(old.due_at, now), zone)
    kinds = phrase.parts.keys() - {"zone"}
    if phrase.repeats or not kinds or phrase.start is not None or phrase.end is not None:
        parsed = parse_future_time(typed, now, zone)
    elif kinds <= TIMES_OF_DAY:
        parsed = _at_another_time(typed, old, due.date(), now, zone)
    else:
        kept = f" {to_datetime(old.due_at, zone):%H:%M}" if kinds <= DAYS else ""
        parsed = parse_future_time(typed + kept, now, zone)
    if old.repeats and not parsed.timing.repeats:
        raise Refusal("reminders.move.repeats")
    return parsed


def _at_another_time(typed: str, old: ScheduleTiming, day: date, now: int, zone: ZoneInfo) -> ParsedTime:
    # What repeats may be moved to a time that has passed today.
    parsed = parse_future_time(f"{day} {typed}", now - 2 * DAY if old.repeats else now, zone)
    if not old.repeats:
        return parsed
    due_at, rule, own_zone = parsed.timing.due_at, old.rule, ZoneInfo(old.zone)
    wall, ends_at = to_datetime(due_at, own_zone), old.ends_at
    if rule:
        rule = START_TIME.sub(f"T{wall:%H%M%S}", rule)
        midnight = to_milliseconds(datetime.combine(to_datetime(old.due_at, own_zone), time(), own_zone))
        due_at = occurrence_after(rule, own_zone, max(now, midnight - 1))
        ends_at = ends_at and to_milliseconds(datetime.combine(to_datetime(ends_at, own_zone), wall.timetz()))
    elif due_at <= now:
        due_at = now + old.gap - (now - due_at) % old.gap
    if 0 < ends_at < due_at:
        raise Refusal("reminders.when.ends_first")
    said = CHANGED_TO.join([old.phrase.partition(CHANGED_TO)[0], " ".join(typed.split())])
    return replace(parsed, timing=replace(old, due_at=due_at, rule=rule, ends_at=ends_at, phrase=said))
