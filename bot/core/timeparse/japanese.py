"""Translates a Japanese time phrase into the English that the scanner knows, which refuses any Japanese left over."""

import re
from collections.abc import Callable

from bot.core.timeparse.english import MONTHS

JAPANESE = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]")
DIGITS = "〇一二三四五六七八九"
WEEKDAYS = dict(zip("月火水木金土日", ("mon", "tue", "wed", "thu", "fri", "sat", "sun"), strict=True))
PLACES = {"第1": "1st", "第2": "2nd", "第3": "3rd", "第4": "4th", "最終": "last"}
UNITS = {"秒": "s", "分": "m", "時": "h", "日": "d", "週": "w", "月": "mo", "年": "y"}
HALVES = {"午前": "am", "午後": "pm"}
HOURS_A_DAY = 24

MONTH = r"(?<![\d/])(1[0-2]|0?[1-9])"
WEEKDAY = f"[{''.join(WEEKDAYS)}]"
AMOUNT = r"(\d+(?:\.\d+)?) ?(秒間?|分間?|時間|日間?|週間?|[かカヵヶケ箇]月|年間?)(半)?"
AMOUNTS = rf"(?<![時\d])(?P<amounts>(?:{AMOUNT} ?)+)"  # the minutes of 9時10分 are none
CLOCK = r"(?:午[前後]|[朝昼夜]|夕方)?の?(?:\d\d?時(?!間)(?:半|\d\d?分)?|\d\d?:\d\d)|正午"
DAY = (
    rf"(?:(?:来週|今週|先週)の?)?{WEEKDAY}曜日?|(?:\d{{4}}年)?(?:\d\d?月|来月の?)?\d\d?日|\d\d?/\d\d?"
    "|明後日|あさって|明日|あした|今日|きょう|昨日|[今来]?月末|今?週末|来週|来月"
)
BOUND = rf"(?<![毎隔\d])((?:{DAY})(?:の?(?:{CLOCK}))?|{CLOCK})"
# Where running text names past days. Some of the words are Chinese.
PAST_DAYS = re.compile(
    rf"(?:\d{{4}}年|[去昨]年の?)?(?<!\d)\d\d?月(?:\d\d?[日号])?|\d{{4}}年|先週の?{WEEKDAY}曜日?"
    rf"|[\d{DIGITS}十]+(?:日|週間|[かカヵヶケ箇]月|年)前|一昨日|おととい|前天|昨[日天夜晩年]|先週末?|"
    r"今[日週月](?!末)(?=.*(?:まとめ|要約|あった))|上[周週]|先月|上[个個]月|去年"
)
WORDS = {
    "おととい|前天": "day before yesterday",
    "昨日|きのう|昨天": "yesterday",
    "昨[夜晩]|ゆうべ": "last night",
    "先週末": "last weekend",
    "先週|上[周週]": "last week",
    "先月|上[个個]月": "last month",
    "去年|昨年": "last year",
    "日本時間": "jst",
    "明[明々]後日|しあさって": "in 3 days",
    "明後日|あさって": "day after tomorrow",
    "明日|あした|あす": "tomorrow",
    "明朝": "tomorrow morning",
    "明晩": "tomorrow night",
    "今日|きょう|本日": "today",
    "今朝": "this morning",
    "今夜|今晩": "tonight",
    "毎朝": "every morning",
    "毎晩|毎夜": "every night",
    "毎時間?": "every hour",
    "毎日": "every day",
    "隔日": "every 2 days",
    "毎週末": "every weekend",
    "毎週": "every week",
    "隔週": "every 2 weeks",
    "毎月(?: ?月)?末日?": "every month last day",
    "毎月": "every month",
    "毎年": "every year",
    "平日": "weekdays",
    "来週末": "next week saturday",
    "今?週末": "weekend",
    "来月末": "next month last day",
    "今?月末": "last day",
    "今週": "this week",
    "今月": "this month",
    "今年": "this year",
    "来週": "next week",
    "来月": "next month",
    "来年": "next year",
    "早?朝|午前中?": "morning",
    "お?昼の? *(?=at )|午後": "afternoon",
    "お?昼|正午": "noon",
    "夕方": "evening",
    "真夜中(?!の? *at )": "midnight",
    "深夜|真?夜中|夜|晩": "night",
    "ランダム": "random",
    "ごろ|頃|[のにと、。・]": "",
}


def in_english(phrase: str) -> str:
    """Rewrite a phrase, which must be in Unicode's NFKC, so that its digits and spaces are narrow."""
    if not JAPANESE.search(phrase):
        return phrase
    phrase = re.sub(rf"[{DIGITS}]?十[{DIGITS}]?|[{DIGITS}]+", _number, phrase.replace("一昨日", "おととい"))
    for pattern, rewrite in REWRITES:
        phrase = re.sub(pattern, rewrite, phrase)
    for pattern, english in WORDS.items():
        phrase = re.sub(pattern, f" {english} ", phrase)
    return " ".join(phrase.split())


def _number(kanji: re.Match[str]) -> str:
    tens, ten, ones = kanji[0].translate(str.maketrans(DIGITS, "0123456789")).partition("十")
    return f"{tens or 1}{ones or 0}" if ten else tens


def _amounts(match: re.Match[str]) -> str:
    found = re.findall(AMOUNT, match["amounts"])
    return " ".join(f"{n}{'.5' * bool(half)} {UNITS.get(unit[0], 'mo')}" for n, unit, half in found)


def _clock(match: re.Match[str]) -> str:
    hour, minute = int(match["hour"]), 30 if match["half_past"] else int(match["minute"] or 0)
    if HOURS_A_DAY <= hour < HOURS_A_DAY + 5 and not match["half"]:  # 25時 is one o'clock in the following night
        night = "" if re.search("[夜晩]", match.string) else "night"
        return f" {night} at {hour - HOURS_A_DAY:02}:{minute:02} "
    return f" at {match['hour']}:{minute:02}{HALVES.get(match['half'], '')} "


def _weekdays(match: re.Match[str]) -> str:
    return f" {' '.join(WEEKDAYS[day] for day in match[1] if day in WEEKDAYS)} "


# They apply in this order, ahead of `WORDS`.
REWRITES: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    (
        rf"(?<![\d来今先])({WEEKDAY})(?:曜日?)? ?(?:から|[〜~-]) ?({WEEKDAY})(?:曜日?)?(?:まで)?",
        lambda match: f" {WEEKDAYS[match[1]]} to {WEEKDAYS[match[2]]} ",
    ),
    (rf"{BOUND}(?:から|以降)", r" starting \1 "),
    (rf"{BOUND}まで(?!に)", r" until \1 "),
    (r"(?:から|以降)$", ""),
    (r"(?<![日週月\d])(?<![日週月]に)(\d+)回(?:だけ|まで)?", r" \1 times "),
    (r"(?<!\d)1日(?:おき|置き)", " every 2 days "),
    (
        rf"{AMOUNTS}(?:ごと|毎(?![日週月年朝晩夜時])|(?<=[分間])(?<![日週年]間)(?:おき|置き))",
        lambda match: f" every {_amounts(match)} ",
    ),
    (rf"{AMOUNTS}後", lambda match: f" in {_amounts(match)} "),
    (rf"^{AMOUNTS}前", lambda match: f" {_amounts(match)} ago "),
    (rf"^あと ?{AMOUNTS}で?$", lambda match: f" in {_amounts(match)} "),
    (rf"^(?=.*[秒分間半]$)(?!.*\d日(?!間)){AMOUNTS}で?$", _amounts),
    (
        r"(?<![\d.])(?P<amounts>\d+(?:[日週年時]間|[かカヵヶケ箇]月))(?:間|だけ)?",
        lambda match: f" for {_amounts(match)} ",
    ),
    (r"(?<=\d)号", "日"),
    (r"(\d{4})年 ?(\d\d?)月 ?(\d\d?)日", r" \1-\2-\3 "),
    (rf"{MONTH}(?:月 ?(\d\d?)日|/(\d\d?)(?![\d/]))", lambda m: f" {m[2] or m[3]} {MONTHS[int(m[1]) - 1]} "),
    (rf"(?:(\d{{4}})年 ?)?{MONTH}月(?!末)", lambda match: f" in {MONTHS[int(match[2]) - 1]} {match[1] or ''} "),
    (r"(\d{4})年", r" in \1 "),
    (r"(?<![\d/-])(\d\d?)日(?![間曜])", r" \1th "),
    (r"(午[前後]) ?(\d\d?):(\d\d)", r"\1\2時\3分"),
    (r"(?:(?P<half>午[前後])の? ?)?(?<!\d)(?P<hour>\d\d?)時(?!間)(?:(?P<half_past>半)| ?(?P<minute>\d\d?)分)?", _clock),
    (rf"毎月の? ?({'|'.join(PLACES)})({WEEKDAY})曜日?", lambda m: f" {PLACES[m[1]]} {WEEKDAYS[m[2]]} of every month "),
    (r"(?:今度|次)の? ?(?=.曜)", ""),
    (rf"(?<=[毎隔]週)の? ?((?:{WEEKDAY}[・、と ]?)+)(?:曜日?)?(?!曜)", _weekdays),
    (rf"\(?({WEEKDAY})(?:曜日?\)?|\))", _weekdays),
)
