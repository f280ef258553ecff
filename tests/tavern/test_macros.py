from datetime import UTC, datetime

import pytest

from bot.core.macros import MOST_GROWTH, Macros


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("{{char}}, {{ User }}, <BOT>, <user>", "Mira, Ben, Mira, Ben"),
        ("{{isodate}} {{time}} {{weekday}}", "2026-03-01 18:30 Sunday"),
        ("a{{// to {{user}} }}{{newline}}b\n{{trim}}\nc", "a\nbc"),
        ("{{setvar::mood::calm {{char}}}}{{getvar::mood}}", "calm Mira"),
        ("{{random:x\\,y}} {{pick::z::z}} {{roll:3d1+2}}", "x,y z 5"),
        ("{{unknown}} {{roll:many}} {single} {{", "{{unknown}} {{roll:many}} {single} {{"),
    ],
)
def test_macros(text, expanded):
    assert Macros("Mira", "Ben", datetime(2026, 3, 1, 18, 30, tzinfo=UTC)).expand(text) == expanded


def test_a_name_calls_no_macro():
    assert "secret" not in Macros("Mira", "{{description}}", values={"description": "secret"}).expand("{{user}}")


def test_macros_that_quote_themselves_come_to_an_end():
    assert len(Macros("Mira", "Ben", values={"a": "{{a}}" * 200}).expand("{{a}}")) <= MOST_GROWTH
