import re

import pytest
import regex
from hypothesis import example, given
from hypothesis import strategies as st

from bot.core.formatting.code_blocks import close_fence
from bot.core.formatting.splitting import split_message
from tests.support.seeded import seeded

GRAPHEMES = ["👩‍👩‍👧‍👦", "🇵🇹", "👍🏽", "e\u0301", "\u1112\u1161\u11ab", "1️⃣", "😀"]
# How Discord finds a block: from any three backticks to the next three.
DISCORD_BLOCK = re.compile(r"```(?:([a-z+]*)\n)?(.*?)```", re.DOTALL)

limits = st.integers(100, 180)


def runs_of(*atoms):
    run = st.builds(str.__mul__, st.sampled_from(atoms), st.sampled_from([1, 1, 1, 2, 9, 40, 130]))
    return st.lists(run, min_size=1, max_size=10).map("".join)


prose = runs_of("Word ", "X", "End. ", "日本。", " ", "\n", "\n\n", "\r\n", " `Inline` ", *GRAPHEMES)
blocks = st.builds(
    "{}```{}={}{}```{}".format,
    st.sampled_from(["\n", " ", "\n  "]),
    st.sampled_from(["", "\n", "py\n", "c++\n"]),
    prose,
    st.sampled_from(["\n", ""]),
    st.sampled_from(["\n", " "]),
)
markdown = st.lists(prose | blocks, max_size=5).map("".join)
anything = runs_of("`", "```", "````", "```py\n", "`" * 10 + "l" * 20 + "\n", "\n", " ", "a", "\u0301", "\ud83d", "😀")


def units(text):
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def as_read(text):
    """Each grapheme that a reader sees, with the language of its block, or None in prose."""
    pieces = DISCORD_BLOCK.split(text)
    spans = [(None, pieces[0])]
    for language, code, after in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        spans += [(language or "", code), (None, after)]
    return [(language, it) for language, span in spans for it in regex.findall(r"\X", span) if it.strip()]


@seeded()
@given(anything | markdown | st.text(), limits)
@example("\ud83d" * 300, 100)
@example("e" + "\u0301" * 300, 100)
@example("```py" + "\n" * 300 + "x", 100)
def test_any_text_becomes_parts_that_fit_and_are_not_blank(text, limit):
    for part in split_message(text, limit):
        assert units(part) <= limit
        assert part.strip()


@seeded()
@given(anything, limits)
def test_only_fences_and_white_space_are_ever_added_or_dropped(text, limit):
    def substance(text):
        return re.sub(r"[\s`apyl]", "", text)  # those letters may be a fence's language

    assert substance("".join(split_message(text, limit))) == substance(text)


@seeded()
@given(markdown, limits)
def test_the_parts_read_as_the_whole_does(text, limit):
    """So nothing is lost or reordered, graphemes are whole, and code is still code, in its language."""
    parts = split_message(text, limit)

    assert [seen for part in parts for seen in as_read(part)] == as_read(text)
    assert all(part.count("```") % 2 == 0 and as_read(part) for part in parts)


@seeded()
@given(markdown)
def test_what_fits_is_left_alone(text):
    assert split_message(text, units(text) + 100) == ([text.strip()] if text.strip() else [])


@seeded()
@given(prose, prose, limits)
def test_more_text_changes_only_the_last_parts(text, more, limit):
    settled = split_message(text, limit)[:-2]

    assert split_message(text + more, limit)[: len(settled)] == settled


def test_a_long_block_is_closed_and_reopened_between_its_lines():
    lines = [f"    total += {number:>12}" for number in range(240)]

    parts = split_message("```python\n" + "\n".join(lines) + "\n```", 2000)

    assert len(parts) == 4
    assert all(part.startswith("```python\n") and part.endswith("\n```") and len(part) <= 2000 for part in parts)
    assert [line for part in parts for line in part.split("\n")[1:-1]] == lines


def test_a_longer_fence_keeps_the_shorter_ones_inside_it():
    parts = split_message("````md\n" + "```py\nx = 1\n```\n" * 20 + "````", 100)

    assert all(part.startswith("````md\n") and part.endswith("\n````") for part in parts)
    assert "".join(parts).count("```py") == 20


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("a" * 60 + "\n\n", "b" * 10 + "\n" + "c" * 60),
        ("a" * 60 + "\n", "One. Two. " + "c" * 60),
        ("a" * 60 + ". ", "one two " + "c" * 60),
        ("あ" * 60 + "。", "い" * 60),
        ("Hi.\n\n" + "a" * 60 + " ", "b" * 60),
    ],
    ids=["paragraph", "line", "sentence", "Japanese sentence", "word, since the paragraph ends too soon"],
)
def test_the_most_natural_break_is_chosen(first, second):
    assert split_message(first + second, 100) == [first.strip(), second]


def test_a_long_grapheme_moves_whole_to_the_next_part():
    grapheme = "e" + "\u0301" * 80

    assert split_message("a" * 30 + grapheme, 100) == ["a" * 30, grapheme]


@pytest.mark.parametrize(
    ("so_far", "expected"),
    [
        ("Look:\n```py\nx = 1", ["Look:\n```py\nx = 1\n```"]),
        ("Look: ```py\nx = 1", ["Look: ```py\nx = 1\n```"]),
        ("Look:\n```py", ["Look:"]),
        ("```", []),
    ],
)
def test_a_block_that_is_still_being_written_is_closed_or_held_back(so_far, expected):
    assert split_message(so_far, 2000) == expected


@pytest.mark.parametrize(
    "text",
    ["```py\nx = 1```", "Run ```ls``` there.", "Type ``` to open one.", "Type `` ``` ``\nto open one.", "~~~\nHi"],
)
def test_no_fence_is_added_where_none_is_open(text):
    assert close_fence(text) == text
    assert split_message(text, 2000) == [text]


def test_a_limit_too_small_for_fences_is_refused():
    with pytest.raises(ValueError, match="at least"):
        split_message("Hi", 10)
