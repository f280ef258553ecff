"""The ways in which models write references, and what only looks like one."""

import pytest

from bot.chat.references import CitedText
from bot.core.formatting.splitting import split_message
from bot.core.model_output.references import before_unfinished_reference
from repositories.turns.citations import Citation

GIVEN = {name: Citation(0, platform_id=name) for name in ("m1", "m3", "m4", "m5", "m12", "m14", "doc1")}
FORMS = ["[m12]", "[M12]", "(m12)", "【m12】", "【m12†source】", "[^m12]", "[[m12]]", r"\[m12\]", "[ m12 ]", "([m12])"]
FORMS += ["[m12](https://made.up/1)", "(see [m12])", "[source: m12]", "**[m12]**", "[m12][m12]", "[m12, m99]"]


def cited(written, given=GIVEN):
    """The reply, with `<name>` wherever it cites."""
    reply = CitedText().followed_by(written, given)
    text = reply.text
    for each in reversed(reply.citations):
        text = f"{text[: each.offset]}<{each.platform_id}>{text[each.offset :]}"
    return text


def test_every_form_is_cited_if_it_was_given_and_otherwise_leaves_no_trace():
    for form in FORMS:
        assert cited(f"Braga {form}. Fine.") == "Braga<m12>. Fine.", form
        assert cited(f"Braga. {form} Fine.") == "Braga.<m12> Fine.", form
        assert cited(f"Braga {form} it is".replace("12", "77")) == "Braga it is", form


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("A [m12, m14]. B [m3][m4], [m5] and [doc1, p. 3].", "A<m12><m14>. B<m3><m4><m5><doc1>."),
        ("A [m3-m5]. B [m1–14].", "A<m3><m4><m5>. B<m1><m14>."),
        ("A[m1]. B [m1]. C. [m3]. D [m4]x", "A<m1>. B. C.<m3> D<m4> x"),
        ("Braga.\n\n**Source:** [m1]", "Braga.<m1>"),
        ("Braga. Source: [m99]. In May, see [m1].", "Braga. In May<m1>."),
        ("Braga.\n\nSources:\n- [m1]\n- [m99]\n\nEnjoy!", "Braga.<m1>\n\nEnjoy!"),
        ("- [m1] Ana: turkey\n- [m99] Rui: wine\n- Eva: [m3]", "- Ana: turkey<m1>\n- Rui: wine\n- Eva:<m3>"),
        ("According to [m1], it is Braga.", "It is Braga.<m1>"),
        ("ブラガです【m1】。出典：[m99]", "ブラガです<m1>。"),
        ("It ran out of room [m1", "It ran out of room"),
        ("[m99]", ""),
    ],
)
def test_what_only_served_a_reference_goes_with_it(written, expected):
    assert cited(written) == expected


def test_what_is_no_reference_stays():
    for text in ("`a[m1]`\n```\nb = [m1]\n```", "Take the M25 (M25), m1.", "Roll [d20] or [d6]", "f(m1) [1] [m1x]"):
        assert cited(text) == text
    assert cited("Area (m2), a[m1], [M25] [m1].", {"doc1": GIVEN["doc1"]}) == "Area (m2), a[m1], [M25]."


def test_no_part_of_a_reference_shows_while_it_streams():
    for form in ("[m12, m14]", "【m12】", "[^m12]", "(m12)", "[[m12]]", "[doc1](https://made.up/1)", "[source: m12]"):
        for end in range(len(form) + 1):
            shown = CitedText().followed_by(before_unfinished_reference(f"Braga {form[:end]}"), GIVEN).text
            assert not any(map(str.isdigit, shown)), shown
            assert shown == "Braga" or "source" in form, shown


def test_a_long_reply_is_never_split_inside_a_link():
    link = "[2024-03-01](<https://discord.com/channels/1/2/3>)"
    for length in range(50, 101):
        assert any(link in part for part in split_message(f"{'あ' * length}{link}{'あ' * 20}", 100))
