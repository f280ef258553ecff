"""Loads ComfyUI workflows: graphs in its API format, whose inputs hold `{{placeholders}}`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import orjson

from locales import SetupError
from tools.decoding import decode

Mode = TypeVar("Mode", bound=str)
PLACEHOLDER = re.compile(r"{{\s*(\w+)\s*}}")


@dataclass(frozen=True)
class ComfyUIGraph:
    """The nodes of one graph in ComfyUI's API format, with placeholders yet to be filled in."""

    nodes: Mapping[str, Mapping[str, Any]]

    @property
    def placeholders(self) -> set[str]:
        inputs = (value for node in self.nodes.values() for value in node["inputs"].values())
        return {name for value in inputs if isinstance(value, str) for name in PLACEHOLDER.findall(value)}

    def filled(self, values: Mapping[str, object]) -> dict[str, Any]:
        """Return the nodes with their placeholders filled in.

        An input that is one placeholder takes its value's type. What is filled in is never read again.
        """

        def fill(value: object) -> object:
            if not isinstance(value, str):
                return value
            if whole := PLACEHOLDER.fullmatch(value):
                return values[whole[1]]
            return PLACEHOLDER.sub(lambda part: str(values[part[1]]), value)

        return {
            key: {**node, "inputs": {name: fill(value) for name, value in node["inputs"].items()}}
            for key, node in self.nodes.items()
        }


@dataclass(frozen=True)
class ComfyUIWorkflow(Generic[Mode]):
    """The graph to run for each mode that a workflow file supports."""

    graphs: Mapping[Mode, ComfyUIGraph]

    def uses(self, placeholder: str) -> bool:
        return any(placeholder in graph.placeholders for graph in self.graphs.values())


@dataclass(frozen=True)
class WorkflowFormat(Generic[Mode]):
    """Says which modes and placeholders a workflow for pictures, or one for videos, may have."""

    variable: str  # that names the file
    needed: Mapping[Mode, frozenset[str]]  # placeholders, by mode. The first mode is that of a file with one graph
    optional: frozenset[str]

    def load(self, path: Path) -> ComfyUIWorkflow[Mode]:
        """Load and validate a file that holds one graph, or a graph for each mode under the mode's name."""
        try:
            content = orjson.loads(decode(path.read_bytes()))
        except (OSError, ValueError) as error:
            raise SetupError("media.operator.workflow_unreadable", path=path, cause=error, name=self.variable) from None
        has_modes = isinstance(content, dict) and content.keys() & self.needed.keys()
        by_mode = content if has_modes else {next(iter(self.needed)): content}
        if unknown := by_mode.keys() - self.needed.keys():
            raise SetupError("media.operator.workflow_mode", path=path, name=min(unknown), modes=", ".join(self.needed))
        return ComfyUIWorkflow(
            {mode: self._graph(by_mode[mode], mode, path) for mode in self.needed if mode in by_mode}
        )

    def _graph(self, nodes: object, mode: Mode, path: Path) -> ComfyUIGraph:
        if not isinstance(nodes, dict) or not all(map(_is_node, nodes.values())):
            raise SetupError("media.operator.workflow_format", path=path)
        graph = ComfyUIGraph(nodes)
        if unknown := graph.placeholders - self.optional - self.needed[mode]:
            raise SetupError("media.operator.placeholder_unknown", path=path, mode=mode, name=min(unknown))
        if missing := self.needed[mode] - graph.placeholders:
            raise SetupError("media.operator.placeholder_missing", path=path, mode=mode, name=min(missing))
        return graph


def _is_node(node: object) -> bool:
    return isinstance(node, dict) and "class_type" in node and isinstance(node.get("inputs"), dict)
