"""Finds the past days that a text names by a holiday, by a season, or in a language that the scanner does not read."""

import re
from collections.abc import Callable, Iterator
from datetime import date, timedelta, tzinfo

from bot.core.timeparse.days import SATURDAY, shifted, start_of
from repositories.search.terms import fold

Days = tuple[date, date]  # the first, and the one after the last
Mention = tuple[Days, tuple[int, int]]  # with where it stands in the text
THURSDAY = 3
# Without these words, "at Christmas" and "this summer" are as likely to be a plan that is being made now.
ASKS_WHAT_HAPPENED = re.compile(
    r"\b(?:happened|went on|summar\w+|recap|sum up|rundown|highlights|tl;?dr|catch (?:me|us) up)\b"
)
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # their first months, in the north
SOUTHERN = frozenset("AO AR AU BO BR BW CL FJ LS MG MU MW MZ NA NZ PE PY SZ UY ZA ZM ZW".split())  # noqa: SIM905


def _around(day: date, before: int, after: int) -> Days:
    return day - timedelta(before), day + timedelta(after + 1)


def _easter(year: int) -> Days:
    from dateutil.easter import easter

    return _around(easter(year), 2, 1)


def _thanksgiving(year: int) -> Days:
    earliest = date(year, 11, 22)
    return _around(earliest + timedelta((THURSDAY - earliest.weekday()) % 7), 1, 3)


# Each has the days around it on which people talk of it. The first that fits is taken.
HOLIDAYS: dict[str, Callable[[int], Days]] = {
    r"christmas eve": lambda year: _around(date(year, 12, 24), 0, 0),
    r"christmas day": lambda year: _around(date(year, 12, 25), 0, 0),
    r"christmas|xmas": lambda year: _around(date(year, 12, 25), 3, 2),
    r"new year['’]?s eve|nye": lambda year: _around(date(year, 12, 31), 0, 1),
    r"new year(?:['’]?s(?: day)?)?": lambda year: _around(date(year, 1, 1), 2, 1),
    r"easter": _easter,
    r"halloween": lambda year: _around(date(year, 10, 31), 1, 1),
    r"thanksgiving": _thanksgiving,
}
YEARLY_NAMES = "|".join([*HOLIDAYS, *SEASONS])
YEARLY = re.compile(
    rf"\b(?:(?P<word>last year['’]s|last|this past|this|at|on|over|during|in|since) (?:the )?)?"
    rf"(?P<name>{YEARLY_NAMES})\b"
    r"(?: (?:of |in )?(?:(?P<year>(?:19|20)\d\d)|(?P<which>last|this) year)\b)?"
)
THE_WEEKEND = re.compile(r"\b(?:(?:at|on|over|during) the|this(?: past)?) weekend\b")
LAST_FEW = re.compile(r"\b(?:the )?(?:last|past) few (days|weeks|months)\b")
FEW = 4
# Spanish, Portuguese, German, Russian and Hindi. Babel lacks the inflected forms, which are those that people write.
IN_OTHER_LANGUAGES = {
    ("days", -2): "anteayer|antier|anteontem|vorgestern|позавчера",
    ("days", -1): "ayer|ontem|gestern|вчера|कल(?=.* (?:हुआ|हुई|था|थी|थे))",  # by itself that is also "tomorrow"
    ("weeks", -1): "(?:la |n?a |da )?semana pass?ada|(?:letzte|vergangene|vorige)[nr]? woche"
    "|(?:на |за )?прошл(?:ой|ую|ая) недел[еюия]|पिछले (?:हफ़्ते|हफ्ते|सप्ताह)",
    ("months", -1): "(?:el |del |n?o |do )?mes pass?ado|(?:letzte|vergangene|vorige)[nmr] monats?"
    "|(?:в |за )?прошл(?:ом|ый|ого) месяц[еа]?|पिछले (?:महीने|माह)",
    ("years", -1): "(?:el |del |n?o |do )?ano pass?ado|(?:letzte|vergangene|vorige)[ns] jahr(?:es)?"
    "|(?:в |за )?прошл(?:ом|ый|ого) год[уа]?|पिछले (?:साल|वर्ष)",
}
FOREIGN = re.compile(rf"(?<!\w)(?:{'|'.join(f'({fold(each)})' for each in IN_OTHER_LANGUAGES.values())})(?![\wऀ-ॣ])")


def named_periods(folded: str, today: date, zone: tzinfo) -> Iterator[Mention]:
    for match in YEARLY.finditer(folded):
        if (days := _yearly(match, today, zone)) and days[0] <= today:
            yield days, match.span()
    if foreign := FOREIGN.search(folded):
        unit, back = list(IN_OTHER_LANGUAGES)[(foreign.lastindex or 1) - 1]
        first = shifted(start_of(unit, today), {unit: back})
        yield (first, shifted(first, {unit: 1})), foreign.span()
    if few := LAST_FEW.search(folded):
        yield (shifted(today, {few[1]: -FEW}), today + timedelta(1)), few.span()
    if (weekend := THE_WEEKEND.search(folded)) and ASKS_WHAT_HAPPENED.search(folded):
        yield _around(today - timedelta((today.weekday() - SATURDAY) % 7), 0, 1), weekend.span()


def _yearly(match: re.Match[str], today: date, zone: tzinfo) -> Days | None:
    name, word = match["name"], match["word"]
    if match["year"]:
        return _in_year(name, int(match["year"]), zone)
    if match["which"] == "last" or (word or "").startswith("last year"):
        return _in_year(name, today.year - 1, zone)
    is_last = word in ("last", "this past")
    if not is_last and not (ASKS_WHAT_HAPPENED.search(match.string) and (word or name not in SEASONS)):
        return None
    recent = [_in_year(name, today.year + years, zone) for years in (1, 0, -1, -2)]
    latest = next(days for days in recent if days[is_last] <= today)  # the last one is over; any other has begun
    is_of_this_year = (latest[1] - timedelta(1)).year >= today.year or today - latest[1] < timedelta(weeks=8)
    return latest if is_of_this_year or "this" not in (word, match["which"]) else None


def _in_year(name: str, year: int, zone: tzinfo) -> Days:
    if name not in SEASONS:
        return next(days for pattern, days in HOLIDAYS.items() if re.fullmatch(pattern, name))(year)
    from babel.core import get_global

    is_southern = get_global("zone_territories").get(str(zone)) in SOUTHERN
    first = date(year, (SEASONS[name] + 6 * is_southern - 1) % 12 + 1, 1)
    return first, shifted(first, {"months": 3})
