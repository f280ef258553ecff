"""Reads time zones as people name them: "Europe/Lisbon", "Tokyo time", "pacific", "EST", "UTC+2"."""

import functools
import re
import zoneinfo
from collections.abc import Mapping
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from bot.core.timeparse.english import AmbiguousTime
from locales import Refusal

# Names that mean a place's clock all year.
REGIONS = {
    "UTC": "utc|gmt|zulu",
    "America/Los_Angeles": "pacific|pt",
    "America/Denver": "mountain|mt",
    "America/Chicago": "central|ct",
    "America/New_York": "eastern|et",
}
# Abbreviations that are right only while the place keeps that offset, in hours.
SEASONAL = {
    "America/Los_Angeles": {"pst": -8, "pdt": -7},
    "America/Denver": {"mst": -7, "mdt": -6},
    "America/Chicago": {"cdt": -5},
    "America/New_York": {"est": -5, "edt": -4},
    "America/Anchorage": {"akst": -9, "akdt": -8},
    "Pacific/Honolulu": {"hst": -10},
    "Pacific/Auckland": {"nzst": 12, "nzdt": 13},
    "Australia/Sydney": {"aest": 10, "aedt": 11},
    "Australia/Perth": {"awst": 8},
    "Asia/Tokyo": {"jst": 9},
    "Asia/Seoul": {"kst": 9},
    "Asia/Hong_Kong": {"hkt": 8},
    "Asia/Singapore": {"sgt": 8},
    "Europe/Moscow": {"msk": 3},
}
# Abbreviations shared by places whose clocks differ for all or part of the year, with the place to suggest.
SHARED = {
    "Europe/Paris": "cet|cest|mez|mesz",
    "Europe/Athens": "eet|eest",
    "Europe/London": "bst",
    "America/Chicago": "cst",
    "America/Halifax": "ast|adt",
    "America/Sao_Paulo": "brt",
    "Asia/Kolkata": "ist",
    "Asia/Dubai": "gst",
    "Australia/Adelaide": "acst|acdt",
}
# Places that have no zone named after them.
OTHER_PLACES = {
    "Europe/London": "uk|british|england",
    "Europe/Dublin": "ireland|irish",
    "Europe/Berlin": "germany|german|central european",
    "Europe/Paris": "france|french",
    "Europe/Athens": "eastern european",
    "Asia/Tokyo": "japan|japanese",
    "Asia/Seoul": "korea|korean",
    "Asia/Shanghai": "china|beijing",
    "Asia/Kolkata": "india|indian|delhi|mumbai",
    "America/Los_Angeles": "california|la|seattle|san francisco|west coast",
    "America/New_York": "ny|nyc|boston|east coast",
    "America/Anchorage": "alaska",
    "Pacific/Honolulu": "hawaii|honolulu",
    "Pacific/Auckland": "nz|new zealand|auckland",
}
CONTINENTS = ("Africa", "America", "Asia", "Australia", "Europe")  # the islands have names such as Wake and Easter
ABBREVIATION = "|".join([*(name for names in SEASONAL.values() for name in names), *SHARED.values()])
OFFSET = r"(?:utc|gmt) ?(?P<sign>[+−-]) ?(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?"
FULL_NAME = r"(?:africa|america|antarctica|asia|atlantic|australia|europe|indian|pacific|us|canada)(?:/[a-z_-]+){1,2}"
ZONE = (
    rf"(?:us )?(?P<name>{OFFSET}|{FULL_NAME}|{ABBREVIATION}|{'|'.join(REGIONS.values())})(?![\w+/-]| european)"
    r"(?:(?: (?P<season>standard|daylight))? time(?: ?zone)?\b)?"
)
PLACE = r"(?:in )?(?P<name>{words})(?: time(?: ?zone)?)?(?!\S)"


def match_place(text: str, at: int) -> re.Match[str] | None:
    """A city or country at that position, as in "new york time"."""
    for words in (r"[a-z]+ [a-z]+ [a-z]+", r"[a-z]+ [a-z]+", r"[a-z]+"):
        match = re.compile(PLACE.format(words=words)).match(text, at)
        if match and match["name"] in _places():
            return match
    return None


def read_zone(part: re.Match[str]) -> tzinfo:
    """The zone that a scanned part names. Raises `Refusal`."""
    name = part["name"]
    if offset := re.fullmatch(OFFSET, name):
        ahead = timedelta(hours=int(offset["hours"]), minutes=int(offset["minutes"] or 0))
        return timezone(ahead if offset["sign"] == "+" else -ahead)
    if likely := _key_for(name, SHARED):
        raise AmbiguousTime("reminders.when.which_zone", name=name.upper(), zone=likely)
    seasonal = next((key for key, names in SEASONAL.items() if name in names), None)
    return ZoneInfo(seasonal or zone_named(name))


def check_season(part: re.Match[str], moment: datetime) -> None:
    """Raise `AmbiguousTime` for a zone out of season: in July, "5pm EST" may be New York's five or its six."""
    name, season, zone = part["name"], part.groupdict().get("season"), str(moment.tzinfo)
    hours = SEASONAL.get(zone, {}).get(name)
    is_other_offset = hours is not None and moment.utcoffset() != timedelta(hours=hours)
    if is_other_offset or (season and bool(moment.dst()) != (season == "daylight")):
        raise AmbiguousTime("reminders.when.which_season", name=part[0].upper(), zone=zone)


def zone_named(typed: str) -> str:
    """The IANA name for a name, a region or a city that means one zone all year. Raises `Refusal`."""
    name = typed.casefold()
    if known := _key_for(name, REGIONS) or _places().get(name):
        return known
    wanted = "/" + name.replace(" ", "_")
    # "EST" is a zone too, but one without summer time, which is not what people mean by it.
    fitting = [key for key in _keys() if f"/{key.casefold()}".endswith(wanted)]
    if not fitting or (len(fitting) > 1 and "/" not in typed):
        raise Refusal("reminders.unknown_zone")
    return min(fitting, key=len)


def _key_for(name: str, table: Mapping[str, str]) -> str | None:
    return next((key for key, names in table.items() if name in names.split("|")), None)


@functools.cache
def _keys() -> tuple[str, ...]:
    return tuple(sorted(key for key in zoneinfo.available_timezones() if "/" in key and not key.startswith("Etc/")))


@functools.cache
def _places() -> Mapping[str, str]:
    cities = {
        city.casefold().replace("_", " "): key
        for key in _keys()
        for continent, _, city in [key.partition("/")]
        if continent in CONTINENTS and city not in ("North", "South", "West", "ACT")
    }
    return cities | {name: key for key, names in OTHER_PLACES.items() for name in names.split("|")}
