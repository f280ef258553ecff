import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.platforms.whatsapp.formatting import to_whatsapp
from bot.platforms.whatsapp.identity import DEVICE, address, address_of, is_among, phone_number, qualified
from tests.support.seeded import seeded


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [
        ("**bold**, *italic*, _italic_ and ~~gone~~", "*bold*, _italic_, _italic_ and ~gone~"),
        ("***both*** and __bold too__", "*_both_* and *bold too*"),
        ("**bold with *italic* inside**", "*bold with _italic_ inside*"),
        ("**ends in *italic***", "*ends in _italic_*"),
        ("*italic with **bold** inside*", "_italic with *bold* inside_"),
        ("**a** then **b**", "*a* then *b*"),
        ("これは**大事**です", "これは*大事*です"),
        ("## The **real** plan ##", "*The real plan*"),
        ("# Learning C#", "*Learning C#*"),
        ("* one\n  + **two**\n1. three\n> * four", "- one\n  - *two*\n1. three\n> - four"),
        ("above\n***\nbelow", "above\n———\nbelow"),
        ("[the *menu*](https://a.example/x_(y))", "the _menu_ (https://a.example/x_(y))"),
        ("[https://a.example](https://a.example) <https://b.example>", "https://a.example https://b.example"),
        ("**https://a.example/_x_/y**", "*https://a.example/_x_/y*"),
        ("1\\. not a list", "1. not a list"),
        ("```python\n# **x** = @1234567\n```\n**y**", "```# **x** = @1234567```\n*y*"),
        ("```\nnever closed", "```never closed```"),
        ("| a | b |\n|---|---|\n| **1** | 2 |", "```a  b\n-  -\n1  2```"),
    ],
)
def test_markdown_becomes_whatsapp_formatting(markdown, shown):
    assert to_whatsapp(markdown) == shown


@pytest.mark.parametrize(
    "text",
    ["2*3*4 and 2 * 3 * 4", "snake_case_name, __init__", "`**kwargs` `*a*`", "#hashtag", "a[0](1)", "me@12345.example"],
)
def test_what_only_looks_like_markdown_is_left_alone(text):
    assert to_whatsapp(text) == text


@pytest.mark.parametrize("text", ["@15551234567", "hi **@15551234567**", "_@15551234567_", "[@15551234567](http://a)"])
def test_a_number_is_readable_but_no_mention(text):
    assert "15551234567" in to_whatsapp(text)
    assert not re.search(r"@\d", to_whatsapp(text))


@seeded()
@given(st.text("ab *_~#>-\n\\[]", max_size=60))
def test_no_letter_is_lost(markdown):
    assert re.findall("[ab]", to_whatsapp(markdown)) == re.findall("[ab]", markdown)


@pytest.mark.parametrize(
    ("raw", "spelled"),
    [
        ("111:7@s.whatsapp.net", "111@s.whatsapp.net"),
        ("111.0:7@c.us", "111@s.whatsapp.net"),
        ("+1 (555) 123-4567", "15551234567@s.whatsapp.net"),
        ("111:2@lid", "111@lid"),
        ("111-222@g.us", "111-222@g.us"),
        ("US.13491208655302741918", "US.13491208655302741918"),
    ],
)
def test_an_address_has_one_spelling(raw, spelled):
    assert address(raw) == address_of(qualified(DEVICE, raw)) == spelled


def test_a_lid_is_never_taken_for_the_phone_number_with_its_digits():
    assert (phone_number("111:7@s.whatsapp.net"), phone_number("111@lid")) == ("111", None)
    assert is_among(["9@lid", "111@s.whatsapp.net"], ["whatsapp:+111"])
    assert not is_among(["111@lid"], ["whatsapp:111"])
    assert not is_among(["111"], ["discord:111"])
