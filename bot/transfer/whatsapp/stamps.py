"""The date and time that begin each entry, which a phone writes in the manner of its own region."""

import functools
import re
from typing import NamedTuple

# Direction marks and byte order marks, which phones scatter through a line.
MARKS = re.compile("[\u200e\u200f\u061c\u202a-\u202e\u2066-\u2069\ufeff]")
WORDS = r"[^\d\[\]]{0,24}?"
DATE = r"(?P<a>\d{1,4})(?P<separator>[-/.년年]) ?(?P<b>\d{1,2})[-/.월月] ?(?P<c>\d{1,4})(?!\d)"
TIME = r"(?P<hour>\d{1,2})(?:[:.]| h )(?P<minute>\d\d)(?:(?:[:.]| min )(?P<second>\d\d))?(?!\d)"
FORMS = tuple(
    re.compile(
        rf"(?P<bracket>\[)?{opening}{first}(?P<between>{WORDS}){second}(?P<after>{WORDS})"
        r"(?(bracket)\](?:\s-\s|\s?)|(?:\s[-\u2013](?:\s|$)|:\s))"
    )
    for opening, first, second in (("(?P<before>)", DATE, TIME), (r"(?P<before>[^\W\d]{0,4}\s?)", TIME, DATE))
)
OPENING_DATE = re.compile(rf"\[?{DATE}.")
PUNCTUATION = re.compile(r"[\s.,،]+")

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


class Date(NamedTuple):
    """As written: which is the day, the month and the year depends on the whole file."""

    a: str
    b: str
    c: str


class Stamp(NamedTuple):
    style: tuple[bool, str]  # what all entries of one file have in common
    date: Date
    hour: int
    minute: int
    second: int
    unknown_word: str  # it might mean "in the afternoon", so the hour cannot be trusted
    rest: str

    def is_like(self, first: "Stamp") -> bool:
        """Otherwise its line was pasted into a message."""
        return self.style == first.style and not self.unknown_word


def opening_date(line: str, date: Date) -> str:
    """The line up to just after this date, if it opens with it, and else nothing."""
    match = OPENING_DATE.match(line)
    return match[0] if match and match.group("a", "b", "c") == date else ""


def without_marks(text: str) -> str:
    return text if text.isascii() else MARKS.sub("", text)


def read_stamp(line: str) -> Stamp | None:
    """Of a line without marks."""
    if not (match := FORMS[0].match(line) or FORMS[1].match(line)):
        return None
    hour, words = int(match["hour"]), _words(" ".join(match.group("before", "between", "after")))
    if words in PERIODS and hour <= 12:
        hour = ((hour - PERIODS[words]) % 12 + PERIODS[words]) % 24
    return Stamp(
        (bool(match["bracket"]), match["separator"]),
        Date(*match.group("a", "b", "c")),
        hour,
        int(match["minute"]),
        int(match["second"] or 0),
        "" if words in PERIODS else words,
        line[match.end() :],
    )


@functools.lru_cache(maxsize=64)
def _words(text: str) -> str:
    """Run together, as `p. m.` and `PM` are one word."""
    if not (words := [word for word in PUNCTUATION.split(text.casefold()) if word]):
        return ""
    for kept in (words, [word for word in words if word not in FILLERS], words[1:] if words[0] in FILLERS else words):
        if (joined := "".join(kept)) in PERIODS or not joined:
            return joined
    return " ".join(words)
