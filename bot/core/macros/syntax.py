"""Parses the `{{macros}}` of a text into a tree. It accepts any text: what is no macro stays a string."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace

BRACES = re.compile(r"(\{\{(?!\{)|\}\})")
OLD_NAME = re.compile(r"<(user|bot|char|group|charIfNotGroup)>", re.IGNORECASE)
HEAD = re.compile(r"\s*(?P<flag>#|/(?=\s*\w|//))?\s*(?P<name>//|[.$]?\w+(?:-\w+)*)?")
SEPARATOR = re.compile(r"\s*:{0,2}")
DEEPEST = 12
# Those that may have their last argument between two tags, with the number of arguments that come before it.
SCOPED = {"if": 1, "//": 0, "trim": 0, "reverse": 0} | {
    f"{action}{scope}var": 1 for action in ("set", "add") for scope in ("", "global")
}


@dataclass(frozen=True)
class MacroNode:
    """One parsed `{{macro}}`: its name, what follows that, and its body if it has a closing tag."""

    name: str  # in lower case, unless it is a variable such as `.Mood`. Empty if it has none
    flag: str  # `/` closes a block, and `#` keeps a block's white space
    inside: "Nodes"  # all between its braces
    rest: "Nodes"  # what follows the name
    body: "Nodes | None" = None  # what stands between it and its closing tag

    @property
    def arguments(self) -> list["Nodes"]:
        """The parts between `::`. They are divided before they are expanded, so that no value can add one."""
        divided: list[list[str | MacroNode]] = [[]]
        for position, node in enumerate(self.rest):
            if isinstance(node, MacroNode):
                divided[-1].append(node)
                continue
            first, *others = (node if position else SEPARATOR.sub("", node, count=1)).split("::")
            divided[-1].append(first)
            divided += [[each] for each in others]
        return [] if len(divided) == 1 and not trimmed(divided[0]) else [*divided]


Nodes = Sequence[str | MacroNode]


def parse(text: str) -> Nodes:
    opened: list[list[str | MacroNode]] = [[]]
    for piece in filter(None, BRACES.split(OLD_NAME.sub(r"{{\1}}", text))):
        if piece == "{{" and len(opened) <= DEEPEST:
            opened.append([])
        elif piece == "}}" and len(opened) > 1:
            macro = _macro(_with_blocks(opened.pop()))
            opened[-1].append(macro)
        else:
            opened[-1].append(piece.replace(r"\{\{", "{{").replace(r"\}\}", "}}"))
    return _with_blocks([*opened[0], *(node for unclosed in opened[1:] for node in ("{{", *unclosed))])


def trimmed(nodes: Nodes) -> Nodes:
    """Strip the white space that was written at either end. What a macro gives there, such as a space, stays."""
    kept = list(nodes)
    if kept and isinstance(kept[0], str):
        kept[0] = kept[0].lstrip()
    if kept and isinstance(kept[-1], str):
        kept[-1] = kept[-1].rstrip()
    return [each for each in kept if each]


def dedented(block: str) -> str:
    return textwrap.dedent(block).strip()


def _macro(inside: Nodes) -> MacroNode:
    if not inside or not isinstance(first := inside[0], str) or not (head := HEAD.match(first)):
        return MacroNode("", "", inside, inside)
    name = head["name"] or ""
    name = name if name.startswith((".", "$")) else name.lower()
    return MacroNode(name, head["flag"] or "", inside, [first[head.end() :], *inside[1:]])


def _with_blocks(nodes: Nodes) -> Nodes:
    """Moves what stands between an opening and a closing tag into the opening one."""
    done: list[str | MacroNode] = []
    opened: dict[str, list[tuple[int, MacroNode]]] = {name: [] for name in SCOPED}
    for node in nodes:
        if isinstance(node, MacroNode) and node.name in SCOPED:
            if node.flag == "/" and opened[node.name]:
                start, opening = opened[node.name].pop()
                done[start:] = [replace(opening, body=done[start + 1 :])]
                for waiting in opened.values():
                    while waiting and waiting[-1][0] > start:
                        waiting.pop()
                continue
            if node.flag != "/" and len(node.arguments) == SCOPED[node.name]:
                opened[node.name].append((len(done), node))
        done.append(node)
    return done
