"""Which entries a conversation calls up, from the file to the texts."""

import json
import random

import pytest
import regex

from bot.core.macros.expander import MacroExpander
from bot.memory.lore.activation import LoreScanContext, activate
from bot.memory.lore.index import LoreIndex
from bot.memory.lore.patterns import compile_pattern, literals
from bot.transfer.reader import ImportRow
from bot.transfer.tavern.lorebooks import read_book
from repositories.memory.lore import Lorebook, StoredLoreEntry
from tests.tavern.files import entry, world_info


def index_of(document):
    book, *entries = (each.fields for each in read_book(document, "Book", "") if isinstance(each, ImportRow))
    stored = [StoredLoreEntry(each["id"], book["id"], json.dumps(each["fields"])) for each in entries]
    return LoreIndex([Lorebook(book["id"], "Book", None, True, json.dumps(book["options"]), 0)], stored)


def run(index, *said, tokens=1000, seed="", **more):
    macros = MacroExpander("Mira", "Ben (2)", values={"description": "a lighthouse keeper"}, seed=seed)
    return activate(
        index, LoreScanContext([f"Ben (2): {each}" for each in said], macros, "mira", tokens, 2, seed=seed, **more)
    )


def called(document, *said, **more):
    return [each.text for each in run(index_of(document), *said, **more).entries]


@pytest.mark.parametrize(
    ("fields", "hit", "miss"),
    [
        ({"key": ["king"]}, "Long live the KING!", "not to my liking"),
        ({"key": ["king"], "matchWholeWords": False}, "to my liking", "the kin"),
        ({"key": ["Rose"], "caseSensitive": True}, "ask Rose", "a rose"),
        ({"key": ["old harbour"]}, "the old harbour's wall", "the bold harbour"),
        ({"key": ["C++"]}, "in c++, yes", "in C"),
        ({"key": ["o'hare"]}, "O’Hare", "hare"),
        ({"key": ["Straße"]}, "STRASSE", "Straßenbahn"),
        ({"key": ["竜"]}, "昨日竜を見た", "昨日猫を見た"),
        ({"key": ["Aria"]}, "昨日Ariaを見た", "Arias"),
        ({"key": ["🐉"]}, "look🐉", "look"),
        ({"key": "elf, dwarf"}, "a dwarf", "a shelf"),
        ({"key": ["/drag(on|ons)\\b/i"]}, "DRAGONS", "dragonfly"),
        ({"key": ["/\\d{4}/"]}, "in 1999", "in 99"),
        ({"key": ["/(?<a>ha)\\k<a>[^]!/"]}, "haha\n!", "ha !"),
        ({"key": ["/\\x01{{user}}:[^\\x01]*hello/"]}, "oh hello", "bye"),
        ({"key": ["{{char}}'s boat"]}, "Mira's boat", "Ben's boat"),
        ({"key": ["/(/", "gull"]}, "a gull", "("),
        ({"keys": ["gr[ae]y"], "use_regex": True}, "Grey", "gry"),
        ({"keys": ["Mr. X"], "use_regex": True, "extensions": {"display_index": 0}}, "Mr. X", "Mrs X"),
        ({"key": ["sea"], "keysecondary": ["a1", "b1"], "selectiveLogic": 0}, "sea b1", "sea"),
        ({"key": ["sea"], "keysecondary": ["a1", "b1"], "selectiveLogic": 1}, "sea a1", "sea a1 b1"),
        ({"key": ["sea"], "keysecondary": ["a1", "b1"], "selectiveLogic": 2}, "sea", "sea b1"),
        ({"key": ["sea"], "keysecondary": ["a1", "b1"], "selectiveLogic": 3}, "sea a1 b1", "sea a1"),
        ({"key": ["sea"], "keysecondary": ["a1"], "selective": False}, "sea", "a1"),
    ],
)
def test_keys(fields, hit, miss):
    book = world_info(fields | {"content": "lore"})

    assert (called(book, hit), called(book, miss)) == (["lore"], [])


@pytest.mark.parametrize(
    ("fields", "options", "is_called"),
    [
        ({}, {}, False),
        ({"scanDepth": 3}, {}, True),
        ({}, {"scan_depth": 3}, True),
        ({"scanDepth": 0}, {"scan_depth": 3}, False),
        ({"constant": True, "cooldown": "never"}, {}, True),
        ({"content": "@@scan_depth 3\n@@unknown\nlore"}, {}, True),
        ({"key": ["lighthouse"], "matchCharacterDescription": True}, {}, True),
        ({"constant": True}, {}, True),
        ({"constant": True, "disable": True}, {}, False),
        ({"constant": True, "probability": 0}, {}, False),
        ({"constant": True, "probability": 0, "useProbability": False}, {}, True),
        ({"constant": True, "triggers": ["swipe"]}, {}, False),
        ({"constant": True, "characterFilter": {"names": ["Mira"], "isExclude": True}}, {}, False),
        ({"constant": True, "characterFilterNames": ["Mira"]}, {}, True),
        ({"constant": True, "characterFilterTags": ["horror"]}, {}, False),
    ],
)
def test_conditions(fields, options, is_called):
    book = world_info(entry("gull", "lore") | fields, **options)

    assert called(book, "a gull", "hm", "well", persona_labels={"mira"}) == ["lore"] * is_called


def test_part_of_a_word_is_found_whatever_its_length_and_place():
    keys = ["qrstuvwxy"[:length] for length in range(1, 10)]
    index = index_of(world_info(*(entry(key, key, matchWholeWords=False, preventRecursion=True) for key in keys)))

    for shift in range(4):
        assert [each.text for each in run(index, "-" * shift + keys[-1]).entries] == keys


def test_recursion_follows_mentions_until_something_stops_it():
    def chain(first=None, second=None, **options):
        entries = entry("cow", "knows dog", **first or {}), entry("dog", "knows cow, cat", **second or {})
        return called(world_info(*entries, entry("cat", "naps"), **options), "the cow")

    assert chain() == chain(second={"delayUntilRecursion": 2}) == ["knows dog", "knows cow, cat", "naps"]
    assert chain({"preventRecursion": True}) == chain(second={"excludeRecursion": True}) == ["knows dog"]
    assert chain(recursive_scanning=False) == ["knows dog"]


def test_the_budget_serves_constants_then_higher_orders_then_recursion():
    texts = {name: name.ljust(30, ".") for name in ("low", "high gull", "constant", "recursive")}
    entries = (
        entry("sea", texts["low"], order=1),
        entry("sea", texts["high gull"], order=9),
        entry("", texts["constant"], constant=True, order=0),
        entry("gull", texts["recursive"], order=99),
        entry("sea", texts["high gull"], order=8),
    )
    ranked = [texts[name] for name in ("constant", "high gull", "low", "recursive")]

    for count in range(5):
        assert called(world_info(*entries), "sea", tokens=count * 10 + 5) == ranked[:count]
    assert called(world_info(*entries, token_budget=20), "sea") == ranked[:2]


def test_one_entry_of_an_inclusion_group_gets_in():
    rivals = entry("sea", "calm", group="weather"), entry("sea", "storm", group="weather, mood")
    preferred = entry("sea", "fog", group="weather", groupOverride=True)

    assert {tuple(called(world_info(*rivals), "sea", seed=str(n))) for n in range(12)} == {("calm",), ("storm",)}
    assert called(world_info(*rivals, preferred), "sea") == ["fog"]


def test_a_runaway_pattern_is_given_up_and_costs_no_other_entry():
    index = index_of(world_info(entry("/(a|aa)+$/", "never"), entry("gull", "lore")))

    for _ in range(4):
        result = run(index, "gull " + "a" * 80 + "!")
        assert ([each.text for each in result.entries], result.too_slow) == (["lore"], {"/(a|aa)+$/"})
    assert not run(index, "aa").entries


@pytest.mark.parametrize("source", ["((a{999}){999}){999}", "(?x)(a{9 9 9}){9 9 9}", "(?R)", "(" * 900, "a" * 2000])
def test_a_pattern_that_would_be_costly_to_compile_is_refused(source):
    with pytest.raises(ValueError, match=r"."):
        compile_pattern(source, "")


def test_skipping_a_pattern_for_its_literals_never_loses_a_match():
    chance, matches = random.Random(9), 0
    parts = [*"aabbc|?*+.^", "(", ")", "(?:", "(?!", "[ab]", "[^)|]", "\\b", "\\x61", "\\|", "{0,2}", "{2}"]
    for _ in range(1200):
        source = "".join(chance.choices(parts, k=chance.randint(1, 7)))
        try:
            pattern = compile_pattern(source, "")
        except ValueError:
            continue
        text = "".join(chance.choices("abc |", k=6))
        if literals(source) and regex.search(pattern, text):
            matches += 1
            assert any(each in text for each in literals(source)), (source, text)
    assert matches > 20
