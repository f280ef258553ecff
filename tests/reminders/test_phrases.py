"""It is Wednesday 10 March 2027, 14:00, in New York. The clocks go forward on the 14th, and back on 7 November."""

from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bot.core.clock import to_datetime, to_milliseconds
from bot.core.timeparse.future import parse_future_time
from bot.core.timeparse.recurrence import next_due
from bot.core.timeparse.splitting import split_off_time
from locales import Catalog, Refusal

ZONE = ZoneInfo("America/New_York")
NOW = datetime(2027, 3, 10, 14, tzinfo=ZONE)
TEXTS = Catalog().default


def occurrences(phrase, count, now=NOW, layout="%m-%d %H:%M"):
    timing, found = parse_future_time(phrase, to_milliseconds(now), ZONE).timing, []
    while timing.due_at and len(found) < count:
        found.append(f"{to_datetime(timing.due_at, ZONE):{layout}}")
        timing = replace(timing, due_at=next_due(timing, timing.due_at))
    return found


MEANINGS = {
    "03-10 14:10": ["in 10 minutes", "10m", "In ten mins.", "10 minutes from now", "in 600 seconds"],
    "03-10 15:30": ["1h30", "1h 30m", "in an hour and a half", "in 1.5 hours", "in 1 hour and 30 minutes", "15.30"],
    "03-10 17:00": ["5pm", "5 P.M.", "at 17", "today at 5pm", "at 5 this afternoon", "wednesday 5pm", "22:00 UTC"],
    "03-10 20:00": ["tonight at 8", "8 tonight", "at eight this evening"],
    "03-11 00:00": ["midnight", "12am", "tonight at midnight"],
    "03-11 01:00": ["tonight at 1", "1am"],
    "03-11 09:00": ["tomorrow", "tmrw morning", "tomorrow at 9", "09:00", "thu 9am", "2pm Europe/Lisbon tomorrow"],
    "03-12 12:00": ["friday noon", "Friday the 12th at 12", "the day after tomorrow at midday", "12 March 12:00"],
    "03-14 14:00": ["in 4 days"],
    "03-14 15:00": ["in 96 hours"],
    "03-15 09:00": ["next monday", "monday next week", "3/15", "15/3/2027", "March 15th, 2027 at 9am"],
    "04-01 06:00": ["2027-04-01 06:00", "2027-04-01T10:00:00Z", "2027-04-01T12:00+02:00", "on the 1st at 6am"],
    "03-11 09:00|03-12 09:00|03-15 09:00": ["every weekday at 9am", "weekdays 09:00", "every mon-fri"],
    "03-10 18:00|03-12 18:00|03-15 18:00": ["every mon, wed and fri at 6pm"],
    "03-15 09:00|03-29 09:00|04-12 09:00": ["every other monday", "every 2 weeks on monday"],
    "03-24 09:00|04-07 09:00|04-21 09:00": ["fortnightly"],
    "03-31 09:00|04-30 09:00|05-31 09:00": ["every month on the 31st", "last day of the month"],
    "03-26 09:00|04-30 09:00|05-28 09:00": ["last friday of every month"],
    "03-10 18:00": [
        "1800 hrs",
        "at 1800",
        "18.00h",
        "eighteen hundred hours",
        "3pm pacific",
        "6pm EST",
        "23:00 London",
    ],
    "03-10 17:45": ["quarter to six pm", "five forty-five pm", "fifteen minutes to six in the evening", "545pm"],
    "11-19 09:00": ["19.11.", "on 19.11", "19.11.27", "the nineteenth of november", "19-Nov-2027"],
    "03-19 17:00": ["a week from friday at 5pm"],
    "03-13 09:00|03-16 09:00|03-19 09:00": ["every 3rd day", "every third day"],
    "03-11 09:00|03-12 09:00": ["daily at 9am for 2 days", "every day until friday at 9am", "every morning, twice"],
    "03-10 15:00|03-10 16:00": ["hourly for 2 hours", "every hour until 4pm", "every hour 2 times"],
    "03-15 08:00|03-16 08:00": ["every day at 8am from 15 March to 16 March", "daily 8am starting monday for 2 days"],
    "02-29 09:00|02-28 09:00|02-28 09:00": ["every year on 29 feb"],
}
REFUSALS = {
    "which_half": ["at 5", "at 9", "10:30", "tomorrow at 5:30", "5 o'clock"],
    "which_week": ["next friday", "next weekend", "tomorrow 9am Tokyo time"],
    "which_order": ["3/4", "03.04.2027"],
    "which_night": ["every friday at midnight"],
    "other_weekday": ["friday the 13th"],
    "past": ["today at 1pm", "this morning", "2020-01-01", "march 10 9am", "in 0 minutes"],
    "backwards": ["yesterday", "2 hours ago", "last friday"],
    "impossible": ["feb 30", "25:00", "13am", "every feb 30", "the 32nd", "in 999999 years"],
    "skipped": ["march 14 2:30am"],
    "too_far": ["in 11 years", "every 999999 weeks", "every day at 9am 9999 times", "every hour for 99 years"],
    "incomplete": ["", "today", "every", "randomly"],
    "conflict": ["tomorrow morning at 8pm", "every day at 9am and 5pm", "every hour on mondays", "15:00-16:00"],
    "unknown_word": ["in 15", "soon", "5pm XYZ", "every day except friday", "18h30", "🙂"],
    "date_or_time": ["17.01", "friday 10.11", "at 19.11."],
    "which_zone": ["09:00 EET", "5pm CEST", "5pm IST"],
    "which_season": ["1 July 5pm EST", "5pm PDT", "1 July 5pm pacific standard time"],
    "which_weeks": ["every second tuesday"],
    "how_often": ["biweekly", "twice a day", "3 times daily at 9am", "every day 3 times"],
    "no_repeat": ["tomorrow 9am for 2 hours", "until friday"],
    "ends_first": ["every monday until tomorrow", "every day at 9am for 30 minutes", "every day at 9am 0 times"],
    "daily_window": ["every 2 hours from 9am to 5pm"],
}


@pytest.mark.parametrize("meaning", MEANINGS)
def test_phrases_that_are_understood(meaning):
    for phrase in MEANINGS[meaning]:
        assert "|".join(occurrences(phrase, 3)) == meaning, phrase


@pytest.mark.parametrize("reason", REFUSALS)
def test_phrases_that_are_refused(reason):
    for phrase in REFUSALS[reason]:
        with pytest.raises(Refusal) as refused:
            occurrences(phrase, 1)
        assert refused.value.key == f"reminders.when.{reason}", phrase
        assert refused.value.explain(TEXTS)


@pytest.mark.parametrize(
    ("phrase", "hour", "doubt"),
    [
        ("friday", 14, "no_time"),
        ("friday at 8", 14, "morning"),
        ("march 9 5pm", 14, "next_year"),
        ("nov 7 1:30am", 14, "twice"),
        ("tomorrow 5pm", 1, "small_hours"),
    ],
)
def test_an_assumption_is_owned_up_to(phrase, hour, doubt):
    assert parse_future_time(phrase, to_milliseconds(NOW.replace(hour=hour)), ZONE).assumptions == (doubt,)
    assert TEXTS(f"reminders.doubt.{doubt}")


def test_the_clocks_changing_neither_skips_nor_repeats_nor_sticks():
    spring, autumn = NOW.replace(day=13, hour=0), NOW.replace(month=11, day=7, hour=0)

    assert occurrences("every day at 2:30am", 3, spring) == ["03-13 02:30", "03-14 03:30", "03-15 02:30"]
    assert occurrences("every day at 1:30am", 2, autumn) == ["11-07 01:30", "11-08 01:30"]
    assert occurrences("hourly", 3, autumn, "%H:%M %Z") == ["01:00 EDT", "01:00 EST", "02:00 EST"]


@pytest.mark.parametrize(
    "cut",
    [
        "in 10 minutes| |take out the pizza",
        "tomorrow| |the bins",
        "tomorrow at 5 pm| to |call mum",
        "tomorrow at 5pm EST| |call",
        "tomorrow at 1730| |call",
        "tomorrow at 9 o'clock| |call",
        "tomorrow 9am| |morning run",
        "tomorrow 9am| |first aid course",
        "at 9am daily| |take the tablets",
        "on Sat 13 March| |swim",
        "tomorrow 9am| |book the table for Friday",
        "every day at 9am| |daily stand-up",
        "in 10 minutes| |check the 5pm train",
        "at 6pm| |buy milk for tomorrow",
        "tomorrow 9am|: |5 push-ups",
    ],
)
def test_a_line_is_cut_where_the_time_ends_and_no_part_of_it_becomes_text(cut):
    when, between, text = cut.split("|")

    assert split_off_time(when + between + text, to_milliseconds(NOW), ZONE) == (when, text)
