import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.platforms.telegram.formatting import to_telegram
from tests.support.seeded import seeded
from tests.support.telegram_objects import as_markdown, pinged, units

PIECES = [
    *("*", "**", "_", "~~", "`", "```", "\n", "\n\n", " ", "\t", "> ", "- ", "1. ", "# ", "---", "\\", "!["),
    *("[", "](", ")", "<", ">", "<b>", "@", "&#64;", "ben", "🎉", "é", "https://example.org/", "http://x/", "tg://user?id=1"),
]  # fmt: skip


def shown(markdown):
    formatted = to_telegram(markdown)
    return formatted.text, [
        {name: value for name, value in each.items() if value is not None} for each in formatted.entities
    ]


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("🎉 **bold *both*** ~~no~~ `a*b`", "🎉 **bold _both_** ~~no~~ `a*b`"),
        ("# Plan\n- one\n  - two\n\n3. three\n---", "**Plan**\n• one\n\u2003• two\n\n3. three\n———"),
        ("```py\n@cache\n  x = 1\n```\nDone", "```@cache\n  x = 1```\nDone"),
        ("2 * 3 * 4, snake_case_name, <b>x</b> & **open", "2 * 3 * 4, snake_case_name, <b>x</b> & **open"),
        ("[a](https://example.org/a) [b](http://127.0.0.1/)", "[a](https://example.org/a) b (http://127.0.0.1/)"),
        ("@ben, ben@example.org", "＠ben, ben@example.org"),
        ("https://example.org/@ben.", "[https://example.org/＠ben](https://example.org/@ben)."),
        ("#", "#"),
    ],
)
def test_markdown_shows_as_it_was_meant(markdown, expected):
    assert as_markdown(*shown(markdown)) == expected


@seeded()
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join).filter(str.strip), st.sampled_from([1, 60]))
def test_no_text_pings_grows_or_has_an_entity_out_of_place(piece, times):
    text, entities = shown(markdown := (piece * times).strip())

    assert text.strip()
    assert units(text) <= units(markdown)
    assert pinged(text, entities) == []
    assert len(entities) < 100
    assert all(0 <= each["offset"] < each["offset"] + each["length"] <= units(text) for each in entities)
