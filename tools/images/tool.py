"""Defines the tool that makes a picture, with only the arguments that the back end can honour."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from locales import Texts
from tools.availability import why_unavailable
from tools.chat import Ability, OutgoingFile
from tools.context import BillingRate, DeclaredSetting, TurnContext, UnbilledRefusal
from tools.images.backend import ImageBackend, ImageFeature, ImageRequest, ImageSize, SourceImage
from tools.tool import Tool, ToolSpec

LONGEST_PROMPT = 2000
SIDES = ("left", "right", "top", "bottom")
BOX = {"type": "array", "items": {"type": "number", "minimum": 0, "maximum": 100}, "minItems": 4, "maxItems": 4}
ARGUMENTS: Mapping[str, tuple[ImageFeature, Mapping[str, Any]]] = {
    "negative_prompt": (ImageFeature.NEGATIVE_PROMPT, {"type": "string"}),
    "edit": (ImageFeature.IMG2IMG, {"type": "boolean"}),
    "inpaint": (ImageFeature.INPAINT, BOX),
    "outpaint": (ImageFeature.OUTPAINT, {"type": "array", "items": {"type": "string", "enum": list(SIDES)}}),
}


@dataclass(frozen=True)
class ImageTagSettings:
    """Adds the group's tags, and the operator's negative ones, to the prompts of pictures and videos."""

    positive: DeclaredSetting[str]
    negative: DeclaredSetting[str]
    operators_negative: str = ""

    def prompt(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        return _joined(arguments["prompt"], turn.settings[self.positive])

    def negative_prompt(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        return _joined(arguments.get("negative_prompt", ""), turn.settings[self.negative], self.operators_negative)


class GenerateImageTool(Tool):
    """The tool `generate_image`, which makes or edits a picture and posts it. `/imagine` uses it too."""

    is_paid = has_effects = shows_itself = True
    seconds = 240

    def __init__(
        self, backend: ImageBackend | None, tags: ImageTagSettings, find_rate: Callable[[], BillingRate], texts: Texts
    ) -> None:
        self._backend, self._tags, self._find_rate = backend, tags, find_rate
        self.spec = ToolSpec("generate_image", texts("media.image.about"), _parameters(backend, texts))
        self.absence = "media.withheld.no_files" if backend else "tools.withheld.no_back_end"

    @property
    def has_a_backend(self) -> bool:
        return self._backend is not None

    def assemble(self, turn: TurnContext) -> ToolSpec | None:
        return self.spec if self._backend and Ability.FILE in turn.chat.abilities else None

    def current_rate(self) -> BillingRate:
        return self._find_rate()

    def why_withheld(self, turn: TurnContext) -> str | None:
        """Return the key of a text that says why no picture can be made in this turn, or None if one can."""
        return why_unavailable(self, turn) or (None if self.assemble(turn) else self.absence)

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        sources = await turn.chat.images() if _mode(arguments) is not ImageFeature.TXT2IMG else []
        await turn.chat.send_file(await self.generate(await self.build_request(turn, arguments, sources)))
        return turn.texts("media.image.done")

    async def build_request(
        self, turn: TurnContext, arguments: Mapping[str, Any], sources: Sequence[bytes]
    ) -> ImageRequest:
        """Build the back end's request, which costs nothing. An edit starts from the first of `sources`."""
        assert self._backend
        supports, sizes, mode = self._backend.workflow_supports, self._backend.sizes, _mode(arguments)
        if mode not in supports:
            raise UnbilledRefusal(f"media.image.unsupported.{mode}")
        if (shape := arguments.get("shape") or next(iter(sizes))) not in sizes:
            raise UnbilledRefusal("media.image.unsupported.shape", shapes=", ".join(sizes))
        size, source_image = sizes[shape], None
        if mode is not ImageFeature.TXT2IMG:
            if not sources:
                raise UnbilledRefusal("media.image.no_source")
            source_image = await asyncio.to_thread(_source_image, mode, arguments, sources[0], size)
        return ImageRequest(
            mode,
            self._tags.prompt(turn, arguments),
            self._tags.negative_prompt(turn, arguments) if ImageFeature.NEGATIVE_PROMPT in supports else "",
            source_image.size if source_image else size,
            source_image,
        )

    async def generate(self, request: ImageRequest) -> OutgoingFile:
        from tools.images import pixels  # Pillow loads on first use

        assert self._backend
        data, kind = await asyncio.to_thread(pixels.fit_for_a_chat, await self._backend.generate(request))
        return OutgoingFile(f"picture.{kind}", f"image/{kind}", data)


def _parameters(backend: ImageBackend | None, texts: Texts) -> dict[str, Any]:
    supports = backend.workflow_supports if backend else frozenset()
    schemas: dict[str, Mapping[str, Any]] = {"prompt": {"type": "string", "minLength": 1, "maxLength": LONGEST_PROMPT}}
    schemas |= {name: schema for name, (feature, schema) in ARGUMENTS.items() if feature in supports}
    properties = {
        name: {**schema, "description": texts(f"media.image.argument.{name}")} for name, schema in schemas.items()
    }
    if backend and len(backend.sizes) > 1:
        properties["shape"] = {"type": "string", "enum": list(backend.sizes)}
    return {"type": "object", "properties": properties, "required": ["prompt"], "additionalProperties": False}


def _mode(arguments: Mapping[str, Any]) -> ImageFeature:
    """Pick the most specific mode that is asked for. Models often set `edit` along with a more exact argument."""
    given = (ARGUMENTS[name][0] for name in ("outpaint", "inpaint", "edit") if arguments.get(name))
    return next(given, ImageFeature.TXT2IMG)


def _source_image(mode: ImageFeature, arguments: Mapping[str, Any], source: bytes, like: ImageSize) -> SourceImage:
    from tools.images import pixels

    if mode is ImageFeature.OUTPAINT:
        return pixels.with_margins(source, like, arguments["outpaint"])
    if mode is ImageFeature.INPAINT:
        return pixels.with_hole(source, like, arguments["inpaint"])
    return pixels.whole(source, like)


def _joined(*tags: str) -> str:
    return ", ".join(filter(None, (each.strip(", \n") for each in tags)))
