"""Parses the new time of a reminder that is moved. What the phrase leaves out stays as it was."""

import re
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from bot.core.clock import DAY, to_datetime, to_milliseconds
from bot.core.timeparse.days import TimeDirection, calendar_and_elapsed, shifted
from bot.core.timeparse.future import ParsedTime, parse_future_time
from bot.core.timeparse.recurrence import occurrence_after
from bot.core.timeparse.scanning import DAYS, TIMES_OF_DAY, amounts_in, scan
from bot.core.timeparse.time_of_day import DEFAULT_TIME
from locales import Refusal
from repositories.work.schedule_records import ScheduleTiming

START_TIME = re.compile(r"T\d{6}")  # of an iCalendar rule
CHANGED_TO = " → "
IMPLIED = re.compile(r"^\s*to\b|\binstead\b|\b(?:(?:at|on) )?(?:the )?same (?:time|day)\b", re.IGNORECASE)
BARE_HOUR = re.compile(r"^\d\d?$")
SHIFT = re.compile(r"(?P<amount>.+?) ?(?:(?P<later>later|遅く|遅らせ\w*)|earlier|sooner|早く|早め\w*)", re.IGNORECASE)
NEAR_HOURS = 4


def parse_moved_time(typed: str, old: ScheduleTiming, now: int, zone: ZoneInfo) -> ParsedTime:
    """Parse as `parse_future_time` does, but "7pm" keeps the day and the repeats, and "Friday" the time of day.

    "An hour later" counts from the old time, and "at 7" is the seven o'clock that is near it.
    """
    due, typed = to_datetime(old.due_at, zone), BARE_HOUR.sub(r"at \g<0>", IMPLIED.sub("", typed).strip())
    typed = _after_shift(typed, due, old.repeats) or _in_nearer_half(typed, due)
    phrase, with_old_time = scan(typed), f"{typed} {_clock(due)}"
    kinds = phrase.parts.keys() - {"zone"}
    if phrase.repeats or not kinds or phrase.start is not None or phrase.end is not None:
        parsed = parse_future_time(typed, now, zone)
        if DEFAULT_TIME.assumption in parsed.assumptions:
            parsed = parse_future_time(with_old_time, now, zone)
    elif kinds <= TIMES_OF_DAY:
        parsed = _at_another_time(typed, old, to_datetime(max(old.due_at, now), zone).date(), now, zone)
    else:
        parsed = parse_future_time(with_old_time if kinds <= DAYS else typed, now, zone)
    if old.repeats and not parsed.timing.repeats:
        raise Refusal("reminders.move.repeats")
    return parsed


def _after_shift(typed: str, due: datetime, repeats: bool) -> str | None:
    """Spell out the time that "an hour later" or "2 days earlier" means. Return None for any other phrase."""
    if not (shift := SHIFT.fullmatch(typed)) or (parts := scan(shift["amount"]).parts).keys() != {"duration"}:
        return None
    direction = TimeDirection.FORWARD if shift["later"] else TimeDirection.BACK
    whole, elapsed = calendar_and_elapsed(amounts_in(parts), direction)
    try:
        then = shifted(due, whole) + timedelta(milliseconds=elapsed)
    except (ValueError, OverflowError):
        raise Refusal("reminders.when.impossible") from None
    return _clock(then) if repeats and then.date() == due.date() else f"{then.date()} {_clock(then)}"


def _in_nearer_half(typed: str, due: datetime) -> str:
    """Add the part of the day to a time without am or pm, if one of its two readings is near the old time."""
    parts = scan(typed).parts
    clock = parts["clock"][0] if "clock" in parts and "day_part" not in parts else None
    if clock and not (clock["half"] or clock["second"] or clock["hour"].startswith("0")) and int(clock["hour"]) < 12:
        for hour in (int(clock["hour"]), int(clock["hour"]) + 12):
            if abs(hour - due.hour) <= NEAR_HOURS:
                return f"{typed} in the {'morning' if hour < 12 else 'afternoon' if hour < 18 else 'evening'}"
    return typed


def _clock(at: datetime) -> str:
    return f"{at.hour % 12 or 12}:{at:%M}{'am' if at.hour < 12 else 'pm'}"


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
