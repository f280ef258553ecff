"""Loads ComfyUI workflows: graphs in its API format, whose inputs hold `{{placeholders}}`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from locales import SetupError
from tools.decoding import decode
from tools.images.backend import ImageFeature

DEFAULT_WORKFLOW = Path(__file__).with_name("default_workflow.json")
PLACEHOLDER = re.compile(r"{{\s*(\w+)\s*}}")
ALWAYS_FILLED = frozenset({"prompt", "negative_prompt", "model", "seed", "width", "height"})
NEEDED = {
    ImageFeature.TXT2IMG: frozenset({"prompt"}),
    ImageFeature.IMG2IMG: frozenset({"prompt", "image"}),
    ImageFeature.INPAINT: frozenset({"prompt", "image", "mask"}),
    ImageFeature.OUTPAINT: frozenset({"prompt", "image", "mask"}),
}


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
class ComfyUIWorkflow:
    """The graph to run for each image mode that a workflow file supports."""

    graphs: Mapping[ImageFeature, ComfyUIGraph]

    def uses(self, placeholder: str) -> bool:
        return any(placeholder in graph.placeholders for graph in self.graphs.values())

    @property
    def features(self) -> frozenset[ImageFeature]:
        return frozenset([*self.graphs, *([ImageFeature.NEGATIVE_PROMPT] if self.uses("negative_prompt") else [])])


def load_workflow(path: Path) -> ComfyUIWorkflow:
    """Load and validate a file that holds one text-to-image graph, or a graph for each mode under the mode's name."""
    try:
        content = orjson.loads(decode(path.read_bytes()))
    except (OSError, ValueError) as error:
        raise SetupError("media.operator.workflow_unreadable", path=path, cause=error) from None
    by_mode = (
        content if isinstance(content, dict) and ImageFeature.TXT2IMG in content else {ImageFeature.TXT2IMG: content}
    )
    if unknown := by_mode.keys() - NEEDED.keys():
        raise SetupError("media.operator.workflow_mode", path=path, name=min(unknown), modes=", ".join(NEEDED))
    graphs = {ImageFeature(mode): _graph(nodes, ImageFeature(mode), path) for mode, nodes in by_mode.items()}
    if ImageFeature.INPAINT in graphs:  # outpainting is inpainting on a larger canvas
        graphs.setdefault(ImageFeature.OUTPAINT, graphs[ImageFeature.INPAINT])
    return ComfyUIWorkflow(graphs)


def _graph(nodes: object, mode: ImageFeature, path: Path) -> ComfyUIGraph:
    if not isinstance(nodes, dict) or not all(map(_is_node, nodes.values())):
        raise SetupError("media.operator.workflow_format", path=path)
    graph = ComfyUIGraph(nodes)
    if unknown := graph.placeholders - ALWAYS_FILLED - NEEDED[mode]:
        raise SetupError("media.operator.placeholder_unknown", path=path, mode=mode, name=min(unknown))
    if missing := NEEDED[mode] - graph.placeholders:
        raise SetupError("media.operator.placeholder_missing", path=path, mode=mode, name=min(missing))
    return graph


def _is_node(node: object) -> bool:
    return isinstance(node, dict) and "class_type" in node and isinstance(node.get("inputs"), dict)
