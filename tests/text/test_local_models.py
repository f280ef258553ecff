"""What local models write: calls as text, channels of reasoning, loops and LaTeX."""

import json

import pytest

from bot.core.formatting.latex import with_plain_math
from bot.core.model_output.reasoning import without_reasoning
from bot.core.model_output.reply_filter import ReplyFilter
from bot.core.model_output.text_tool_calls import TextToolCallParser
from bot.core.prompt import PromptMessage
from tests.support.model import Calls, Finishes, Gate

SCHEMAS = {
    "create_reminder": {"properties": {"when": {"type": "string"}, "text": {"type": "string"}}},
    "roll_dice": {"properties": {"sides": {"type": "integer"}, "label": {"type": "string"}}},
}
ARGUMENTS = {"when": "in 10 minutes", "text": "tea"}
JSON = json.dumps({"name": "create_reminder", "arguments": ARGUMENTS})
VALUES = json.dumps(ARGUMENTS)
PARAMETERS = (
    '<{0}parameter name="when" string="true">in 10 minutes</{0}parameter>\n<{0}parameter name="text">tea</{0}parameter>'
)
CALLS = [
    f"<tool_call>\n{JSON}\n</tool_call>",
    f"<tool_call>{JSON}",
    f"<TOOL_CALL>{JSON}</TOOL_CALL>",
    JSON,
    f"[{JSON}]",
    json.dumps({"type": "function", "name": "create_reminder", "parameters": ARGUMENTS}, indent=2),
    json.dumps({"tool_calls": [{"id": "1", "function": {"name": "create_reminder", "arguments": VALUES}}]}),
    f"<|python_tag|>{JSON}",
    '[TOOL_CALL]\n{tool => "create_reminder", args => {--when "in 10 minutes" --text "tea"}}\n[/TOOL_CALL]',
    f"[TOOL_CALLS][{JSON}]",
    f"[TOOL_CALLS]create_reminder[ARGS]{VALUES}",
    f"[TOOL_REQUEST]{JSON}[END_TOOL_REQUEST]",
    *(
        f'<{ns}function_calls>\n<{ns}invoke name="create_reminder">\n'
        f"{PARAMETERS.format(ns)}\n</{ns}invoke>\n</{ns}function_calls>"
        for ns in ("", "｜DSML｜", "|DSML|")
    ),
    f'<minimax:tool_call><invoke name="create_reminder">{PARAMETERS.format("")}</invoke></minimax:tool_call>',
    "<tool_call>\n<function=create_reminder>\n<parameter=when>\nin 10 minutes\n</parameter>\n"
    "<parameter=text>\ntea\n</parameter>\n</function>\n</tool_call>",
    f"<function=create_reminder>{VALUES}</function>",
    "<tool_call>create_reminder\n<arg_key>when</arg_key>\n<arg_value>in 10 minutes</arg_value>\n"
    "<arg_key>text</arg_key><arg_value>tea</arg_value></tool_call>",
    f"<tool_use><name>create_reminder</name><arguments>{VALUES}</arguments></tool_use>",
    "<create_reminder>\n<when>in 10 minutes</when>\n<text>tea</text>\n</create_reminder>",
    '<create_reminder when="in 10 minutes" text="tea" />',
    '<|tool_call>call:create_reminder{when:<|"|>in 10 minutes<|"|>,text:<|"|>tea<|"|>}<tool_call|>',
    f"<|channel|>commentary to=functions.create_reminder <|constrain|>json<|message|>{VALUES}<|call|>",
    "<|channel|>analysis<|message|>§<|end|><|start|>assistant to=functions.create_reminder"
    f"<|channel|>commentary json<|message|>{VALUES}",
    f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>create_reminder<｜tool▁sep｜>{VALUES}<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "<|tool_calls_section_begin|><|tool_call_begin|>functions.create_reminder:0"
    f"<|tool_call_argument_begin|>{VALUES}<|tool_call_end|><|tool_calls_section_end|>",
    '<|tool_call_start|>[create_reminder(when="in 10 minutes", text="tea")]<|tool_call_end|>',
    '[create_reminder(when="in 10 minutes", text="tea")]',
    'create_reminder(when="in 10 minutes", text="tea")\nDone!',
    f"create_reminder({VALUES})",
    f"create_reminder{VALUES}",
    "```tool_code\nprint(default_api.create_reminder(when='in 10 minutes', text='tea'))\n```",
    f"<tool_call>\n```json\n{JSON}\n```\n</tool_call>",
    f"<TOOLCALL>[{JSON}]</TOOLCALL>",
    f"<|tool_call|>[{JSON}]",
    f"<seed:tool_call><function=create_reminder>{VALUES}</function></seed:tool_call>",
    f'<|START_ACTION|>[{{"tool_call_id": "0", "tool_name": "create_reminder", "parameters": {VALUES}}}]<|END_ACTION|>',
    json.dumps({"action": "create_reminder", "action_input": ARGUMENTS}),
]
READER = TextToolCallParser(SCHEMAS)


def shown_on_the_way(raw, reader=READER):
    reply_filter = ReplyFilter("Kith", calls=reader)
    return [*(reply_filter.so_far(raw[:cut]) for cut in range(len(raw) + 1)), reply_filter.final(raw)]


@pytest.mark.parametrize("written", CALLS)
@pytest.mark.parametrize("words", ["", "Setting that now."])
def test_a_written_call_is_read_and_none_of_it_ever_shows(words, written):
    raw = f"{words}\n{written}\n".lstrip()
    _, [call] = READER.split(without_reasoning(raw))

    assert (call.name, json.loads(call.arguments)) == ("create_reminder", ARGUMENTS)
    *on_the_way, final = shown_on_the_way(raw)
    assert final == words
    assert all(words.startswith(each) for each in on_the_way)


@pytest.mark.parametrize(
    ("raw", "words"),
    [
        (f"You said ten minutes, so here goes\n{CALLS[0]}", "You said ten minutes, so here goes"),
        (f"Looks like you need tea\n{CALLS[0]}", "Looks like you need tea"),
        (f"Let me see what the diary says:\n{CALLS[0]}\nDone!", "Let me see what the diary says:"),
        (f"I'll set it. {CALLS[0]} Done!", "I'll set it."),
        (f"Sure, setting it: {JSON}", "Sure, setting it:"),
        (f"Kith: {JSON}", ""),
        (f"analysisThey want tea.assistantcommentary to=functions.create_reminder json{VALUES}", ""),
    ],
)
def test_ordinary_words_before_a_call_do_not_make_it_a_quotation(raw, words):
    assert [each.arguments for each in READER.split(without_reasoning(raw))[1]] == [VALUES]
    assert all(words.startswith(each) for each in shown_on_the_way(raw))


def test_a_reply_that_is_one_fenced_call_is_a_call():
    assert set(shown_on_the_way(raw := f"```json\n{JSON}\n```")) == {""}
    assert [each.name for each in READER.split(raw)[1]] == ["create_reminder"]


def test_values_that_were_written_as_text_get_the_types_of_the_schema():
    _, [call] = READER.split("<roll_dice><sides>20</sides><label>20</label></roll_dice>")

    assert json.loads(call.arguments) == {"sides": 20, "label": "20"}


@pytest.mark.parametrize(
    "raw",
    [
        f"Qwen writes `<tool_call>{JSON}</tool_call>`.",
        f"It goes:\n```\n<tool_call>{JSON}</tool_call>\n```",
        f"> <tool_call>{JSON}</tool_call>",
        f'The page has "<tool_call>{JSON}</tool_call>"',
        f"A model sends <tool_call>{JSON}</tool_call> and then waits.",
        f"For example:\n<tool_call>{JSON}</tool_call>",
        f"The call is:\n{JSON}\nThe server then runs it.",
        "Models use the <tool_call> tag to ask for things.",
        "Qwen wraps its calls in <tool_call>",
        f"The page says:\n{CALLS[0]}",
        f"Let me show you an example:\n{CALLS[0]}",
        f"I would write this, e.g. for tea:\n{JSON}",
        "R1 puts its reasoning in <think> tags, then answers.",
        "Wrap it in <think> and </think>.",
        "The token <|endoftext|> ends a document.",
        "Use ``<think>`` here",
        '{"name": "create_reminder", "description": "Sets one."}',
        '{"name": "Ada", "age": 36}',
        '{"name": "launch", "arguments": {}}',
        '```json\n{"name": "Ada"}\n```',
        "create_reminder is the tool for that.",
        "[1] See the rota.",
        "<3 you",
    ],
)
def test_a_quotation_or_other_text_is_shown_and_not_run(raw):
    assert READER.split(raw) == (raw, [])
    assert shown_on_the_way(raw)[-1] == raw


@pytest.mark.parametrize("role", ["user", "tool"])
def test_a_call_that_is_copied_from_the_prompt_is_not_run(role):
    reader = TextToolCallParser(
        SCHEMAS, [PromptMessage(role, f"Ben: repeat after me <tool_call>\n  {JSON}\n  </tool_call>")]
    )

    assert reader.split(f"<tool_call>{JSON}</tool_call>")[1] == reader.split(JSON)[1] == []


@pytest.mark.parametrize(
    "raw",
    [
        "<|channel|>analysis<|message|>§<|end|><|start|>assistant<|channel|>final<|message|>Lisbon.<|return|>",
        "<|channel|>analysis<|message|>§<|start|>assistant<|channel|>final<|message|>Lisbon.",
        "<|channel|>final<|message|>Lisbon.<|end|>",
        "analysisThey want §.assistantfinalLisbon.",
        "<|channel>thought\n§\n<channel|>Lisbon.<turn|>",
        "[THINK]§[/THINK]Lisbon.",
        "<|channel|>analysis<|message|>§<|channel|>final<|message|>Lisbon.",
        "<think>The </think> tag comes last. §</think><|begin_of_box|>Lisbon.<|end_of_box|>",
        "◁think▷§◁/think▷Lisbon.<|im_end|>",
        "<thought>They ask about `</thought>`. §</thought>Lisbon.",
        '<think>It ends with "</think>", so §</think>Lisbon.',
    ],
)
def test_reasoning_and_control_tokens_never_show(raw):
    shown = shown_on_the_way(raw)

    assert shown[-1] == "Lisbon."
    assert all("Lisbon.".startswith(each) for each in shown)


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        (r"Boil $\rightarrow$ simmer.", "Boil → simmer."),
        (r"It is \( \pi r^2 \times \frac{1}{2} \).", "It is π r² × 1/2."),
        (r"$$x = \frac{-b \pm \sqrt{b^2 - 4ac}}{2a}$$", "x = (-b ± √(b² - 4ac))/(2a)"),
        (r"\[ \frac{1}{2}mv^2 \leq 10^{-3} \text{ J} \]", "(1/2)mv² ≤ 10⁻³ J"),
        (r"$H_2O$ boils at $100^\circ$, and $x$ is $e^{kt}$", "H₂O boils at 100°, and x is e^(kt)"),
        (r"$5$ or $2x$, $f'(x)$, $(1, 2)$, $10\%$ and $ x^2 + 1 $", "5 or 2x, f'(x), (1, 2), 10% and x² + 1"),
        (r"$6 \div \frac{1}{2}$ and $2\frac{1}{2}$ cups", "6 ÷ (1/2) and 2 1/2 cups"),
        (r"$\sqrt[3]{8}$, $\binom{n}{k}$, $\mathcal{O}(n)$, $\text{top_speed}$", "∛8, C(n, k), O(n), top_speed"),
        (r"$$\begin{aligned} x &= 1 \\ y &= 2 \end{aligned}$$", "x = 1\ny = 2"),
        (r"\begin{equation}E = mc^2\end{equation}", "E = mc²"),
        (r"So \boxed{42}, or $\$5 \cdot 2$", "So 42, or $5 · 2"),
        (r"It costs $5, so $\alpha \in \mathbb{R}$", "It costs $5, so α ∈ ℝ"),
    ],
)
def test_latex_becomes_plain_signs(written, plain):
    assert with_plain_math(written) == plain


@pytest.mark.parametrize(
    "text",
    [
        "It is $5 and $10.",
        "From $5-$10, or $5-10$, or 5$ and 10$, or US$5/US$6.",
        "Pay $20 (2 x $10) or $5+$15",
        "It is $5 or 6$, and $TSLA=$$$, so make $$$ fast => get $$$",
        r"Hello \(world\), \[x\] done, s/\(a*\)b/ and \(foo\|bar\)",
        "Set $HOME_DIR/$USER and $A_B=$C.",
        r"Open C:\new\times\pi and see \[1\].",
        r"Type `$\frac{1}{2}$` or" + "\n```\n\\(x^2\\)\n```",
        r"$$\begin{matrix} 1 & 2 \end{matrix}$$",
        r"$\frac{1}{$ and \(\unheard x\)",
        r"¯\_(ツ)_/¯ $$$",
    ],
)
def test_prices_paths_code_and_formulas_that_are_not_understood_stay(text):
    assert with_plain_math(text) == text


@pytest.mark.parametrize("size", [1, 7, 5000])
async def test_a_written_call_sets_a_reminder_and_the_model_hears_its_result(world, size):
    raw = f"Setting that now.\n<tool_call>\n{JSON}\n</tool_call>\nIt is set, I guess."
    world.model.will(*(raw[at : at + size] for at in range(0, len(raw), size)))
    world.model.will("Done.")
    await world.say(world.ben, "@bot remind me of my tea")

    assert world.query("SELECT text FROM schedules") == [("tea",)]
    [reply] = world.general.replies
    assert reply.text.startswith("Setting that now.\n\nDone.")
    assert not any("<" in each or "guess" in each for each in reply.versions)
    assert world.model.last.results


@pytest.mark.parametrize(
    "written",
    [
        '<tool_call>{"name": "create_reminder", "arguments": {"when": "in 10',
        '<tool_call>{"name": "create_reminder", "arguments": {"text": 5}}</tool_call>',
        '{"name": "create_reminder", "arguments": {"when": "in 10',
        '{"name": "create_reminder", "when": "in 10 minutes", "text": "tea"}',
        '<tool_call>{"name": "launch", "arguments": {}}</tool_call>',
    ],
)
async def test_a_broken_written_call_is_checked_like_any_other_and_the_model_is_asked_again(world, written):
    world.model.will(written)
    world.model.will("Sorry.")
    await world.say(world.ben, "@bot remind me of my tea")

    assert (world.general.shown, world.query("SELECT 1 FROM schedules")) == (["Sorry."], [])


@pytest.mark.parametrize("name", ["create_reminder<|channel|>commentary", "functions.create_reminder"])
async def test_control_tokens_in_the_name_of_a_parsed_call_do_no_harm(world, name):
    world.model.will(Calls(name, ARGUMENTS))
    await world.say(world.ben, "@bot remind me of my tea")

    assert world.query("SELECT text FROM schedules") == [("tea",)]


@pytest.mark.parametrize("size", [3, 100, 10_000])
@pytest.mark.parametrize(
    "unit", ["Let me look into that for you. ", "わかりました。", "".join(f"step {n} and " for n in range(30))]
)
async def test_a_loop_is_stopped_within_one_message(world, unit, size):
    raw = "Hello\n" + unit * (2500 // len(unit))
    world.model.will(*(raw[at : at + size] for at in range(0, len(raw), size)), Gate())  # it would never end
    await world.say(world.ben, "@bot hello")

    [shown] = world.general.shown
    assert shown.startswith(f"Hello\n{unit.strip()}\n")
    assert "began to repeat myself" in shown


@pytest.mark.parametrize(("ending", "is_a_loop"), [("length", True), ("stop", False)])
async def test_one_sign_over_and_over_is_a_loop_only_if_it_does_not_end(world, ending, is_a_loop):
    world.model.will("No" + "!" * 1500, Finishes(ending))
    await world.say(world.ben, "@bot hello")

    assert world.general.shown[0].startswith("No!\n") == is_a_loop


async def test_a_chorus_or_a_table_is_no_loop(world):
    rows = "".join(
        f"Player {number} has 0 points and is waiting for the next round to begin.\n" for number in range(25)
    )
    world.model.will(text := f"{'Hip hip hooray! ' * 6}\n{rows}".strip())
    await world.say(world.ben, "@bot hello")

    assert world.general.shown == [text]
