"""Terms and dates."""

import contextlib
import sqlite3
from datetime import UTC
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.core.timeparse.past import extract_period
from repositories.search.language import ENGLISH, LATIN, SCRIPTS, SearchLanguage
from repositories.search.terms import index_terms, query_terms
from tests.recall.support import moment
from tests.support.seeded import seeded

NOW = moment(2024, 3, 13, 12)  # a Wednesday


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("Crème BRÛLÉE", "creme brulee"),
        ("Straße in Łódź", "strasse lodz"),
        ("I bought paintings", "buying a painting"),
        ("Zoë’s", "zoe"),
        ("ｶﾒﾗ ＡＢＣ", "カメラ abc"),
        ("新しいiPhoneを買った", "iphone"),
        ("서울에서 만나요", "서울"),
    ],
)
def test_other_spellings_of_a_word_have_its_terms(written, typed):
    assert set() < set(query_terms(typed, ENGLISH)) <= set(index_terms(written, ENGLISH))


def test_marks_that_make_another_word_are_kept():
    assert index_terms("バス", ENGLISH) != index_terms("パス", ENGLISH)
    assert index_terms("काम", ENGLISH) != index_terms("कम", ENGLISH)


def test_a_query_has_each_term_once_and_no_stop_words():
    assert query_terms("Why didn't the cats like the cat's bowl?", ENGLISH) == ["cat", "like", "bowl"]


@seeded(100)
@given(
    st.sampled_from([SearchLanguage.of([code, "hi", "ru"]) for code in SCRIPTS if SCRIPTS[code] == LATIN]),
    st.text() | st.lists(st.sampled_from([*'"*^:()-+{}# 猫é', " NEAR ", " NOT ", "x", "й", "\u093c"])).map("".join),
)
def test_whatever_the_text_each_term_is_one_plain_token(language, text):
    with contextlib.closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE t USING fts5 (terms, tokenize = 'ascii', detail = none)")
        index.execute("INSERT INTO t VALUES (?)", [" ".join(index_terms(text, language))])
        for term in query_terms(text, language):
            assert index.execute("SELECT rowid FROM t WHERE t MATCH ?", [term]).fetchall() == [(1,)]


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("on 3 may, 2023", (2023, 5, 3), (2023, 5, 4)),
        ("on may 3rd", (2023, 5, 3), (2023, 5, 4)),
        ("2022-12-31", (2022, 12, 31), (2023, 1, 1)),
        ("december 2021", (2021, 12, 1), (2022, 1, 1)),
        ("in march", (2024, 3, 1), (2024, 4, 1)),
        ("in 2020", (2020, 1, 1), (2021, 1, 1)),
        ("2023年5月に", (2023, 5, 1), (2023, 6, 1)),
        ("yesterday", (2024, 3, 12), (2024, 3, 13)),
        ("last week", (2024, 3, 4), (2024, 3, 11)),
        ("the week before last", (2024, 2, 26), (2024, 3, 4)),
        ("in the first week of february", (2024, 2, 1), (2024, 2, 8)),
        ("three months ago", (2023, 12, 1), (2024, 1, 1)),
        ("last friday", (2024, 3, 8), (2024, 3, 9)),
        ("was on monday", (2024, 3, 11), (2024, 3, 12)),
        ("on 19.11.", (2023, 11, 19), (2023, 11, 20)),
        ("3日前", (2024, 3, 10), (2024, 3, 11)),
        ("去年の1月", (2023, 1, 1), (2023, 2, 1)),
        ("去年", (2023, 1, 1), (2024, 1, 1)),
    ],
)
def test_a_period_is_read_and_taken_out_of_the_words(text, start, end):
    period, rest = extract_period(f"pizza {text}", NOW, UTC)

    assert period == (moment(*start), moment(*end))
    assert query_terms(rest, ENGLISH) == ["pizza"]


@pytest.mark.parametrize(
    "text",
    ["we may march", "31 february", "2023-13-45", "0月", "room 2019", "plans on friday", "24/7", "in may's room"],
)
def test_what_only_looks_like_a_date_is_none(text):
    assert extract_period(text, NOW, UTC) == (None, text)


def test_a_date_comes_before_a_weekday_that_is_counted_from_it():
    period, _ = extract_period("what was shown on the sunday before 25 october 2022?", NOW, UTC)

    assert period.start == moment(2022, 10, 25)


def test_days_begin_in_the_groups_zone():
    period, _ = extract_period("yesterday", NOW, ZoneInfo("Asia/Tokyo"))

    assert period.start == moment(2024, 3, 11, 15)
