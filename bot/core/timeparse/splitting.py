"""Splits a line such as "tomorrow at 5pm call the vet" into its time and its text, and asks if that is ambiguous."""

import contextlib
import difflib
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import replace
from zoneinfo import ZoneInfo

from bot.core.timeparse.days import ELAPSED_UNITS
from bot.core.timeparse.english import (
    DAY_PART,
    FULL_WEEKDAY,
    MONTH,
    NUMBER,
    ONE_TO_NINE,
    ORDINAL,
    TH,
    TOMORROW,
    UNIT,
    WEEKDAY,
    AmbiguousTime,
)
from bot.core.timeparse.future import parse_future_time
from bot.core.timeparse.scanning import DAYS, FILLER, LONGEST_PHRASE, TimePhrase, amounts_in, has, scan
from bot.core.timeparse.zones import ABBREVIATION, FULL_NAME, REGIONS, match_place
from locales import Refusal
from repositories.work.schedule_records import ScheduleTiming

Meaning = Callable[[str], ScheduleTiming | None]

WORD = re.compile(r"[^\sに]+に?")  # in Japanese, no space need follow a time
SEPARATOR = re.compile(r"^\s*(?:[-–—:,]\s+)?(?:to\s+)?", re.IGNORECASE)
COUNT = rf"(?:\d+|{NUMBER})"
LONG_UNIT = r"(?:min(?:ute)?|hour|hr|day|night|week|fortnight|month|year)s?\b"
ADVERB = r"(?:(?:bi-?|semi-?)?(?:hour|dai|night|week|fortnight|month|quarter|year|annual)ly|everyday)"
HOLIDAY = r"(?:christmas|xmas|new year['’]?s?|easter|halloween|thanksgiving|valentine['’]?s|boxing day|payday)"
MEAL = r"(?:breakfast|lunch|dinner|supper|tea|bed|work|school|dawn|dusk|sunrise|sunset)"
SPELLINGS = (
    *("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday", "tomorrow", "tonight"),
    *("weekdays", "weekends", "january", "february", "august", "september", "october", "november", "december"),
)
FIRST_WORD_SPELLINGS = (*SPELLINGS, "morning", "afternoon", "evening", "midnight", "pacific", "eastern", "every")
TYPO_SIMILARITY = 0.8
LOOKALIKES = ("mooring", "moving", "ever", "event", "easter", "sundae", "weeds", "weekly")

# Last words of a time that may as well be the first of the text: "sun cream", "daily standup", "2nd dose".
ALSO_TEXT = re.compile(
    rf"(?P<day_part>{DAY_PART}|midnight)|(?P<adverb>{ADVERB}|random)|sun|sat|wed|weekend|weekday"
    rf"|{MONTH}|(?:the )?(?:last day|(?:\d+{TH}|{ORDINAL})(?: day)?)"
    rf"|(?!1 |one ){COUNT}[ -](?:second|minute|hour|day|week|month|year)"
)
BEGINS_A_TEXT = re.compile(r"[-–—:] |to (?!the )|(?!to |of |for |at |in |on |with )[a-z]+ (?:the|my|your|our) ")
NUMBERED_THING = re.compile(
    r"(?:floor|street|st|avenue|ave|road|page|chapter|shelf|dose|attempt|birthday|anniversary|aid)\b"
)
NAMED_THING = re.compile(r"(?:scan|session|appointment|appt|exercises?|class|lesson|ocean|rim|europe|coast)\b")
PLURAL = re.compile(r"[a-z-]{2,}[^su\W]s\b")

# First words of a text that may go on with the time.
GOES_ON = re.compile(
    rf"""[(~+@-]?[ ]?\d | {NUMBER} | -?ish\b | x\d | [ap]\.?m\b | {ADVERB}\b
      | (?:half|quarter|twice|thrice|once|every|each|or|then|ago|earlier|early|before|after|between)\b
      | (?:until|till?|except|excluding|starting|beginning|ending|from)\b
      | (?:odd|even|alternat\w+|other)[ ]\w*(?:week|day|month)
      | (?:and|plus|minus|for|about|around|by|but|only|&|a|an)[ ](?:a[ ]|an[ ]|the[ ])?
        (?:\d|{NUMBER}|{LONG_UNIT}|(?:half|quarter|few|couple|bit|next|rest|while|again|not|on|at|every|{WEEKDAY}s?)\b)
        (?![ ]?(?:trip|off|out|pass|ticket))
      | 半(?!\w)|から|まで|以[降外]|ごと|おき|[前後](?!\w)|[毎隔再][日週月年朝晩来]|午[前後]|.曜|\w+時間(?!\w)""",
    re.VERBOSE,
)
GOES_ON_AFTER_A_DAY_OR_CLOCK = re.compile(
    rf"""(?: at|on|in|by|of|past|around|approx|during|through|thru|not|but|only|next|this(?![ ]is)|last|late
           | oh|hundred|hrs|hours|uhr|o['’]?[ ]?clock|sometime|weeks?|fortnight|tom|thrus|teus|end[ ]of|{HOLIDAY}
           | (?:the[ ])?(?:following|next|same|coming|day[ ](?:after|before))|morgen|mañana|demain|domani|amanhã
           | eod|eve|arvo|overnight|lunchtime|bedtime|noon|midday|first[ ]thing|dawn|dusk|sunrise|sunset
           | z|hawaiian|atlantic|australian|european|standard|daylight|local|sast|wib|wita|pkt|pht|ict|myt|npt|nst|ndt
           | {ABBREVIATION}|utc|gmt|{FULL_NAME} )\b(?!['’]s)
      | \(?(?:[a-z]+[ ]){{1,2}}time(?:[ ]?zone)?\b(?<!the[ ]time)(?<!some[ ]time) | [a-z]+/[a-z]+_""",
    re.VERBOSE,
)
GOES_ON_AFTER_TO = re.compile(rf"\d|{NUMBER}|(?:noon|midday|midnight|{TOMORROW}|{FULL_WEEKDAY})\b|{MONTH} \d")
CAPITAL_ZONE = re.compile(r"\(?(?:[A-Z]{2,4}T|WIB|WITA)\b(?! [A-Z]{2})")

# Words anywhere in a text that would change a time which leaves that much open.
MAY_AGREE = re.compile(rf"today|tonight|(?:in the|this|at) {DAY_PART}")  # as in "at 6pm feed the cat today"
NOT_ITS_SUBJECT = r"(?<!for )(?<!about )(?<!the )(?<!of )"
A_CLOCK = (
    rf"(?:\d\d?(?::\d\d|\.\d\d\b(?! ?[a-z]))|\d[\d.]* ?(?:[ap]\.?m|o['’]? ?clock)|\d{{4}} ?(?:hours|hrs?|h)"
    rf"|\b(?:at|by|around) (?:{COUNT}|half|(?:a )?quarter)|@ ?\d+|\b(?:noon|midday|midnight)"
    rf"|\bhalf past|\bquarter (?:to|past)|{NUMBER} (?:[ap]m|o['’]? ?clock|thirty))(?![a-z])"
)
A_DATE = (
    rf"\b\d\d?{TH}? (?:of )?{MONTH}|\b{MONTH} \d|\bon (?:the )?(?:\d\d?(?:{TH}|[./]\d)|{ORDINAL}|{WEEKDAY}\b|{HOLIDAY})"
    r"|\b\d+[-/.]\d\d?[-/.]\d*(?!\S)|\b\d\d?/\d\d?$|\d+月\d+日(?!の)|.曜(?!日?の)"
)
A_DAY = (
    rf"{NOT_ITS_SUBJECT}\b(?:(?:today|tonight|{TOMORROW}|{FULL_WEEKDAY}|(?:this|next) (?:{WEEKDAY}|weekend))\b(?!['’]s)"
    rf"|in (?:{COUNT}|an?) {LONG_UNIT}|{WEEKDAY}$)|{A_DATE}|(?:明後?日|あした|あさって|今日|今夜)(?!の)"
)
A_PERIOD = (
    rf"{NOT_ITS_SUBJECT}\b(?:next (?:week|month|year)|week after|in {MONTH}|in 20\d\d)\b(?!['’]s)"
    "|来[週月年](?!の)"
)
A_DAY_PART = (
    rf"\b(?:(?:in the|at|this) {DAY_PART}|tonight|[ap]m$|(?:after|before|at) {MEAL}(?: ?time)?)\b|午[前後]|今夜"
)
A_REPEAT = (
    rf"\b(?:every|each) (?:other |{COUNT}{TH}? ?|single )?(?:{UNIT}|{WEEKDAY}|{DAY_PART}|week(?:day|end)|fortnight)"
    rf"|\b{ADVERB}(?:\W*$| (?:at|for|until|from|on)\b)|\b(?:{FULL_WEEKDAY}|weekday|weekend)s\b|\brepeat(?:ing|ed)\b"
    rf"|\b(?:once|twice|times) (?:an?|per) {LONG_UNIT}|[毎隔][日週月年朝晩時](?!の)|\d\w{{1,2}}(?:ごと|おき)"
)
AN_END = (
    rf"\b(?:until|till?|except|excluding|starting|unless|(?:but )?not on|skip(?:ping)?|all (?:week|month|year))\b"
    r"|\bfor (?:the (?:next|rest)|a few|a couple)\b"
    rf"|\bfor (?:{COUNT}|an?) (?:more )?(?:day|night|week|fortnight|month|year)|\b{COUNT} (?:more )?times\b|\bx\d"
    rf"|\b(?:from|through|on|only) (?:{TOMORROW}|next|{WEEKDAY}\b|\d)|\b(?:this|next) (?:week|month)\b"
    rf"|\band (?:again )?(?:{A_CLOCK})|まで|以外|\d(?:日間|週間|回)"
)
A_ZONE = (
    rf"\b(?:{ABBREVIATION}|utc|gmt|{FULL_NAME}|(?:{'|'.join(REGIONS.values())}) time)\b|\b(?:pacific|eastern|[pe]t)$"
    "|日本時間"
)


def split_off_time(line: str, now: int, zone: ZoneInfo) -> tuple[str, str] | None:
    """The beginning of `line` that says when, and the text. None if it begins with no time. Raises `AmbiguousTime`."""

    def meaning(when: str) -> ScheduleTiming | None:
        with contextlib.suppress(Refusal):
            timing = parse_future_time(when, now, zone).timing
            return replace(timing, phrase="", due_at=0 if timing.is_random else timing.due_at)
        return None

    if not (cuts := list(_cuts(line))):
        return None
    cut = _without_words_of_the_text(line, cuts, meaning)
    when, rest = line[:cut], line[cut:]
    text = SEPARATOR.sub("", rest).strip()
    phrase = scan(when)
    if cut == cuts[-1] and not when.endswith(":") and (words := _continuation(phrase, when, rest, text)):
        raise _ambiguity(words, when)
    if timing := meaning(when):
        for words in _later_times(phrase, _folded(text)):
            if not (MAY_AGREE.fullmatch(words) and meaning(f"{when.rstrip(':,')} {words}") == timing):
                raise _ambiguity(words, when)
    return when.rstrip(":,"), text


def _cuts(line: str) -> Iterator[int]:
    """Where each beginning that speaks only of time ends. A filler, as in "tomorrow the bins", goes with the text."""
    question = None
    for word in WORD.finditer(line):
        if word.end() > LONGEST_PHRASE:
            break
        try:
            scan(line[: word.end()])
        except AmbiguousTime as ambiguous:
            question = question or ambiguous
        except Refusal:
            continue
        else:
            question = None  # a further word has settled it
            if not re.fullmatch(rf"(?:{FILLER}|[のと、,()])+", word[0].casefold()):
                yield word.end()
    if question:
        raise question


def _without_words_of_the_text(line: str, cuts: list[int], meaning: Meaning) -> int:
    """The last cut, or an earlier one if the words between them can only be text."""
    when, rest = _folded(line[: cuts[-1]]), _folded(line[cuts[-1] :])
    if not rest or when.endswith((":", ",", ".")) or BEGINS_A_TEXT.match(rest):
        return cuts[-1]
    for cut in cuts[:-1]:
        before, words = _folded(line[:cut]), _folded(line[cut : cuts[-1]])
        if _is_doubtful_zone(scan(when), words, rest):
            raise _ambiguity(words, line[:cut])
        is_numbering = re.fullmatch(rf"(?:on )?(?:the )?(?:\d+{TH}|{ORDINAL})", words) and NUMBERED_THING.match(rest)
        match = ALSO_TEXT.fullmatch(words)
        if not is_numbering and (not match or _belongs_to_the_time(match, before)):
            continue
        shorter, longer = meaning(line[:cut]), meaning(when)
        if not shorter and not is_numbering:
            break
        is_adverb = match and match["adverb"]
        if shorter and (shorter == longer or (not longer and not is_adverb and _is_complete(scan(before)))):
            return cut
        raise _ambiguity(words, line[:cut])
    return cuts[-1]


def _belongs_to_the_time(also_text: re.Match[str], before: str) -> bool:
    words = also_text[0]
    if also_text["day_part"]:  # as in "tomorrow morning"
        return bool(re.search(rf"(?:\b{WEEKDAY}|day|{TOMORROW}|{TH}|{MONTH}|every)$", before))
    if also_text["adverb"]:  # as in "every Monday biweekly"
        return bool(re.match("bi|fortnightly", words) and re.search(r"\bevery\b", before))
    if re.fullmatch(MONTH, words):
        return bool(re.search(rf"(?:\d{TH}|{ORDINAL})$", before))
    if re.fullmatch(WEEKDAY, words):  # as in "every mon wed"
        return bool(re.search(r"(?:^|every |each )(?:(?:mon|tues?|wed|thu|thurs|fri|sat),? )*$", f"{before} "))
    return bool(re.search(rf"\b(?:every|each|{MONTH}|{WEEKDAY},?)$", before))


def _is_doubtful_zone(phrase: TimePhrase, words: str, rest: str) -> bool:
    """Whether a zone's name may be text, as in "central heating", "CT scan" and "Paris tickets"."""
    is_a_word = words in ("central", "mountain") or match_place(words, 0) or NAMED_THING.match(rest)
    return bool(is_a_word and "zone" in phrase.parts and words == phrase.parts["zone"][0][0] and " time" not in words)


def _is_elapsed(phrase: TimePhrase) -> bool:
    """Whether it is like "in 10 minutes", which no day, time of day or zone can add to."""
    with contextlib.suppress(Refusal):
        return phrase.parts.keys() == {"duration"} and bool(amounts_in(phrase.parts).keys() & ELAPSED_UNITS)
    return False


def _is_complete(phrase: TimePhrase) -> bool:
    return _is_elapsed(phrase) or phrase.parts.keys() >= {"day", "clock"}


def _continuation(phrase: TimePhrase, when: str, rest: str, text: str) -> str | None:
    """The first words of the text, if they may belong to the time."""
    folded, opening = _folded(text), " ".join(text.split()[:2])
    if re.match(r"\W*to\s", rest, re.IGNORECASE):
        return f"to {opening}" if GOES_ON_AFTER_TO.match(folded) else None
    if GOES_ON.match(folded):
        return opening
    if _is_elapsed(phrase) or not text or (_is_complete(phrase) and re.match(r"(?:at|on) (?:the|my) ", folded)):
        return None
    if GOES_ON_AFTER_A_DAY_OR_CLOCK.match(folded) or CAPITAL_ZONE.match(text):
        return opening
    # The minutes of "at seven twenty push-ups" or "at seven thirty one more call" may be a count.
    minutes = re.search(rf"(?<=\d |[enorx] )(?<!to )(?<!past )(?:{NUMBER}|\d\d)$", _folded(when))
    if minutes and has(phrase.parts, "clock", "minute") and not re.search(r"(?:past|to|half|after) \S+$", when):
        is_odd = int(phrase.parts["clock"][0]["minute"]) % 5 and re.search(rf"{ONE_TO_NINE}$", minutes[0])
        if is_odd or minutes[0].isdigit() or PLURAL.match(folded):
            return f"{minutes[0]} {text.split()[0]}"
    return _misspelt(folded.split()[0], FIRST_WORD_SPELLINGS)


def _later_times(phrase: TimePhrase, text: str) -> Iterator[str]:
    parts, sought = phrase.parts, [A_REPEAT]
    has_day = bool(parts.keys() & (DAYS | {"nth_weekday", "duration"})) or has(parts, "day_part", "today")
    if not _is_elapsed(phrase):
        sought += [] if "zone" in parts else [A_ZONE]
        sought += [] if parts.keys() & {"clock", "midnight"} else [rf"{A_CLOCK}|\d時(?![間の])"]
        sought += [] if has(parts, "clock", "half") or parts.keys() & {"day_part", "midnight"} else [A_DAY_PART]
        sought += [] if parts.keys() & {"day", "duration", "period"} else [A_PERIOD]
        sought += [A_DATE] if parts.keys() & DAYS == {"weekday"} and not phrase.repeats else []
        sought += [] if has_day else [A_DAY]
        sought += [AN_END] if phrase.repeats else [rf"\band (?:again )?(?:{A_CLOCK})"]
        sought += [A_DATE] if phrase.repeats and not parts.keys() & DAYS else []
        yield from (f"{place} time" for place in _places_with_time(text))
    for pattern in sought:
        yield from (match[0].strip() for match in re.finditer(pattern, text))
    if not has_day:
        yield from filter(None, (_misspelt(word, SPELLINGS) for word in text.split()))


def _places_with_time(text: str) -> Iterator[str]:
    for word in re.finditer(r"\b[a-z]+(?=(?: [a-z]+)? time\b)", text):
        if (place := match_place(text.rstrip(".!"), word.start())) and " time" in place[0]:
            yield place["name"]


def _misspelt(word: str, spellings: tuple[str, ...]) -> str | None:
    word = word.strip(".,!?:")
    if not word.isalpha() or word in spellings or word in LOOKALIKES:
        return None
    alike = [each for each in spellings if each[0] == word[0]]
    return word if difflib.get_close_matches(word, alike, 1, TYPO_SIMILARITY) else None


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _ambiguity(words: str, when: str) -> AmbiguousTime:
    return AmbiguousTime("reminders.when.time_or_text", words=words, when=" ".join(when.split()).rstrip(":,"))
