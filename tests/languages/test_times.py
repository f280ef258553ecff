"""Times in Japanese. It is Wednesday 10 March 2027, 14:00."""

import pytest

from bot.core.clock import to_datetime, to_milliseconds
from bot.core.timeparse.past import parse_past_time
from bot.core.timeparse.splitting import split_off_time
from locales import Refusal
from tests.reminders.test_phrases import NOW, ZONE, occurrences

MEANINGS = {
    "03-10 14:10": ["10分後", "１０分後に", "十分後", "あと10分", "10分", "600秒後"],
    "03-10 15:30": ["1時間半後", "1時間30分後", "15時半", "午後3時30分", "午後３：３０", "今日の15:30", "昼の3時半"],
    "03-10 20:00": ["今夜8時", "夜8時ごろ", "二十時"],
    "03-11 00:00": ["24時", "今夜12時", "真夜中", "午前0時"],
    "03-11 01:00": ["25時", "今夜25時", "深夜1時"],
    "03-11 09:00": [
        "明日9時",
        "明日　９時",
        "あしたの朝",
        "明日の午前九時に",
        "木曜日 9時",
        "11日9時",
        "3月11日(木) 9:00",
    ],
    "03-12 12:00": ["明後日の正午", "金曜のお昼", "今週の金曜12時", "2027年3月12日 午後0時"],
    "03-13 18:00": ["3日後の18時", "しあさっての夕方6時", "週末18時"],
    "03-15 09:00": ["来週の月曜9時", "次の月曜日の朝", "来週月曜"],
    "03-31 09:00": ["月末9時"],
    "04-03 09:00": ["4/3 9時", "4月3日"],
    "04-15 09:00": ["来月15日"],
    "03-11 19:00": ["3月12日 9時 日本時間"],
    "04-10 14:00": ["1か月後", "一ヶ月後"],
    "03-15 09:00|03-22 09:00": ["毎週月曜 9時", "毎週月曜日の午前9時", "毎週月 9:00"],
    "03-11 07:00|03-12 07:00": ["毎朝7時", "毎日7時", "毎日 朝7時"],
    "03-11 09:00|03-12 09:00|03-15 09:00": ["平日9時", "毎週月曜から金曜の9時", "毎週月〜金 9時"],
    "03-10 18:00|03-12 18:00|03-15 18:00": ["毎週月水金18時", "毎週月・水・金曜 18時", "毎週月曜、水曜と金曜の18時"],
    "03-14 10:00|03-21 10:00": ["毎週日曜10時", "毎週日曜日10時"],
    "03-15 09:00|03-29 09:00": ["隔週月曜9時", "2週間ごと 月曜 9時"],
    "03-25 09:00|04-25 09:00": ["毎月25日9時"],
    "03-31 09:00|04-30 09:00": ["毎月末", "毎月月末 9時"],
    "04-13 19:00|05-11 19:00": ["毎月第2火曜 19時", "毎月第二火曜日の夜7時"],
    "12-24 09:00|12-24 09:00": ["毎年12月24日"],
    "03-10 14:30|03-10 15:00": ["30分ごと", "30分おきに", "30分毎"],
    "03-10 15:00|03-12 15:00": ["1日おき 15時", "2日ごと 15時"],
}
REFUSED = {
    "backwards": ["昨日9時", "10分前", "一昨日"],
    "which_half": ["明日5時"],
    "impossible": ["2月30日", "明日9時70分", "31時"],
    "other_weekday": ["3月11日(金)"],
    "conflict": ["明日 明後日"],
    "no_repeat": ["明日9時まで"],
    "daily_window": ["2時間ごと 9時から17時まで"],
    "unknown_word": ["そのうち", "9時10分前", "毎時30分", "再来週", "13月1日", "2日おき", "1週間おき"],
}


@pytest.mark.parametrize("expected", MEANINGS)
def test_a_phrase_means_what_a_speaker_means_by_it(expected):
    wanted = expected.split("|")
    for phrase in MEANINGS[expected]:
        assert occurrences(phrase, max(len(wanted), 2)) == wanted, phrase


@pytest.mark.parametrize(
    "phrase", ["毎日9時 3日間", "3日間 毎朝9時", "毎日9時 3回", "毎日 土曜まで 9時", "明日から3月13日まで毎朝9時"]
)
def test_a_repeat_can_end(phrase):
    assert occurrences(phrase, 9) == ["03-11 09:00", "03-12 09:00", "03-13 09:00"]


@pytest.mark.parametrize("reason", REFUSED)
def test_what_is_not_understood_whole_is_refused(reason):
    for phrase in REFUSED[reason]:
        with pytest.raises(Refusal) as refused:
            pytest.fail(f"{phrase} was read as {occurrences(phrase, 2)}")
        assert refused.value.key == f"reminders.when.{reason}", phrase


@pytest.mark.parametrize(
    ("when", "text"),
    [
        ("毎週月曜　9時", "　ゴミ出し"),
        ("明日 午後3時に", "会議 の準備"),
        ("明日9時", " にんじんを買う"),
        ("10分後", " 朝ごはん"),
    ],
)
def test_a_time_is_told_from_the_text_after_it(when, text):
    assert split_off_time(when + text, to_milliseconds(NOW), ZONE) == (when, text.strip())


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("３時間前", "03-10 11:00"),
        ("1時間半", "03-10 12:30"),
        ("30分前から", "03-10 13:30"),
        ("2日前", "03-08 14:00"),
        ("今日の9時", "03-10 09:00"),
        ("昨日の午後3時半から", "03-09 15:30"),
        ("3月1日 9時5分", "03-01 09:05"),
    ],
)
def test_catching_up_reads_japanese_too(typed, expected):
    assert f"{to_datetime(parse_past_time(typed, to_milliseconds(NOW), ZONE), ZONE):%m-%d %H:%M}" == expected
