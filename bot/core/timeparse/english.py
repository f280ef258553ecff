"""Lists the English words of time, and rewrites their many spellings into the few that the scanner knows."""

import re
from collections.abc import Callable

from locales import Refusal

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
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
FIRST_NINE = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
ORDINALS = (*FIRST_NINE, "tenth", "eleventh", "twelfth", *(f"{teen}th" for teen in TEENS[3:]), "twentieth")
VALUES = {
    **{word: n for words in (ONES + TEENS, ORDINALS) for n, word in enumerate(words, 1)},
    **{word: n * 10 for n, word in enumerate(TENS, 2)},
    "thirtieth": 30,
    "quarter": 15,
    "half": 30,
    "oh": 0,
    "o": 0,
    "zero": 0,
    "hundred": 0,
}

ONE_TO_NINE = f"(?:{'|'.join(ONES)})"
TEN_AND_UP = rf"(?>(?:{'|'.join(TENS)})(?:[ -]?{ONE_TO_NINE})?\b|(?:{'|'.join(TEENS)})\b)"
NUMBER = rf"\b(?:{TEN_AND_UP}|{ONE_TO_NINE}\b)"
ORDINAL = rf"\b(?:(?:twenty|thirty)[ -](?:{'|'.join(FIRST_NINE)})|{'|'.join(ORDINALS)}|thirtieth)\b"
TH = r"(?:st|nd|rd|th)"
UNIT = rf"(?:{'|'.join(UNITS.values())})(?![a-z])"
FULL_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
WEEKDAY = rf"(?:{FULL_WEEKDAY}|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)"
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
TOMORROW = r"(?:tmrw?|tmw|tmro|tmrow|2mrw|tomm?orr?ow|2morrow|2moro|tomoz)"
DAY_PART = r"(?:morning|afternoon|evening|night)"
HOUR = rf"(?:{NUMBER}|(?<![\d:./-])\b\d\d?(?![\d:./-]))"
NOT_AN_AMOUNT = r"(?<!\bin )(?<!after )(?<!every )(?<!for )(?<!last )(?<!past )(?<!next )"
DOTTED = r"(?<![\d.:/-])(?P<a>\d\d?)\.(?P<b>\d\d?)(?![\d:]|\.\d)"


class AmbiguousTime(Refusal):
    """Refuses a time phrase that has two meanings. Its text asks which one is meant."""


def plain_english(text: str) -> str:
    """Rewrite a phrase for the scanner. It must be in lower case, with single spaces."""
    for pattern, rewrite in REWRITES:
        text = pattern.sub(rewrite, text)
    return " ".join(text.split()).rstrip(".!?:; ")


def value_of(number: str) -> int:
    """The value of digits, or of words such as "twenty-five", "third" and "quarter"."""
    if number.isdigit():
        return int(number)
    return sum(VALUES[word] for word in re.findall("|".join(sorted(VALUES, key=len, reverse=True)), number))


def _ordinal(match: re.Match[str]) -> str:
    before, after = match.string[: match.start()], match.string[match.end() :]
    is_unit = match[0] == "second" and not (
        re.search(rf"\b(?:the|{MONTH}) $", before) or re.match(rf" (?:of\b|{WEEKDAY}\b|{MONTH}|{UNIT})", after)
    )
    return match[0] if is_unit else f"{value_of(match[0])}th"


def _around_the_hour(match: re.Match[str]) -> str:
    """Rewrite times such as "ten past six" and "quarter to noon"."""
    said, is_before = match["minutes"], match["side"] not in ("past", "after", None)
    minutes, half = value_of(said), match["half"] or ""
    is_range = is_before and not match["unit"] and said != "quarter" and (said.isdigit() or minutes % 5)
    if is_range or minutes >= 60 or (said == "half" and is_before) or (said != "half" and not match["side"]):
        return match[0]
    if match["hour"] in ("noon", "midday", "midnight"):
        hour, half = 12, "am" if match["hour"] == "midnight" else "pm"
    else:
        hour = value_of(match["hour"])
    if hour == 12 and half == "am" and not is_before:
        return f"night at 00:{minutes:02}"
    if not is_before:
        return f"at {hour}:{minutes:02}{half}"
    if hour == 12:
        half = {"am": "pm", "pm": "am", "": ""}[half]
    return f"at {hour - 1 or 12}:{60 - minutes:02}{half}"


def _hour_and_minutes(match: re.Match[str]) -> str:
    hour = value_of(match["hour"])
    is_24_hour = match["oh"] or match["minutes"].startswith("hundred")
    return f"at {hour:0{2 if is_24_hour else 1}}:{value_of(match['minutes'].removesuffix(' hours')):02}"


def _dotted(match: re.Match[str]) -> str:
    """The words around "17.01" tell whether it is a date or a time of day."""
    before, after = match.string[: match.start()], match.string[match.end() :]
    others, hour, minute = f"{before} {after}", int(match["a"]), int(match["b"])
    as_time, as_date = f"{match['a']}:{match['b']}", f"{match['a']}/{match['b']}"
    question = AmbiguousTime("reminders.when.date_or_time", written=match[0], time=as_time)
    is_time = len(match["b"]) == 2 and hour < 24
    if re.match(rf" ?{UNIT}", after):
        return match[0]
    if (re.search(r"(?:\bat |@ ?)$", before) and not after.startswith(".")) or re.match(r" ?[ap]m\b", after):
        return as_time
    if not is_time or re.search(r"\bon (?:the )?$", before):
        return as_date
    if not (1 <= minute <= 12 and hour) or re.search(rf"\b(?:today|tonight|tomorrow|yesterday|{MONTH})|\d/\d", others):
        return as_time
    if re.search(r"\bat $", before):
        raise question
    if after.startswith(".") or re.search(r"\d:\d|\d ?[ap]m\b|\bat \d|\b\d\d?\.(?:00|1[3-9]|[2-5]\d)\b", others):
        return as_date
    if re.search(rf"\bevery (?:1 day|{WEEKDAY}) $", before):
        return as_time
    raise question


def _biweekly(match: re.Match[str]) -> str:
    """Read "biweekly" as every two weeks only beside one weekday, since it can also mean twice a week."""
    if match[1] == "week" and len(re.findall(rf"\b{WEEKDAY}s?\b", match.string)) == 1:
        return "every 2 weeks"
    raise AmbiguousTime("reminders.when.how_often", words=match[0])


# They apply in this order.
_REWRITES: dict[str, str | Callable[[re.Match[str]], str]] = {
    rf"\b{TOMORROW}\b": "tomorrow",
    r"\btonite\b": "tonight",
    r"\bnxt\b": "next",
    r"\bearlier (?=today|this)": "",
    r"(?<![a-z])([ap])\. ?m\b\.?": r"\1m",
    r"(?<=\d)([ap])\b": r"\1m",
    rf"\b({WEEKDAY}|{MONTH})\.": r"\1",
    r"\b(?:(?:my|local) time|sharp|on the dot)\b|[()]": "",
    r"\b(in|for) (?:about|around|roughly|approx\.?|like) ": r"\1 ",
    r"\b(?:at )?(?:around|about) (?=\d|noon|midnight)": "at ",
    r"\beach\b": "every",
    # Spoken times
    r"\b(?:12|twelve)(?: ?o['’]? ?clock)? (noon|midday|midnight)\b": r"\1",
    rf"{NOT_AN_AMOUNT}(?:\ba )?(?P<minutes>\bquarter|\bhalf|{HOUR})(?P<unit> min(?:ute)?s?)?[ -]"
    rf"(?:(?P<side>past|after|to|till?|before) )?(?P<hour>{HOUR}|noon|midday|midnight)(?: ?o['’]? ?clock)?"
    rf"(?: ?(?P<half>[ap]m))?\b(?! {UNIT})": _around_the_hour,
    rf"{NOT_AN_AMOUNT}(?P<oh>\b(?:oh|zero) )?(?P<hour>{HOUR})[ -]"
    rf"(?P<minutes>(?:oh?|zero)[ -]{ONE_TO_NINE}\b|{TEN_AND_UP}|hundred(?: hours)?)"
    rf"(?! {UNIT}|[ -]{ORDINAL}| times)": _hour_and_minutes,
    ORDINAL: _ordinal,
    NUMBER: lambda match: str(value_of(match[0])),
    r"\b(?:noon|midday)\b": "12pm",
    r"(\d+) ?o['’]? ?clock\b": r"at \1",
    # Clocks without a colon
    rf"{NOT_AN_AMOUNT}(?<![\d.])(\d\d|[6-9])(\d\d) ?(?:hours|hrs?|h)\b(?! ago)": r"at \1:\2:00",
    rf"{NOT_AN_AMOUNT}(?<![\d.])(\d\d?)[:.](?!25|75)(\d\d) ?(?:hours|hrs?|h)\b(?! ago)": r"at \1:\2",
    r"\bat (\d\d?)h(\d\d)?\b": lambda match: f"at {match[1]}:{match[2] or '00'}",
    r"(?<![\d:./-])(\d\d?)([0-5]\d) ?([ap]m)\b": r"\1:\2\3",
    r"\bat (\d\d?) ([0-5]\d)(?= ?[ap]m\b|$)": r"at \1:\2",
    r"(?:\bat |(?<![\d:./+-])\b(?=0))([01]\d|2[0-3])([0-5]\d)\b(?![:./-]\d)": r"at \1:\2:00",
    # Amounts
    r"\b(?:a )?fortnight\b": "2 weeks",
    r"\b(?:a )?couple(?: of)?\b": "2",
    r"\b3 quarters of an hour\b": "45 minutes",
    r"\b(?:a )?quarter(?: of an)? hour\b": "15 minutes",
    r"(?<!\d )\b(?:(?<!and )(?<!and a )(?:a )?half|1[/⁄]2)(?: an?)?[ -](?:hour|hr)\b": "30 minutes",
    r"\bonce (?:an?|per) (hour|day|week|month|year)\b": r"every \1",
    rf"(?:^|(?<=\bin )|(?<=after )|(?<=for )|(?<=since ))an? (?={UNIT})": "1 ",
    rf"\ban? (?={UNIT} (?:from|ago)\b)|(?<=and )an? (?=minute|hour|day|week|month)": "1 ",
    rf"(\d+) ({UNIT}) and a half\b": r"\1.5 \2",
    rf"(\d+) (?:and a half|1[/⁄]2)(?= {UNIT})": r"\1.5",
    r"(?:^|(?<=\bin )|(?<=after )|(?<=every ))(\d)h(\d\d)\b|(?<=\bin )(\d\d)h(\d\d)\b": r"\1\3h \2\4m",
    rf"\bfor the (?:next|coming) (?={UNIT})": "for 1 ",
    r"\bfor (?:the )?(?:next|coming) (?=\d)": "for ",
    rf"\b(?:the last|(?:the )?past|last(?= hour)) (?={UNIT}(?! of))": "last 1 ",
    # Repeats
    r"\b(?:daily|everyday)\b": "every day",
    r"\bnightly\b": "every night",
    r"\bbi-?(week|month|annual)ly\b": _biweekly,
    r"\bfortnightly\b": "every 2 weeks",
    r"\b(hour|week|month|year)ly\b": r"every \1",
    r"\bannually\b": "every year",
    r"\bquarterly\b": "every 3 months",
    rf"\bevery (\d+){TH} (?={UNIT}(?! of| every| in))": r"every \1 ",
    rf"\b(?:every other|(?:every |on )?alternate) (?={UNIT})": "every 2 ",
    rf"\b(?:every other|(?:every |on )?alternate) (?={WEEKDAY})": "every 2 weeks ",
    r"\b(?:week|work|working|business) ?day(s?)\b": r"monday\1 to friday",
    r"\b(?:every weekend|weekends)\b": "every saturday sunday",
    r"(?<!last )\bweekend\b": "saturday",
    r"\bend of (?:the |this )?month\b": "last day",
    r"\bend of (?=every month|next month)": "last day of ",
    r"\bof the month\b": "of every month",
    rf"\bevery (?={UNIT})": "every 1 ",
    r"\btwice$": "2 times",
    rf"\b(from (?!{WEEKDAY} to).+?) to ": r"\1 until ",
    # Dates
    rf"(?<![\d.])(\d\d?)\. ?(?={MONTH})": r"\1 ",
    DOTTED: _dotted,
    r"(\d[/:]\d\d?)\.(?= |$)": r"\1",
}
REWRITES = tuple((re.compile(pattern), rewrite) for pattern, rewrite in _REWRITES.items())
