"""Parses the date and time that begin each entry, which a phone writes in the manner of its own region."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

# Direction marks and byte order marks, which phones scatter through a line.
MARKS = re.compile("[\u200e\u200f\u061c\u202a-\u202e\u2066-\u2069\ufeff]")
WORDS = r"[^\d\[\]]{0,24}?"
ERAS = {"R": 2018, "Reiwa": 2018, "令和": 2018, "H": 1988, "Heisei": 1988, "平成": 1988}  # the year before each began
ERA = f"(?:{'|'.join(sorted(ERAS, key=len, reverse=True))})"
NUMBER = rf"(?:\d{{1,4}}|{ERA} ?(?:\d\d?|元))"
DATE = rf"(?P<a>{NUMBER})(?P<separator>[-/.년年]) ?(?P<b>\d{{1,2}})[-/.월月] ?(?P<c>\d\d? {ERA}\b|{NUMBER})(?!\d)"
TIME = r"(?P<hour>\d{1,2})(?:[:.]| h )(?P<minute>\d\d)(?:(?:[:.]| min )(?P<second>\d\d))?(?!\d)"
OPENING_DATE = re.compile(rf"\[?{DATE}.")
# A file that was saved in a code page has a question mark for each direction mark and narrow space.
PUNCTUATION = re.compile(r"[\s.,،?]+")
EARLY_DIGIT = re.compile(r"\D{0,10}\d")
LONGEST_PREAMBLE = 20  # lines
SENDER = re.compile(r"(.{1,100}?): |([^:]{1,100}):(?![/\d])")

# Words around a time. Each part of the day is given the hour at which its twelve hours begin.
PERIODS = {
    word: start
    for start, words in {
        0: "am vorm morgens vormittags fm ap de dop öö πμ ص صباحًا صبح قظ قبلازظهر 上午 凌晨 清晨 早上 午前 오전 새벽 "
        "sa pg pagi पूर्वाह्न सुबह पू damanhã damadrugada delamañana delamadrugada дп утра ก่อนเที่ยง לפנה״צ",
        12: "pm nachm nachmittags abends em ip du odp ös μμ م مساءً عصر بظ بعدازظهر 下午 傍晚 晚上 午後 오후 저녁 "
        "ch ptg sore अपराह्न शाम अ datarde delatarde пп вечера หลังเที่ยง אחה״צ",
        6: "mittags 中午 siang दोपहर meio-dia delmediodía дня",
        18: "nachts 밤 午夜 malam रात danoite delanoche meia-noite ночи",
    }.items()
    for word in words.split()
}
FILLERS = frozenset("at um à às a las la alle om kl klo uhr h s г ч р ж น 일 日 be ad ce ah พศ -".split())  # noqa: SIM905
PERIOD = "|".join(r"[.\s?]*".join(map(re.escape, word)) for word in PERIODS)

# What comes before a stamp, the words that may end it, and what sets it off from the sender.
BRACKETS = (r"\?*\[", WORDS, r"\](?:\s-\s|\s?)")
DASH = ("", WORDS, r"\s[-\u2013](?:\s|$)")
COLON = ("", WORDS, r":\s")
PERIOD_AND_SPACE = ("", rf"[\s?]?(?i:{PERIOD})\.?", r"\s+")
SPACE = ("", "", r"\s+")


class TimestampPattern(NamedTuple):
    """A regular expression for one way to order a date and a time, and to set them off from the sender."""

    pattern: re.Pattern[str]
    is_bracketed: bool
    is_distinct: bool  # no other form can be mistaken for it


PATTERNS = tuple(
    TimestampPattern(
        re.compile(rf"{opening}(?P<before>{before}){first}(?P<between>{WORDS}){second}(?P<after>{after}){closing}"),
        is_bracketed=bool(opening),
        is_distinct=(opening, after, closing) in (BRACKETS, DASH),
    )
    for opening, after, closing in (BRACKETS, DASH, COLON, PERIOD_AND_SPACE, SPACE)
    for before, first, second in (("", DATE, TIME), (r"[^\W\d]{0,4}\s?", TIME, DATE))
)


class AmbiguousDateNumbers(NamedTuple):
    """The three numbers of a date as written. Which is the day, the month and the year depends on the whole file."""

    a: str
    b: str
    c: str


class TimestampStyle(NamedTuple):
    """The punctuation and precision that all timestamps of one export share, as a phone writes them all at once."""

    separator: str
    has_comma: bool
    has_long_year: bool
    has_seconds: bool
    has_period: bool


class TranscriptTimestamp(NamedTuple):
    """The date and time that begin an entry, with the rest of its line."""

    style: TimestampStyle
    date: AmbiguousDateNumbers
    hour: int
    minute: int
    second: int
    unknown_word: str  # it might mean "in the afternoon", so the hour cannot be trusted
    rest: str


class TimestampFormat(NamedTuple):
    """The pattern and the style in which one export writes its timestamps."""

    form: TimestampPattern
    style: TimestampStyle

    def read(self, line: str) -> TranscriptTimestamp | None:
        """Parse a line's timestamp, or return None if it is dated in another way, and so is part of a message."""
        timestamp = read_timestamp(line, self.form)
        return timestamp if timestamp and timestamp.style == self.style else None


def find_timestamp_format(lines: Sequence[str]) -> TimestampFormat | None:
    """Find the format of the first dated line. If several fit, take the one that finds the most senders in `lines`."""

    def fit(timestamp_format: TimestampFormat) -> tuple[bool, int]:
        timestamps = list(filter(None, map(timestamp_format.read, lines)))
        is_certain = timestamp_format.form.is_distinct and not timestamps[0].unknown_word
        return is_certain, sum(bool(SENDER.match(each.rest)) for each in timestamps)

    for line in lines[:LONGEST_PREAMBLE]:
        formats = [
            TimestampFormat(form, timestamp.style) for form in PATTERNS if (timestamp := read_timestamp(line, form))
        ]
        if formats := [each for each in formats if each.form.is_distinct or fit(each)[1]]:
            return max(formats, key=fit)
    return None


def is_dated(line: str) -> bool:
    """Whether the line begins like an entry of any export."""
    return bool(EARLY_DIGIT.match(line)) and any(form.pattern.match(line) for form in PATTERNS)


def opening_date(line: str, date: AmbiguousDateNumbers) -> str:
    """The line up to just after this date, if it opens with it, and else nothing."""
    match = OPENING_DATE.match(line)
    return match[0] if match and match.group("a", "b", "c") == date else ""


def without_marks(text: str) -> str:
    return text if text.isascii() else MARKS.sub("", text)


def read_timestamp(line: str, form: TimestampPattern) -> TranscriptTimestamp | None:
    """Parse the timestamp that begins a line, whose direction marks must have been removed."""
    if not (match := form.pattern.match(line)):
        return None
    before, between, after, separator, second = match.group("before", "between", "after", "separator", "second")
    date, hour, words = (
        AmbiguousDateNumbers(*match.group("a", "b", "c")),
        int(match["hour"]),
        _words(f"{before} {between} {after}"),
    )
    if words in PERIODS and hour <= 12:
        hour = ((hour - PERIODS[words]) % 12 + PERIODS[words]) % 24
    has_long_year = (len(date.a) == 4 and date.a.isdigit()) or (len(date.c) == 4 and date.c.isdigit())
    return TranscriptTimestamp(
        TimestampStyle(separator, "," in between, has_long_year, bool(second), bool(words)),
        date,
        hour,
        int(match["minute"]),
        int(second or 0),
        "" if words in PERIODS else words,
        line[match.end() :],
    )


@functools.lru_cache(maxsize=64)
def _words(text: str) -> str:
    """Normalise the words around a time, so that `p. m.` and `PM` are the same."""
    if not (words := [word for word in PUNCTUATION.split(text.casefold()) if word]):
        return ""
    for kept in (words, [word for word in words if word not in FILLERS], words[1:] if words[0] in FILLERS else words):
        if (joined := "".join(kept)) in PERIODS or not joined:
            return joined
    return " ".join(words)
