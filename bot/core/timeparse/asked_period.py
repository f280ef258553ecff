"""Finds the period of which a text asks an account, where being off by a day would make the answer wrong."""

import itertools
import re
from datetime import tzinfo

from bot.core.clock import HOUR, to_datetime
from bot.core.timeparse.english import FULL_WEEKDAY, MONTH
from bot.core.timeparse.past import WORD, PeriodMention, find_period, parse_past_time, period_of_days, read_days
from repositories.search.records import SearchPeriod

DAY_NUMBER = r"\d\d?(?:st|nd|rd|th)?"
UP_TO = r" (?:to|and|until|till|through|[-–]) "
SUM_UP = r"summari[sz]e|summary of|recap(?: of)?|sum up"
FROM = rf"(?:from|between|on|{SUM_UP})(?: the)?"
# Short forms, and the longer ones that are understood: "from 1-15 March" becomes "from 1 March to 15 March".
SPELLED_OUT = {
    rf"(?<![\w/.-])({DAY_NUMBER})[-–]({DAY_NUMBER})(?![\w/.-]*\d)": r"\1 to \2",
    rf"\b({MONTH}) ({DAY_NUMBER}{UP_TO})({DAY_NUMBER})\b(?! (?:of )?(?:{MONTH}))": r"\1 \2\1 \3",
    rf"\b({FROM} {DAY_NUMBER})({UP_TO}(?:the )?{DAY_NUMBER} (?:of )?({MONTH}))\b": r"\1 \3\2",
    rf"\b({SUM_UP}) the (week|month)\b(?! (?:of|before|after))": r"\1 the past \2",
    rf"\b({SUM_UP}) (the weekend|{FULL_WEEKDAY})\b(?! and )": r"\1 on \2",
    r"\b(?:lately|recently)\b": "in the last few days",
    r"\bovernight\b": "last night",
}
MOST_LINKS, WORDS_OF_AN_END = 4, 4
LAST_NIGHT = re.compile(r"(?<!since )\blast night\b")
NIGHT = 12 * HOUR
UP_TO_NOW = re.compile(
    r"\b(?:the )?((?:last|past) (?:\w+ )?(?:hours?|minutes))\b|\bsince (\d\d?(?::\d\d)? ?[ap]m|noon)\b"
)
ONLY_A_BOUND = re.compile(r"\b(?:before|after|until|till|prior to|except|apart from)(?: the)? $")


def spelled_out(folded: str) -> str:
    for short, longer in SPELLED_OUT.items():
        folded = re.sub(short, longer, folded)
    return folded


def find_asked_period(text: str, now: int, zone: tzinfo) -> PeriodMention | None:
    """The one period that a spelled-out text names. None if it names several, or asks what came before or after."""
    readings = (read(text, now, zone) for read in (_from_one_to_another, _last_night, find_period, _up_to_now))
    if not (found := next(filter(None, readings), None)) or ONLY_A_BOUND.search(text, 0, found.start):
        return None
    return None if find_period(f"{text[: found.start]} {text[found.end :]}", now, zone) else found


def _from_one_to_another(text: str, now: int, zone: tzinfo) -> PeriodMention | None:
    today = to_datetime(now, zone).date()
    for link in itertools.islice(re.finditer(UP_TO, text), MOST_LINKS):
        starts = [word.start() for word in WORD.finditer(text, 0, link.start())][-WORDS_OF_AN_END:]
        ends = [word.end() for word in WORD.finditer(text, link.end())][:WORDS_OF_AN_END]
        for start, end in itertools.product(starts, reversed(ends)):
            opening = text[start : link.start()]
            if not (first := read_days(opening, today)) or not (last := read_days(text[link.end() : end], today)):
                continue
            if link[0] == " and " and not text.endswith("between ", 0, start):
                first, last = sorted((first, last))
                if first[1] != last[0]:  # nothing is asked about the days between them
                    break
            elif first > last:  # the year or the week is named only once, at the end
                first = read_days(opening, last[0]) or first
            return PeriodMention(period_of_days((first[0], last[1]), zone), start, end) if first <= last else None
    return None


def _last_night(text: str, now: int, zone: tzinfo) -> PeriodMention | None:
    if not (night := LAST_NIGHT.search(text)) or not (since := parse_past_time(night[0], now, zone)):
        return None
    return PeriodMention(SearchPeriod(since, since + NIGHT), *night.span())


def _up_to_now(text: str, now: int, zone: tzinfo) -> PeriodMention | None:
    if not (recent := UP_TO_NOW.search(text)):
        return None
    since = parse_past_time(recent[2] or f"the {recent[1]}", now, zone)
    return PeriodMention(SearchPeriod(since, now), *recent.span()) if since else None
