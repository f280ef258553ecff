"""Cuts a phrase into its parts, such as a date, a time of day or a duration."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from bot.core.timeparse.english import DAY_PART, MONTH, TH, UNIT, UNITS, WEEKDAY, WEEKDAYS, AmbiguousTime, plain_english
from bot.core.timeparse.japanese import in_english
from bot.core.timeparse.zones import ZONE, match_place
from locales import Refusal

Parts = Mapping[str, list[re.Match[str]]]  # by kind
LONGEST_PHRASE = 100
MAY_RECUR = ("weekday", "duration", "span", "every")  # a phrase has at most one part of any other kind
DAYS = {"date", "slashed_date", "month_day", "day", "weekday", "period", "month", "year"}
TIMES_OF_DAY = {"clock", "midnight", "day_part"}

AMOUNT = rf"(?P<amount>\d{{1,6}}(?:\.(?:\d|25|50|75))?) ?(?P<unit>{UNIT})"
YEAR = r"(?:[ /-](?P<year>\d{4})\b(?! ?h))?"
FILLER = r"(?:at|on|the|of|and|me|please|since)\b|[@&/]"
# The first that fits is taken.
_PATTERNS = (
    ("date", r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?:t(?=\d)|\b)"),
    ("date", rf"(?P<year>\d{{4}})[ -](?P<month>{MONTH})[ -](?P<day>\d\d?){TH}?\b"),
    ("date", rf"(?<!\bat )(?P<day>\d\d?){TH}?[ /-]?(?:of )?(?P<month>{MONTH}){YEAR}"),
    ("date", rf"(?P<month>{MONTH})[ /-]?(?:the )?(?P<day>\d\d?){TH}?\b(?!:| [ap]m\b){YEAR}"),
    (
        "slashed_date",
        r"(?P<a>\d\d?)(?:/|[-.](?=\d+[-.]\d))(?P<b>\d\d?)(?:(?:[-/.]| (?=20\d\d))(?P<year>\d{4}|\d\d))?\b",
    ),
    ("nth_weekday", rf"(?:(?P<place>[1-4]){TH}|last) (?P<name>{WEEKDAY})\b(?=.* month)"),
    ("nth_weekday", rf"(?<=month on the )(?:(?P<place>[1-4]){TH}|last) (?P<name>{WEEKDAY})\b"),
    ("month_day", rf"(?:(?P<day>\d\d?){TH}(?: day)?|last day)\b(?! {WEEKDAY})"),
    ("count", r"(?:for )?(?:(?P<count>\d{1,4}) ?(?:times|x)|x(?P<after_x>\d{1,4}))\b(?! every| a\b| per)"),
    ("span", rf"for {AMOUNT}"),
    (
        "duration",
        rf"(?<!\bat )(?:(?P<back>(?:in the )?(?:last|past) )|(?P<ahead>(?:in|after) ))?{AMOUNT}"
        r"(?:(?P<later> from now| later|(?<=s)['’]? time|['’]s time)|(?P<ago> ago))?",
    ),
    (
        "clock",
        r"(?:(?<=\bat )|(?<=@)|(?<=@ )|(?=\d\d?(?::\d| ?[ap]m\b| in the| tonight| at night| this [mae])))"
        r"(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?)?"
        r"(?: ?(?P<half>[ap])m|(?P<offset>z|[+-]\d\d:\d\d))?\b",
    ),
    ("midnight", r"midnight\b"),
    ("day", r"(?:today|tomorrow|yesterday|day after tomorrow|day before yesterday)\b"),
    ("period", r"(?P<which>next|this|last) (?P<unit>weekend|week|month|year)\b"),
    (
        "weekday",
        rf"(?:(?P<next>next) |(?P<last>last) |(?:this )?coming |this )?(?P<name>{WEEKDAY})(?P<plural>s)?"
        rf"(?: ?(?:-|–|to|through|thru) ?(?P<until>{WEEKDAY})s?)?\b",
    ),
    ("day_part", rf"(?:in the |(?P<today>this |to(?=night))|(?P<last>last ))?(?P<name>{DAY_PART})\b"),
    ("month", rf"(?:(?:in|during|last|this|early|late|mid)[ -])?(?P<month>{MONTH})(?: (?:of )?(?P<year>\d{{4}})\b)?"),
    ("year", r"(?:in |during |(?<=of )|(?<=since )|^)(?P<year>(?:19|20)\d\d)\b"),
    ("every", r"every\b"),
    ("random", r"(?:randomly|random|(?:about|roughly)(?= every))\b"),
    ("start", r"(?:(?:starting|beginning)(?: from)?|from|as of)(?= )"),
    ("end", r"(?:until|till?|through|thru|ending|up to)(?: and including)?(?= )"),
    ("zone", ZONE),
    ("filler", FILLER),
)
PATTERNS = tuple((kind, re.compile(pattern)) for kind, pattern in _PATTERNS)


@dataclass(frozen=True)
class TimePhrase:
    """A scanned time phrase: its parts by kind, with those of its "starting" and "until" clauses apart."""

    parts: Parts
    start: Parts | None = None  # those after "starting"
    end: Parts | None = None  # those after "until"

    @property
    def repeats(self) -> bool:
        return bool(self.parts.keys() & {"every", "random"}) or has(self.parts, "weekday", "plural")


def scan(phrase: str) -> TimePhrase:
    """Cut a phrase into its parts. Raises `Refusal` at the first word that is no part of a time."""
    if len(phrase) > LONGEST_PHRASE:
        raise Refusal("reminders.when.too_long", longest=LONGEST_PHRASE)
    main: dict[str, list[re.Match[str]]] = {}
    clauses: dict[str, dict[str, list[re.Match[str]]]] = {}
    current = main
    for kind, match in _tokens(_normalise(phrase)):
        if kind in ("start", "end") and kind not in clauses:
            current = clauses[kind] = {}
            continue
        if kind != "filler":
            is_of_clause = kind in DAYS | TIMES_OF_DAY and not match.groupdict().get("plural")
            current = current if is_of_clause else main
            current.setdefault(kind, []).append(match)
        elif match[0] in ("and", "&"):
            current = main
    return TimePhrase(main, clauses.get("start"), clauses.get("end"))


def require_single(parts: Parts) -> None:
    if parts.keys() & {"start", "end"} or any(len(parts[kind]) > 1 for kind in parts.keys() - MAY_RECUR):
        raise Refusal("reminders.when.conflict")


def joined(first: Parts, second: Parts) -> Parts:
    return {kind: [*first.get(kind, ()), *second.get(kind, ())] for kind in {*first, *second}}


def has(parts: Parts, kind: str, *groups: str) -> bool:
    """Whether a part of that kind has matched one of those groups."""
    return any(match[group] for match in parts.get(kind, ()) for group in groups)


def weekdays_in(parts: Parts) -> list[int]:
    days: set[int] = set()
    for match in parts.get("weekday", ()):
        first, last = (WEEKDAYS.index(name[:3]) for name in (match["name"], match["until"] or match["name"]))
        days.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    return sorted(days)


def amounts_in(parts: Parts, kind: str = "duration") -> dict[str, float]:
    """The amounts of time, by unit. "Every day, daily" is one day."""
    amounts: dict[str, float] = {}
    for match in parts.get(kind, ()):
        unit = next(name for name, pattern in UNITS.items() if re.fullmatch(pattern, match["unit"]))
        if unit in amounts and ("every" not in parts or amounts[unit] != float(match["amount"])):
            raise Refusal("reminders.when.conflict")
        amounts[unit] = float(match["amount"])
    return amounts


def _tokens(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    at = 0
    while at < len(text):
        kind, match = _token_at(text, at)
        yield kind, match
        at = match.end() + text.startswith(" ", match.end())


def _token_at(text: str, at: int) -> tuple[str, re.Match[str]]:
    for kind, pattern in PATTERNS:
        if match := pattern.match(text, at):
            return kind, match
    if match := match_place(text, at):
        return "zone", match
    if text.endswith("every ", 0, at) and (nth := re.match(rf"\d+{TH} {WEEKDAY}", text[at:])):
        raise AmbiguousTime("reminders.when.which_weeks", weekday=nth[0].split()[1].title())
    if often := re.match(r"(?:twice|thrice|\d+ times)(?: a| per| every 1) \w+", text[at:]):
        raise AmbiguousTime("reminders.when.how_often", words=often[0].replace("every 1", "a"))
    raise Refusal("reminders.when.unknown_word", word=text[at:].split()[0])


def _normalise(phrase: str) -> str:
    text = in_english(unicodedata.normalize("NFKC", phrase.replace("½", " 1/2")).casefold())
    return plain_english(" ".join(text.replace(",", " ").split()).rstrip("!?:; "))
