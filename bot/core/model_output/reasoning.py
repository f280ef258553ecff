"""Takes a model's reasoning and control tokens out of its text, where its server has not done that."""

import re

from bot.core.formatting.code_blocks import mask_code

# By what opens a block of reasoning: what closes it.
BLOCKS = {
    **{f"<{name}>": f"</{name}>" for name in ("think", "thinking", "thought", "reasoning", "seed:think")},
    "[think]": "[/think]",  # Magistral
    "◁think▷": "◁/think▷",  # Kimi
    "<|start_thinking|>": "<|end_thinking|>",  # Command
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|channel>": "<channel|>",  # Gemma
    "<|channel|>analysis": "<|end|>",  # Harmony
}
# Harmony's headers of what is meant for people, and the tokens that end a turn.
CONTROL_TOKENS = (
    *("<|start|>assistant", "<|channel|>final<|message|>", "<|channel|>commentary<|message|>", "<|end|>", "<|return|>"),
    *("<|start_response|>", "<|end_response|>", "<|begin_of_solution|>", "<|end_of_solution|>"),
    *("<|begin_of_box|>", "<|end_of_box|>"),
    *("<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|endoftext|>", "<end_of_turn>", "<turn|>", "<｜end▁of▁sentence｜>"),
)
MARKERS = tuple(dict.fromkeys((*BLOCKS, *CONTROL_TOKENS, *BLOCKS.values())))
# Code comes first, so that a marker which is merely being talked about is passed over.
CODE_OR_MARKER = re.compile(
    rf"```.*?(?:```|\Z)|``[^`\n]+``|`[^`\n]*`|(?P<marker>{'|'.join(map(re.escape, MARKERS))})",
    re.DOTALL | re.IGNORECASE,
)
MAY_HAVE_MARKERS = re.compile(r"[<\[◁]")
# What is left of Harmony when a server drops its special tokens and nothing else.
BARE_HARMONY = re.compile(r"\Aanalysis(?=[A-Z])(.*?)(?:assistantfinal|(?=assistantcommentary)|\Z)", re.DOTALL)
HARMONY_HEADERS = ("<|start|>", "<|channel|>")  # they end the reasoning too
HARMONY_CALL = re.compile(r"<\|start\|>assistant (?:to=|(?:to?)?\Z)")  # it is left for whoever reads calls
# Around a marker that is a word in a sentence, as in "the <think> tag".
BEFORE_A_MENTION, AFTER_A_MENTION = re.compile(r"\w [\"'(]?\Z"), re.compile(r" [a-z]|[.,;?)\"'](?!\w)")
QUOTES = "`\"'"


def without_reasoning(raw: str, *, is_whole: bool = True) -> str:
    """Remove the reasoning. While the text is not whole, an ending that may yet become a marker goes too."""
    if not is_whole and "analysis".startswith(raw):
        return ""
    words, _ = _split(raw, is_whole=is_whole)
    return words if is_whole else without_partial(words, MARKERS)


def reasoning_in(raw: str) -> str:
    return re.sub(r"<\|\w+\|>", "", " ".join(_split(raw, is_whole=True)[1]))


def _split(raw: str, *, is_whole: bool) -> tuple[str, list[str]]:
    """Separate the visible text from the blocks of reasoning."""
    kept, thoughts, start = "", list[str](), 0
    if bare := BARE_HARMONY.match(raw):
        thoughts, start = [bare[1]], bare.end()
    at = start
    while MAY_HAVE_MARKERS.search(raw, at) and (match := CODE_OR_MARKER.search(raw, at)):
        at = match.end()
        if not (marker := (match["marker"] or "").casefold()) or HARMONY_CALL.match(raw, match.start()):
            continue
        if _is_mentioned(raw, match):
            continue
        kept += raw[start : match.start()]
        if marker in BLOCKS:
            end, at = _end_of_block(raw, at, BLOCKS[marker], is_whole=is_whole)
            thoughts.append(raw[match.end() : end])
        elif marker not in CONTROL_TOKENS and not thoughts:  # the chat template opened the block
            kept, thoughts = "", [kept]
        start = at
    return kept + raw[start:], thoughts


def without_partial(text: str, markers: tuple[str, ...]) -> str:
    """Remove an ending that one of these lower-case markers begins with."""
    for match in MAY_HAVE_MARKERS.finditer(text, max(len(text) - max(map(len, markers)), 0)):
        ending = text[match.start() :].casefold()
        if any(each.startswith(ending) for each in markers) and mask_code(text)[match.start()] == match[0]:
            return text[: match.start()]
    return text


def _is_mentioned(raw: str, marker: re.Match[str]) -> bool:
    before = raw[max(marker.start() - 3, 0) : marker.start()]
    return bool(BEFORE_A_MENTION.search(before) and AFTER_A_MENTION.match(raw, marker.end()))


def _end_of_block(raw: str, start: int, closing: str, *, is_whole: bool) -> tuple[int, int]:
    """Where its closing tag begins and ends. One that the reasoning quotes counts only if no other follows."""
    ends = [closing, *HARMONY_HEADERS] if closing == "<|end|>" else [closing]
    quoted = None
    for match in re.compile("|".join(map(re.escape, ends)), re.IGNORECASE).finditer(raw, start):
        quote, following = raw[match.start() - 1], raw[match.end() : match.end() + 1]
        line = raw[max(raw.rfind("\n", start, match.start()), start) : match.start()]
        is_opened = quote in QUOTES and (line.count(quote) % 2 == 1 or quote == "'")
        is_in_quotes = is_opened and following in (quote, "") and not raw.startswith("``", match.end())
        if not (is_in_quotes or _is_mentioned(raw, match)):
            return match.start(), match.start() if match[0] in HARMONY_HEADERS else match.end()
        quoted = quoted or match.span()
    return quoted if quoted and is_whole else (len(raw), len(raw))
