from typing import Literal

import pytest

from bot.commands.built_in import built_in_commands
from bot.commands.framework.declaration import command
from bot.commands.framework.text_syntax import find_command, looks_like_command, read_options
from locales import Catalog, Refusal


@command("ping")
async def ping(call): ...


@command("note add")
async def add_note(call, text: str): ...


@command("note set")
async def set_note(call, key: str, value: str, scope: Literal["group", "here"] = "group"): ...


def parse(line):
    found, rest = find_command(line, [ping, add_note, set_note])
    return found, read_options(found, rest)


@pytest.mark.parametrize("line", ["/ping", "  /ping ", "/ note add x", "/ヘルプ"])
def test_a_slash_and_a_word_look_like_a_command(line):
    assert looks_like_command(line)


@pytest.mark.parametrize("line", ["ping", "/", "/usr/bin is full", "// a comment", "/2 of it", "either /ping or not"])
def test_other_slashes_do_not(line):
    assert not looks_like_command(line)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("/note set zone Europe/Lisbon", {"key": "zone", "value": "Europe/Lisbon"}),
        ("/NOTE  Set zone two  words\nand a line", {"key": "zone", "value": "two  words\nand a line"}),
        ("/note set VALUE: two words key:zone", {"key": "zone", "value": "two words"}),
        ("/note set zone two words scope:here", {"key": "zone", "value": "two words", "scope": "here"}),
        ('/note set "my zone" "two words" here', {"key": "my zone", "value": "two words", "scope": "here"}),
        ('/note set zone value:"a scope:b" scope:here', {"key": "zone", "value": "a scope:b", "scope": "here"}),
        ('/note set zone ""', {"key": "zone", "value": ""}),
        ("/note set zone", {"key": "zone"}),
    ],
)
def test_options_are_read_by_name_or_in_order(line, expected):
    assert parse(line) == (set_note, expected)


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("“from a phone”", "from a phone"),
        ("it's Rui's turn", "it's Rui's turn"),
        ('"Hi" she said', '"Hi" she said'),
        ('an "open quote', 'an "open quote'),
        ("when: 12:30 at https://example.org", "when: 12:30 at https://example.org"),
        ('"the text: stays"', "the text: stays"),
        ("text: first text: second", "first text: second"),
    ],
)
def test_free_text_arrives_as_it_was_meant(typed, text):
    assert parse(f"/note add {typed}") == (add_note, {"text": text})


@pytest.mark.parametrize(
    ("line", "hint"),
    [("/pong", "/help"), ("/note", "/note add <text>"), ("/note ad x", "/note add <text>"), ("/ping me", "/ping")],
)
def test_a_mistake_is_refused_with_a_hint(line, hint):
    with pytest.raises(Refusal) as refusal:
        parse(line)
    assert hint in refusal.value.explain(Catalog().default)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("/config set budget 1 tokens/day", ["budget", "1 tokens/day"]),
        ("/config set budget 5 dollars a month", ["budget", "5 dollars a month"]),
        ("/config set trigger_words 42 group chat", ["trigger_words", "42 group chat"]),
        ("/config set catch_up_minutes 5 conversation", ["catch_up_minutes", "5", "conversation"]),
        ("/scene use 1 2", ["1", "2"]),
        ("/scene use 3 little pigs", ["3 little pigs"]),
    ],
)
def test_a_number_is_a_whole_value_only_if_what_follows_fits_the_next_options(line, expected):
    assert list(read_options(*find_command(line, built_in_commands())).values()) == expected
