"""Lines built from parts whose meanings are known. Each is read exactly right, or not at all."""

import random
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from bot.core.clock import to_milliseconds
from bot.core.timeparse.future import parse_future_time
from bot.core.timeparse.recurrence import next_due
from bot.core.timeparse.splitting import split_off_time
from locales import Catalog, Refusal
from tests.support.tiers import first_is_quick

LINES_A_SEED, COMPARED = 500, 12
TEXTS = Catalog().default
WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
MINUTES = {5: "five", 10: "ten", 15: "fifteen", 20: "twenty", 25: "twenty-five", 30: "thirty", 45: "forty five"}
ZONES = {
    "America/Los_Angeles": ["pacific", "Pacific Time", "PT", "(PT)", "America/Los_Angeles", "LA time"],
    "America/New_York": ["eastern", "ET", "New York time"],
    "Europe/Lisbon": ["Europe/Lisbon", "Lisbon time", "Lisbon"],
    "Asia/Tokyo": ["JST", "japan time"],
    "UTC": ["UTC", "GMT"],
}
PLAIN = ["ring the garage", "take 2 tablets", "Water the fern!", "send the weekly report", "wake up Ada", "ゴミ出し"]
TRICKY = [
    *("a second coat of paint", "second dose", "first aid course", "sun cream", "sat nav update", "may need a coat"),
    *("5 minute plank", "20 push-ups", "one more coat", "daily stand-up", "central heating off", "CT scan"),
    *("Paris tickets", "march to the shop", "Friday's report", "the 3rd chapter", "random check", "half a tablet"),
]
# What cannot be kept to, so that nothing may be set.
BEYOND = [
    *("except sundays", "or 10", "and 11:40pm", "XYT", "Texas time", "EET", "to 11:40pm", "twice a day", "-ish"),
    *("until further notice", "before lunch", "for a few days", "odd weeks"),
]


@dataclass(frozen=True)
class Built:
    pieces: list[str]
    moments: list[datetime]


def ordinal(number):
    return f"{number}{'th' if 10 < number < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def some_clock(rng):
    hour, minute = rng.choice([*range(5, 23)]), rng.choice([0, 0, *MINUTES])
    twelve, half = hour % 12 or 12, "am" if hour < 12 else "pm"
    spoken = rng.choice(
        [half, "in the morning" if hour < 12 else "in the afternoon" if hour < 18 else "in the evening"]
    )
    forms = [f"{hour:02}:{minute:02}", f"at {hour:02}.{minute:02}", f"{hour:02}{minute:02} hrs"]
    forms += [f"at {twelve}:{minute:02}{half}", f"{twelve}.{minute:02} {half[0].upper()}.M."]
    if not minute:
        forms += [f"{twelve}{half}", f"at {WORDS[twelve]} o'clock {spoken}"]
    else:
        forms += [f"at {WORDS[twelve]} {MINUTES[minute]} {spoken}"]
    if 0 < minute <= 30:
        forms += [f"at { ({15: 'quarter', 30: 'half'}.get(minute, MINUTES[minute])) } past {WORDS[twelve]} {spoken}"]
    if minute == 45 and twelve != 11:
        forms += [f"at a quarter to {WORDS[twelve % 12 + 1]} {spoken}"]
    return rng.choice(forms), time(hour, minute)


def some_day(rng, today, furthest=300):
    ahead = rng.choice([1, rng.randint(1, 6), rng.randint(1, furthest)])
    day = today + timedelta(ahead)
    forms = [
        f"{day:%Y-%m-%d}",
        f"{day.day} {day:%B}",
        f"{day:%b} {ordinal(day.day)}",
        f"{day:%a} {day.day} {day:%b %Y}",
    ]
    forms += [f"{day.day}.{day.month}.", f"{day:%d.%m.%Y}", f"{day:%m/%d}", f"the {ordinal(day.day)} of {day:%B}"]
    forms += [f"{day:%A}", f"{day:%a}", f"{day:%A}".replace("day", "dey")] * (ahead < 7)
    forms += ["tomorrow", "tmrw", "tomorow", "tomorro"] * (ahead == 1)
    return rng.choice(forms), day


def some_zone(rng, now):
    key = rng.choice([*ZONES])
    if rng.random() < 0.7 or now.astimezone(ZoneInfo(key)).date() != now.date():
        return "", now.tzinfo
    return " " + rng.choice(ZONES[key]), ZoneInfo(key)


def once(rng, now):
    (clock, at), (written, day), (named, zone) = some_clock(rng), some_day(rng, now.date()), some_zone(rng, now)
    pieces = [clock + named, written if written.startswith("t") else f"on {written}"]
    return Built(rng.sample(pieces, 2), [datetime.combine(day, at, zone)])


def after_a_while(rng, now):
    count = rng.randint(2, 12)
    forms = {
        f"in {count} minutes": count,
        f"in {WORDS[count]} hours": count * 60,
        f"{count}h {count}m": count * 61,
        f"in {WORDS[count]} and a half hours": count * 60 + 30,
        f"{count} mins from now": count,
        "in an hour": 60,
    }
    written, minutes = rng.choice([*forms.items()])
    return Built([written], [now.astimezone(ZoneInfo("UTC")) + timedelta(minutes=minutes)])


def repeating(rng, now):
    (clock, at), (named, zone) = some_clock(rng), some_zone(rng, now)
    days = (now.date() + timedelta(ahead) for ahead in range(400))
    coming = [moment for day in days if (moment := datetime.combine(day, at, zone)) > now]
    weekday = rng.choice(coming).weekday()
    name, weekly = f"{date(2024, 1, 1 + weekday):%A}", [each for each in coming if each.weekday() == weekday]
    forms = {
        **dict.fromkeys(["every day", "daily", "each day"], coming),
        **{
            key: [each for each in coming if each.weekday() < 5]
            for key in ["every weekday", "weekdays", "every mon-fri"]
        },
        **dict.fromkeys([f"every {name}", f"on {name}s"], weekly),
        **dict.fromkeys([f"every other {name}", f"every {name} biweekly"], weekly[::2]),
    }
    written, moments = rng.choice([*forms.items()])
    count, (until, last) = rng.randint(2, 9), some_day(rng, now.date(), furthest=40)
    ends = {
        "": moments,
        f"{rng.choice([count, WORDS[count]])} times": moments[:count],
        f"for {count} weeks": [each for each in moments if (each.date() - moments[0].date()).days < count * 7],
        f"until {until}": [each for each in moments if each.date() <= last],
    }
    end, moments = rng.choice([*ends.items()])
    return Built([*rng.sample([written, clock + named], 2), *filter(None, [end])], moments[:COMPARED])


def read(line, now):
    at = to_milliseconds(now)
    when, text = split_off_time(line, at, now.tzinfo) or (line, "")
    timing, moments = parse_future_time(when, at, now.tzinfo).timing, []
    while timing.due_at and len(moments) < COMPARED:
        moments.append(timing.due_at)
        timing = replace(timing, due_at=next_due(timing, timing.due_at))
    return moments, text


@pytest.mark.parametrize("seed", first_is_quick(range(6)))
def test_a_line_is_read_exactly_or_not_set(seed):
    rng, plain, plain_set, wrong = random.Random(seed), 0, 0, []
    for _ in range(LINES_A_SEED):
        zone = ZoneInfo(rng.choice(["UTC", "Europe/Berlin", "America/Chicago", "Asia/Kolkata"]))
        now = datetime(2027, 1, 1, rng.randrange(5, 24), 7, tzinfo=zone) + timedelta(rng.randrange(365))
        built = rng.choice([once, once, after_a_while, repeating, repeating])(rng, now)
        pieces, expected = built.pieces, [to_milliseconds(each) for each in built.moments]
        shape = rng.choice(["plain", "plain", "tricky", "beyond", "time after the text"])
        text = rng.choice(TRICKY if shape == "tricky" else PLAIN)
        if shape == "beyond" and len(pieces) > 1:
            pieces, expected = [*pieces, rng.choice(BEYOND)], None
        if shape == "time after the text" and len(pieces) > 1:
            line = " ".join([*pieces[:-1], text, pieces[-1]])
            text = f"{text} {pieces[-1]}"
        else:
            line = " ".join(pieces) + rng.choice([" ", " ", " to ", ": "] if shape == "plain" else [" "]) + text
        plain += shape == "plain"
        try:
            found = read(line, now)
        except Refusal as refusal:
            refusal.explain(TEXTS)  # raises if the text lacks a value
            continue
        plain_set += shape == "plain"
        if found != (expected, text):
            wrong.append(f"{now:%a %F %R} {zone}: {line} -> {found[1]}")

    assert wrong == []
    assert plain_set > 0.7 * plain  # refusing everything would pass too
