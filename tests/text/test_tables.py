import pytest

from bot.core.formatting.tables import flatten_tables


@pytest.mark.parametrize(
    "table",
    [
        "| City | Rain |\n| --- | ---: |\n| Porto | 12 |",
        "City | Rain\n:-|:-:\nPorto | 12",
        "| **City** | Rain |\r\n|---|---|\r\n| **`Porto`** | `12` |",
    ],
)
def test_a_narrow_table_becomes_an_aligned_block(table):
    assert flatten_tables(f"Here:\n{table}\nDone.") == "Here:\n```\nCity   Rain\n-----  ----\nPorto  12\n```\nDone."


def test_wide_characters_line_up():
    assert flatten_tables("a | b\n-|-\n東京 | 1\nx | 2") == "```\na     b\n----  -\n東京  1\nx     2\n```"


@pytest.mark.parametrize(("cell", "shown"), [(r"a \| b", "a | b"), ("`x**2`", "x**2"), ("2**3**4", "2**3**4")])
def test_what_a_cell_says_is_kept(cell, shown):
    assert flatten_tables(f"| Formula |\n|---|\n| {cell} |").split("\n")[3] == shown


def test_ragged_rows_lose_nothing():
    assert flatten_tables("| a | b |\n|-|-|\n| 1 |\n| 2 | 3 | 4 |") == "```\na  b\n-  -  -\n1\n2  3  4\n```"


def test_a_wide_table_becomes_a_list():
    story = "long " * 12 + "story"

    flattened = flatten_tables(f"| **City** | Notes |\n|-|-|\n| Porto | {story} |\n| | |\n| *Faro* | |")

    assert flattened == f"- **City:** Porto\n  **Notes:** {story}\n- **City:** *Faro*"


@pytest.mark.parametrize(
    "text",
    [
        "Use ls | wc\nor cat | wc.",
        "||a spoiler||\n||and another||",
        "| a | header so far |",
        "```\na | b\n-|-\n1 | 2\n```",
        "As written: ```a | b\n-|-\n1 | 2```",
    ],
)
def test_what_is_no_table_is_untouched(text):
    assert flatten_tables(text) == text
