"""Cuts an English phrase into its parts, such as a date, a time of day or a duration."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping

from bot.chat.when.japanese import in_english
from locales import Refusal

Parts = Mapping[str, list[re.Match[str]]]  # by kind
LONGEST_PHRASE = 100
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
PLACES = {"first": 1, "1st": 1, "second": 2, "2nd": 2, "third": 3, "3rd": 3, "fourth": 4, "4th": 4, "last": -1}
UNITS = {
    "seconds": r"seconds?|secs?|s",
    "minutes": r"minutes?|mins?|m",
    "hours": r"hours?|hrs?|h",
    "days": r"days?|d",
    "weeks": r"weeks?|wks?|w",
    "months": r"months?|mos?",
    "years": r"years?|yrs?|y",
}
ONES = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
TEENS = ("ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen")
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
NUMBERS = {word: n for n, word in enumerate(ONES + TEENS, 1)} | {word: n * 10 for n, word in enumerate(TENS, 2)}
NUMBER = rf"\b(?:(?:{'|'.join(TENS)})[ -](?:{'|'.join(ONES)})|{'|'.join(NUMBERS)})\b"

UNIT = rf"(?:{'|'.join(UNITS.values())})(?![a-z])"
WEEKDAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)"
MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
ORDINAL = r"(?:st|nd|rd|th)"
YEAR = r"(?: (?P<year>\d{4})\b)?"
# Other ways to say what the patterns below know. They apply in this order.
REWRITES = {
    r"\b(?:tmrw?|tmw|tomm?orr?ow)\b": "tomorrow",
    r"\btonite\b": "tonight",
    r"(?<![a-z])([ap])\.m\b\.?": r"\1m",
    r"(?<=\d)([ap])\b": r"\1m",
    r"\beach\b": "every",
    r"\b(?:daily|everyday|once a day)\b": "every day",
    r"\bnightly\b": "every night",
    r"\b(hour|week|fortnight|month|year)ly\b": r"every \1",
    r"\bannually\b": "every year",
    r"\bonce an? (hour|week|month|year)\b": r"every \1",
    r"\b(?:a )?fortnight\b": "2 weeks",
    r"\b(?:a )?couple(?: of)?\b": "2",
    r"\b(?:a )?quarter of an hour\b": "15 minutes",
    r"\b(?:a )?half(?: an)?[ -]hour\b": "30 minutes",
    rf"\ban? (?={UNIT})": "1 ",
    rf"(\d+) ({UNIT}) and a half\b": r"\1.5 \2",
    r"(\d+) and a half\b": r"\1.5",
    r"(\d)h(\d\d)\b": r"\1h \2m",
    rf"\bevery other (?={UNIT})": "every 2 ",
    rf"\bevery other (?={WEEKDAY})": "every 2 weeks ",
    r"\b(?:week|work|business) ?day(s?)\b": r"monday\1 to friday",
    r"\b(?:every weekend|weekends)\b": "every saturday sunday",
    r"\bweekend\b": "saturday",
    r"\bof the month\b": "of every month",
    rf"\bevery (?={UNIT})(?!second {WEEKDAY})": "every 1 ",
    r"\bnext (month|year)\b": r"in 1 \1",
    r"\b(?:(?:12 )?noon|midday)\b": "12pm",
    r"\bhalf past (\d+)": r"\1:30",
    r"\b(?:a )?quarter past (\d+)": r"\1:15",
    r"(\d+) ?o['’]? ?clock\b": r"at \1",
}
# The first that fits is taken.
PATTERNS = (
    ("date", r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?:t(?=\d)|\b)"),
    ("date", rf"(?P<day>\d\d?){ORDINAL}? ?(?:of )?{MONTH}{YEAR}"),
    ("date", rf"{MONTH} ?(?:the )?(?P<day>\d\d?){ORDINAL}?\b(?!:|\.\d| [ap]m\b){YEAR}"),
    ("slashed_date", r"(?P<a>\d\d?)(?:/|[-.](?=\d+[-.]\d))(?P<b>\d\d?)(?:[-/.](?P<year>\d{4}|\d\d))?\b"),
    ("nth_weekday", rf"(?P<place>{'|'.join(PLACES)}) (?P<name>{WEEKDAY})\b(?=.* month)"),
    ("month_day", rf"(?:(?P<day>\d\d?){ORDINAL}(?: day)?|last day|(?P<first>first)(?: day)?)\b(?! {WEEKDAY})"),
    (
        "duration",
        rf"(?<!at )(?:(?:in|after) )?(?P<amount>\d{{1,6}}(?:\.\d+)?) ?(?P<unit>{UNIT})(?: from now| later|'? time)?",
    ),
    (
        "clock",
        r"(?:(?<=at )|(?<=@)|(?=\d\d?(?:[:.]\d| ?[ap]m\b| in the| tonight)))"
        r"(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?)?"
        r"(?: ?(?P<half>[ap])m|(?P<offset>z|[+-]\d\d:\d\d))?\b",
    ),
    ("midnight", r"midnight\b"),
    ("day", r"(?:today|tomorrow|day after tomorrow)\b"),
    ("past", r"(?:yesterday|last \w+|\d+ \w+ ago|ago)\b"),
    ("next_week", r"next week\b"),
    (
        "weekday",
        rf"(?:(?P<next>next) |(?:this )?coming |this )?(?P<name>{WEEKDAY})(?P<plural>s)?"
        rf"(?: ?(?:-|–|to|through|thru) ?(?P<until>{WEEKDAY})s?)?\b",
    ),
    ("day_part", r"(?:in the |(?P<today>this |to(?=night)))?(?P<name>morning|afternoon|evening|night)\b"),
    ("every", r"every\b"),
    ("random", r"(?:randomly|random|(?:about|roughly)(?= every))\b"),
    ("zone", r"(?:utc|gmt|[a-z]{4,}(?:/[a-z_-]+){1,2})(?![\w+-])"),
    ("filler", r"(?:at|on|the|of|and|me|please)\b|[@&/]"),
)
STILL_ABOUT_TIME = re.compile(
    r"\s+(?:(?:at |@ ?|around |about |by |in )?\d\S*|after|before|until|till|except|starting|half|quarter"
    r"|[ecmp][sd]?t|bst|ces?t|ist|jst|ae[sd]t|utc\S+|gmt\S+)(?!\S)",
    re.IGNORECASE,
)


def scan(phrase: str) -> Parts:
    """Raises `Refusal` at the first word that is no part of a time."""
    if len(phrase) > LONGEST_PHRASE:
        raise Refusal("reminders.when.too_long", longest=LONGEST_PHRASE)
    text, at = _normalise(phrase), 0
    parts = defaultdict[str, list[re.Match[str]]](list)
    while at < len(text):
        for kind, pattern in PATTERNS:
            if match := re.compile(pattern).match(text, at):
                parts[kind].append(match)
                at = match.end() + text.startswith(" ", match.end())
                break
        else:
            raise Refusal("reminders.when.unknown_word", word=text[at:].split()[0])
    parts.pop("filler", None)
    return dict(parts)


def split_off_time(line: str) -> tuple[str, str] | None:
    """The longest beginning of `line` that speaks only of time, and the rest."""
    found, known = None, 0
    for word in re.finditer(r"[^\sに]+に?", line[:LONGEST_PHRASE]):  # in Japanese, no space need follow a time
        try:
            parts = scan(line[: word.end()])
        except Refusal:
            continue
        # A filler at the end, as in "tomorrow the bins", belongs to the rest.
        if (size := sum(len(match[0]) for matches in parts.values() for match in matches)) > known:
            found, known = word.end(), size
    if found and (unread := STILL_ABOUT_TIME.match(line, found)):
        found = unread.end()  # so that it is refused, and not taken for the text
    return (line[:found], re.sub(r"^\s*to\s+", "", line[found:]).strip()) if found else None


def weekday_of(name: str) -> int:
    return WEEKDAYS.index(name[:3])


def weekdays_in(parts: Parts) -> list[int]:
    days: set[int] = set()
    for match in parts.get("weekday", ()):
        first, last = weekday_of(match["name"]), weekday_of(match["until"] or match["name"])
        days.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    return sorted(days)


def amounts_in(parts: Parts) -> dict[str, float]:
    """By unit."""
    amounts = defaultdict[str, float](float)
    for match in parts.get("duration", ()):
        unit = next(name for name, pattern in UNITS.items() if re.fullmatch(pattern, match["unit"]))
        amounts[unit] += float(match["amount"])
    return dict(amounts)


def _normalise(phrase: str) -> str:
    text = in_english(unicodedata.normalize("NFKC", phrase).casefold())
    text = " ".join(text.replace(",", " ").split()).rstrip(".!?: ")
    text = re.sub(NUMBER, lambda match: str(sum(NUMBERS[word] for word in re.split("[ -]", match[0]))), text)
    for pattern, replacement in REWRITES.items():
        text = re.sub(pattern, replacement, text)
    return text
