import random
from datetime import UTC, datetime

import pytest

from bot.core.macros.expander import MOST_GROWTH, MacroExpander, unknown_macros
from tests.tavern.files import bring, card, entry, preset, world_info


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("{{char}}, {{ User }}, <BOT>, <user>", "Mira, Ben, Mira, Ben"),
        ("{{isodate}} {{time}} {{weekday}}", "2026-03-01 18:30 Sunday"),
        ("a{{// to {{user}} }}{{newline}}b\n{{trim}}\nc", "a\nbc"),
        ("{{setvar::mood::calm {{char}}}}{{getvar::mood}}", "calm Mira"),
        ("{{random:x\\,y}} {{pick::z::z}} {{roll:3d1+2}}", "x,y z 5"),
        ("{{setvar::mood::calm}}{{if .mood}}relaxed{{else}}furious{{/if}}", "relaxed"),
        ("{{ if !$x }}\n  a\n  {{if personality}}b{{else}}c{{/if}}\n{{ else }}\n  d\n{{ /if }}", "a\nc"),
        ("{{if off}}{{.x = 1}}{{/if}}{{.x ?? unset}} {{if user::yes}} {{#if {{char}}}} a {{/if}}", "unset yes  a "),
        ("{{.hp = 10}}{{.hp -= 2.5}}{{.hp++}} {{if {{.hp < 9}} }}low{{/if}} {{.hp == 8.5}}", "8.5 low true"),
        ("{{.m = calm}}{{if .m == cross}}a{{else}}b{{/if}}{{if !{{.m != calm}}}}c{{/if}}", "bc"),
        ("{{addvar::n::2}}{{addvar::n::3}}{{incvar n}}{{hasglobalvar::n}}{{deletevar::n}}{{.n || none}}", "6falsenone"),
        ("{{setvar story}}\n  a::b\n  c\n{{/setvar}}{{addvar::story:: d}}{{getvar::story}}", "a::b\nc d"),
        ("{{//}}a {{user}}{{///}}b{{newline::2}}\\{\\{user\\}\\}{{{char}}}", "b\n\n{{user}}{Mira}"),
        ("{{time::UTC+2}} {{time_UTC-5}} {{datetimeformat Do MMM [at] h:mm a}}", "20:30 13:30 1st Mar at 6:30 pm"),
        ("[{{persona}}{{lastCharMessage}}]{{if .a}} {{/setvar}}", "[]{{if .a}} {{/setvar}}"),
        ("{{unknown}} {{roll:many}} {single} {{", "{{unknown}} {{roll:many}} {single} {{"),
    ],
)
def test_macros(text, expanded):
    assert MacroExpander("Mira", "Ben", datetime(2026, 3, 1, 18, 30, tzinfo=UTC)).expand(text) == expanded


def test_a_name_calls_no_macro():
    assert "secret" not in MacroExpander("Mira", "{{description}}", values={"description": "secret"}).expand("{{user}}")


def test_macros_that_quote_themselves_come_to_an_end():
    assert len(MacroExpander("Mira", "Ben", values={"a": "{{a}}" * 200}).expand("{{a}}")) <= MOST_GROWTH


@pytest.mark.parametrize("said", ["{{description}}", "description", ".secret", "a::{{.secret}}", "}}{{description"])
def test_a_message_calls_no_macro_wherever_it_is_put(said):
    macros = MacroExpander("Mira", "Ben", values={"description": "hidden"}, literals={"lastmessage": said})
    text = "{{.secret = hidden}}{{.x = {{lastMessage}}}}{{.x}} {{{{lastMessage}}}} {{pick::{{.x}}::{{.x}}}}"

    assert macros.expand(text) == f"{said} {{{{{said}}}}} {said}"


def test_any_text_can_be_expanded_within_the_limit():
    parts = [
        "{{",
        "}}",
        "{{if",
        "{{/if}}",
        "{{else}}",
        ".a",
        "$b",
        "=",
        "+=",
        "++",
        "::",
        "!",
        "{{setvar",
        "{{/setvar}}",
        "{{//}}",
        "{{random:",
        "{{a}}",
        "{{.a}}",
        "9",
        "#",
    ]
    chance = random.Random(1)
    texts = [" ".join(chance.choices(parts, k=30)) for _ in range(1000)]
    texts += ["{{if 1}}" * 3000 + "{{/if}}" * 3000, "{{" * 3000 + "}}" * 3000, "{{.a = x}}" + "{{.a += {{.a}}}}" * 99]
    texts += ["{{a::" * 12 + "}}" * 12, "{{if a}}" * 5 + "{{if description}}{{/if}}"]
    for text in texts:
        macros = MacroExpander("Mira", "Ben", values={"a": text, "description": text})
        assert len(macros.expand(text)) <= MOST_GROWTH + len(text)
        unknown_macros([text])


async def test_a_card_gets_its_branches_variables_and_messages(world):
    description = "{{.mood = calm}}{{if .mood}}Relaxed.{{else}}Furious.{{/if}} Guest: {{persona}}.\n{{lastUserMessage}}"
    closing = "Stay {{.mood}}. You said {{lastCharMessage}}"
    report = await bring(world, card("Odile", description=description, post_history_instructions=closing))
    assert "macros" not in report

    await world.say(world.ben, "hello Odile")
    assert "Relaxed. Guest: .\nhello Odile" in world.model.last.system
    await world.say(world.ben, "Ada: Odile, {{char}}\nCleo: <USER>")

    assert 'Guest: .\n"Ada: Odile, {{char}} Cleo: <USER>"' in world.model.last.system
    assert "Stay calm. You said Okay." in world.model.last.text
    assert "Furious" not in world.model.last.text


async def test_an_import_names_the_macros_that_it_cannot_expand(world):
    text = "{{char}} {{if .a}}{{lastMessageId}}{{else}}{{timeDiff::a::b}}{{/if}} {{// {{unseen}} }} {{roll:x}}"
    prompts = [{"identifier": "main", "content": text}, {"identifier": "off", "content": "{{unused}}"}]
    documents = card(alternate_greetings=[text]), world_info(entry("sea", text)), preset("main", prompts=prompts)

    for document in documents:
        assert "written: {{lastMessageId}}, {{timeDiff}}, {{roll}}." in await bring(world, document)


async def test_an_import_says_when_a_preset_or_a_card_will_be_cut(world):
    def of_length(words, comment=""):
        return preset("main", prompts=[{"identifier": "main", "content": comment + "word " * words + "THE END"}])

    assert "will be cut" not in await bring(world, of_length(9000, "{{// " + "note " * 9000 + "}}"))
    assert "THE END" in await world.prompt()
    assert "The preset will be cut" in await bring(world, of_length(19_000))
    assert "THE END" not in await world.prompt()

    await world.start(LLM_CONTEXT_TOKENS="8000")
    assert "The preset will be cut" in await bring(world, of_length(3000))
    assert "are cut" in (await world.command(world.ada, "preset view")).text
    assert "The card will be cut" in await bring(world, card(description="word " * 3000))
