"""Converts Markdown to plain text with entities, so that Telegram parses no markup that the model wrote."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from bot.plugins import utf16_length

MOST_ENTITIES = 90  # Telegram drops those after the hundredth
STYLES = {"strong": "bold", "heading": "bold", "em": "italic", "s": "strikethrough", "blockquote": "blockquote"}
WEB_ADDRESS = re.compile(r"https?://(?:[a-z0-9-]+\.)+[a-z]{2,}(?::\d{1,4})?(?:[/?#][!-~]*)?", re.IGNORECASE)
ADDRESS_WITH_AT = re.compile(r"https?://[^\s@]+@[!-~]*[\w/]")
MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=[A-Za-z0-9_])")
LOOK_ALIKE_AT = "＠"  # as long as the real one, so a text that fits a message still does
INDENT = "\u2003"


class Entity(NamedTuple):
    """A styled or linked stretch of a text, by the indexes of its characters."""

    type: str
    start: int
    end: int
    url: str | None = None


@dataclass(frozen=True)
class FormattedText:
    """A text and its entities. It is never longer than its Markdown."""

    raw: str
    spans: Sequence[Entity] = ()

    @property
    def text(self) -> str:
        """The text, with nothing that pings. Telegram finds an @username by itself, anywhere but in code."""
        code = [range(each.start, each.end) for each in self.spans if each.type in ("code", "pre")]
        return MENTION.sub(lambda at: "@" if any(at.start() in each for each in code) else LOOK_ALIKE_AT, self.raw)

    @property
    def entities(self) -> list[dict[str, object]]:
        return [
            {
                "type": each.type,
                "offset": utf16_length(self.raw[: each.start]),
                "length": utf16_length(self.raw[each.start : each.end]),
                "url": each.url,
            }
            for each in self.spans
        ]

    def pinging(self, user_id: int) -> "FormattedText":
        """A copy whose first word notifies this user."""
        end = len(self.raw.split()[0])
        others = [each for each in self.spans if each.start >= end]
        return FormattedText(self.raw, [Entity("text_link", 0, end, f"tg://user?id={user_id}"), *others])


def to_telegram(markdown: str) -> FormattedText:
    writer = _Writer(markdown.split("\n"))
    writer.blocks(SyntaxTreeNode(_parser().parse(markdown)))
    if not (text := writer.text.rstrip()):  # it was all markup, and a message cannot be empty
        return FormattedText(markdown)
    spans = [each._replace(end=min(each.end, len(text))) for each in writer.spans]
    spans = sorted((each for each in spans if text[each.start : each.end].strip()), key=lambda e: (e.start, -e.end))
    return FormattedText(text, spans[:MOST_ENTITIES])


class _Writer:
    """Walks Markdown's syntax tree, and collects the text and its entities."""

    def __init__(self, source_lines: Sequence[str]) -> None:
        self.text, self.spans = "", list[Entity]()
        self._lines, self._open, self._depth = source_lines, set[str](), 0

    def blocks(self, parent: SyntaxTreeNode) -> None:
        for number, node in enumerate(parent.children):
            if number and self.text:
                line_before = "".join(self._lines[node.map[0] - 1 : node.map[0]]) if node.map else ""
                self.text += "\n" if line_before.strip("> \t\r") else "\n\n"
            self._node(node)

    def _node(self, node: SyntaxTreeNode) -> None:
        match node.type:
            case "text":
                self._prose(node.content)
            case "softbreak" | "hardbreak":
                self.text += "\n"
            case "hr":
                self.text += "———"
            case "code_inline" | "fence":
                start, self.text = len(self.text), self.text + node.content.rstrip("\n")
                self._mark("pre" if node.type == "fence" else "code", start)
            case "list_item":
                self._list_item(node)
            case "link" | "image":
                self._link(node, str(node.attrs.get("href") or node.attrs.get("src", "")))
            case _:
                self._container(node, STYLES.get(node.type))

    def _container(self, node: SyntaxTreeNode, style: str | None, url: str | None = None) -> None:
        start, outer = len(self.text), self._open
        self._open = outer | {style or ""}
        if node.type in ("blockquote", "bullet_list", "ordered_list"):
            self.blocks(node)
        else:
            for child in node.children:
                self._node(child)
        self._open = outer
        if style:
            self._mark(style, start, url)

    def _list_item(self, node: SyntaxTreeNode) -> None:
        indent = INDENT * self._depth if self.text.endswith("\n") else ""
        marker = f"{node.info}{node.markup}" if node.info else "•"
        self.text += f"{indent}{marker}{' ' if node.children else ''}"
        self._depth += 1
        self.blocks(node)
        self._depth -= 1

    def _link(self, node: SyntaxTreeNode, url: str) -> None:
        """Link the label if Telegram will take the address, and otherwise write the address out."""
        start = len(self.text)
        self._container(node, "text_link" if WEB_ADDRESS.fullmatch(url) else None, url)
        if not (label := self.text[start:]):
            self._prose(url)
        elif url and label != url and node.markup != "autolink" and not WEB_ADDRESS.fullmatch(url):
            self.text += f" ({url})"

    def _prose(self, text: str) -> None:
        start, self.text = len(self.text), self.text + text
        if "text_link" not in self._open:  # an address must still open once its @ has been replaced
            found = (each for each in ADDRESS_WITH_AT.finditer(text) if WEB_ADDRESS.fullmatch(each[0]))
            self.spans += [Entity("text_link", start + each.start(), start + each.end(), each[0]) for each in found]

    def _mark(self, kind: str, start: int, url: str | None = None) -> None:
        """Add an entity, unless Telegram allows none there: within one of its own kind, or as code within a link."""
        if kind not in self._open and not (kind == "code" and "text_link" in self._open):
            self.spans.append(Entity(kind, start, len(self.text), url))


class _ChatMarkdown(MarkdownIt):
    """Leaves addresses as they were written, since encoding them could make a text too long."""

    def normalizeLink(self, url: str) -> str:  # noqa: N802
        return url

    def normalizeLinkText(self, link: str) -> str:  # noqa: N802
        return link


@functools.cache
def _parser() -> MarkdownIt:
    """In a chat, an indented or underlined line is just a line, and so is one that looks like a link's definition."""
    parser = _ChatMarkdown("commonmark", {"html": False}).enable("strikethrough")
    return parser.disable(["code", "lheading", "reference"])
