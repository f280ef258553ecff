"""Converts Markdown to WhatsApp's own markup: *bold*, _italic_, ~strike~, and no headings, links or tables."""

import re

from bot.core.formatting.code_blocks import code_blocks
from bot.core.formatting.tables import flatten_tables

WORD_JOINER = "\u2060"  # invisible
BOLD, ITALIC, STRIKE = "*", "_", "~"
MARKS = {
    "***": (BOLD, ITALIC),
    "___": (BOLD, ITALIC),
    "**": (BOLD,),
    "__": (BOLD,),
    "*": (ITALIC,),
    "_": (ITALIC,),
    "~~": (STRIKE,),
}
RULE = re.compile(r" {0,3}([-*_])(?: *\1){2,}\s*")
HEADING = re.compile(r" {0,3}#{1,6}[ \t]+(?P<title>\S.*?)(?<!\s)(?: ++#++)?\s*+")
BULLET = re.compile(r"^([ \t>]*)[*+][ \t]+")
CODE = r"(?<!`)(?P<ticks>`+)(?!`).+?(?<!`)(?P=ticks)(?!`)"
# What must stay as it is comes first. Emphasis inside a word is none: 2*3*4, snake_case_name, __init__.
INLINE = re.compile(
    rf"(?P<literal>{CODE}|https?://[^\s<>]*[^\s<>*_~.,;:!?)]|(?<!\w)__[a-z_]+__(?!\w))"
    r"|\\(?P<escaped>[\\`*_~\[\]()#+.!|>-])"
    r"|<(?P<autolink>https?://[^\s<>]+)>"
    r"""|!?\[(?P<label>[^\[\]]*)\]\(<?(?P<url>\w+:(?:[^\s()<>]|\([^\s()]*\))+)>?(?: +"[^"]*")?\)"""
    r"|(?<![A-Za-z0-9*_])(?P<mark>\*{1,3}|_{1,3}|~~)(?![\s*])"
    r"(?P<inner>(?>`[^`]+`|\\.|(?<![A-Za-z0-9])\*\*[^\s*][^*]*\*\*|(?<![A-Za-z0-9*])\*[^\s*][^*]*(?<!\s)\*|.){1,1000}?)"
    r"(?<!\s)(?P=mark)(?![A-Za-z0-9*])"
    r"|(?<!\w)@(?=\+?\d{5})"
)


def to_whatsapp(markdown: str) -> str:
    """Convert everything but code, and leave nothing there that WhatsApp could take for a mention of a number."""
    text = flatten_tables(markdown)
    converted, at = "", 0
    for block in code_blocks(text):
        code = text[block.code_start : block.code_end].strip("\r\n")
        converted += f"{_prose(text[at : block.start])}```{code}```"  # a language's name would show as a line of code
        at = block.end
    return converted + _prose(text[at:])


def _prose(text: str) -> str:
    return "\n".join(map(_line, text.split("\n")))


def _line(line: str) -> str:
    if RULE.fullmatch(line):
        return "———"
    if heading := HEADING.fullmatch(line):
        return _emphasised(heading["title"], (BOLD,), within=())
    return _inline(BULLET.sub(r"\1- ", line), within=())


def _inline(text: str, within: tuple[str, ...]) -> str:
    def convert(match: re.Match[str]) -> str:
        if match["mark"]:
            return _emphasised(match["inner"], MARKS[match["mark"]], within)
        if url := match["url"]:
            return url if match["label"] in ("", url) else f"{_inline(match['label'], within)} ({url})"
        return match["literal"] or match["escaped"] or match["autolink"] or f"@{WORD_JOINER}"

    return INLINE.sub(convert, text)


def _emphasised(text: str, marks: tuple[str, ...], within: tuple[str, ...]) -> str:
    """Wrap text in marks. A mark that is already open is not repeated, since that would close it."""
    opening = "".join(mark for mark in marks if mark not in within)
    return opening + _inline(text, within + marks) + opening[::-1]
