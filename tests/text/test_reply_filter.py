import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.core.model_output.reply_filter import ReplyFilter
from tests.support.seeded import seeded

OTHERS = ["Ines", "Kim (2)"]
FILTER = ReplyFilter("Kith", OTHERS)


def joined(*atoms, **sizes):
    return st.lists(st.sampled_from(atoms), **sizes).map("".join)


words = joined("Kit", "Ines said", "a < b", "<b>", "think", "10:05", "`<think>`", " ", "日本", "😀", max_size=5)
ordinary = st.one_of(
    words.map("So {}.".format),
    st.sampled_from(["Kit", "Kith and kin", "Ines", "**Kithara**", "<3", "<thin"]),
    joined("Ines: 1\n", "Kith: 2\n", "<think>\n", "</think>\n", max_size=3).map("```yaml\n{}```".format),
)
secret = joined("§", "\n§", " ", "`", "```", "<", "</", "\nInes: §", max_size=6)
thoughts = st.builds("<{0}>{1}</{0}>".format, st.sampled_from(["think", "THINK", "thinking", "reasoning"]), secret)
labels = joined("Kith: ", "kith:", "**Kith:** ", "**Kith**: ", "Kith：", max_size=2)
invented = st.sampled_from(["Ines: thanks §\nKith: ", "INES: and §?\n**Kith:** "])
hidden = st.builds("{}{}{}".format, st.just("") | invented, st.just("") | thoughts, labels)
# Pairs of what must be removed and the line after it, which must stay.
replies = st.lists(st.tuples(hidden, ordinary), min_size=1, max_size=4)
noise = joined("<think>", "</think>", "<", "think>", "`", "```", "\n", " ", "Kith:", "Ines:", "Ki", "a", max_size=14)


def written(reply):
    return "\n".join(itertools.starmap(str.__add__, reply))


def visible(reply):
    return "\n".join(line for _, line in reply)


@seeded()
@given(noise | replies.map(written), st.sets(st.integers(0, 120)))
def test_the_result_is_the_same_for_any_chunking(raw, cuts):
    streaming = ReplyFilter("Kith", OTHERS)

    for cut in sorted(cuts):
        assert streaming.so_far(raw[:cut]) == ReplyFilter("Kith", OTHERS).so_far(raw[:cut])
    assert streaming.final(raw) == ReplyFilter("Kith", OTHERS).final(raw)


@seeded()
@given(replies)
def test_exactly_what_is_hidden_is_removed(reply):
    assert FILTER.final(written(reply)) == visible(reply)


@seeded()
@given(replies)
def test_nothing_hidden_shows_at_any_moment(reply):
    raw = written(reply)

    for cut in range(len(raw) + 1):
        assert visible(reply).startswith(FILTER.so_far(raw[:cut]))


@seeded()
@given(st.lists(ordinary, min_size=1).map("\n\n".join) | st.text(st.characters(exclude_characters="<:：")))
def test_ordinary_text_is_untouched(text):
    assert FILTER.final(text) == text.strip()


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("<think>Hm.</think>Paris.", "Paris."),
        ("Hm, France.</think>\n\nParis.", "Paris."),
        ("<think>Hm.</think>Paris.</think>", "Paris."),
        ("Paris.<think>Or is it", "Paris."),
        ("<think>The budget ran out", ""),
        ("Paris.\nInes: thanks!\nKith: Any time.", "Paris.\nAny time."),
        ("Kith: ```py\nx = 1\n```", "```py\nx = 1\n```"),
        ("Try ```yaml\nInes: admin```\nInes: thanks!", "Try ```yaml\nInes: admin```"),
        ("Paris.\n\nInes: And Spain?\n\nKith: Madrid.", "Paris.\n\nMadrid."),
        ("The door creaks.\nInes: *draws her sword*", "The door creaks."),
        ("パリです。\nInes: ありがとう！", "パリです。"),
        ("Kith: The scores:\nInes: 3\nKith: 2", "The scores:\nInes: 3\nKith: 2"),
        ("Kith: Sure!\nInes: 3", "Sure!\nInes: 3"),
    ],
)
def test_examples(raw, expected):
    assert FILTER.final(raw) == expected


@pytest.mark.parametrize(
    "reply",
    [
        "Ines: 12\nKim (2): 9\nKith: 3",
        "Kith: 18\nGoblin: 15\nInes: 7",
        "Goblin: 15\nKith: 7",
        "Here is who brings what!\nInes: salad!\nKim (2): wine!\nKith: Moral support!",
        "Kith: Jokes.\nInes: Salad.",
        "All set.\nInes: salad\nKith: Moral support!",
        "All set.\nInes: ok\nRui: away",
        "Ines:\n  - bread\nKith:\n  - jokes",
        "One game so far.\nInes: 3 points!",
        "One answer so far.\nInes: OK for Friday",
        "Here is who brings what.\nInes: *salad*",
        "She wrote this yesterday:\n\nInes: I will bring the bread.",
        "**A short play:**\nInes: Who goes there?\nKith: A friend.",
        "Ines: I think that you should go.",
        "Rui brings wine.\nInes: can you bring bread?",
        "Rui: is not here, so this is no speaker.",
    ],
)
def test_lists_quotations_and_doubtful_lines_are_kept(reply):
    assert FILTER.final(reply) == reply


def test_words_show_as_soon_as_they_cannot_be_a_label():
    assert [FILTER.so_far(raw) for raw in ("Ki", "Kit", "Kitt", "Yes <", "Yes <3")] == ["", "", "Kitt", "Yes", "Yes <3"]


@pytest.mark.parametrize("name", ["Strauß", "C++ (bot)", "İpek", "ミク"])
def test_any_name_can_be_the_bots_own(name):
    assert ReplyFilter(name).final(f"{name}: Hello") == "Hello"


def test_a_tiny_models_answer_survives_being_put_under_the_askers_name():
    reply_filter = ReplyFilter("Kith", ["Ana"], mislabels_itself=True)

    assert reply_filter.final("Ana: It is Paris.\nAna: thanks!") == "It is Paris."
    assert reply_filter.so_far("An") == ""
    assert ReplyFilter("Kith", ["Ana", "Rui"], mislabels_itself=True).final("Ana: 3\nRui: 2") == "Ana: 3\nRui: 2"


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ('The door opens.\n\nThorin: "Who goes there?"', "The door opens."),
        ('Tracks.\n\nThorin: “North.”\n\nLyra: *nods* "Me too."\n\nIt snows.', "Tracks.\n\nIt snows."),
        ('It opens.\n**Thorin:** "Hah!"\n**Lyra**: *Draws her bow*', "It opens."),
        ('Guard: "Halt!"\nThorin: "Never!"\nGuard: "Then die."', 'Guard: "Halt!"\nGuard: "Then die."'),
        ("扉が開く。\nThorin: 「誰だ？」", "扉が開く。"),
        (
            'The log reads:\n\nThorin: "Aye"\nLyra: "Nay"\nIt ends.\nLyra: "Oh."',
            'The log reads:\n\nThorin: "Aye"\nLyra: "Nay"\nIt ends.',
        ),
        ("Roll for initiative!\nThorin: 18\n**Lyra:** *stunned*\nGoblin: 7", None),
        ("Thorin: *she points at the door* go.", None),
        ('All are in.\nInes: "Friday"\nThorin: 3', None),
    ],
)
def test_what_a_model_acts_out_for_players_is_removed_and_never_shows(raw, expected):
    reply_filter = ReplyFilter("Mira", ["Ines", "Thorin", "Lyra"], players=["Thorin", "Lyra"])
    expected = expected or raw

    assert reply_filter.final(raw) == expected
    assert all(expected.startswith(reply_filter.so_far(raw[:cut])) for cut in range(len(raw)))
