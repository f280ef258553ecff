"""Reads SillyTavern's chat-completion presets. Only the fields that are named here are stored, so no secret is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, Literal

from pydantic import Field, TypeAdapter, ValidationError

from bot.core.lenient_model import LenientModel
from bot.core.macros.expander import unknown_macros
from bot.core.prompt_slots import PromptSlot
from bot.memory.personas.cards import data_of
from bot.transfer.reader import ImportItem, ImportNotice, ImportRow
from bot.transfer.tavern.json_files import JsonDocument, has_key, id_of, join_names, parse, read_whole, title
from locales import Refusal
from repositories.personas.presets import PresetPrompt, SamplerSettings

SAMPLERS = {name: name for name in SamplerSettings.__annotations__ if name != "max_tokens"} | {
    "openai_max_tokens": "max_tokens"
}
SWITCHED_OFF = {"top_k": 0, "top_a": 0, "min_p": 0, "repetition_penalty": 1, "seed": -1}
FORMATS = {
    "wi_format": ("{0}", (PromptSlot.LORE_BEFORE, PromptSlot.LORE_AFTER)),
    "personality_format": ("{{personality}}", (PromptSlot.PERSONALITY,)),
    "scenario_format": ("{{scenario}}", (PromptSlot.SCENARIO,)),
}
SECRET = re.compile(r"password|secret|api_?key|(?<!max_)token$|proxy|_url|url_|custom_include|service_account", re.I)
CONNECTION = re.compile(r"_model$|^chat_completion_source$|^openrouter_|^stream_openai$")  # no part of the style
ORDER_IN_USE = "100001"  # 100000 is left over from early versions
MOST_PROMPTS = 1000
LONGEST_PROMPT = 100_000


class PromptOrderEntry(LenientModel):
    """One entry of a preset's `prompt_order`: which prompt comes here, and whether it is switched on."""

    identifier: str
    enabled: bool = True


class PresetFilePrompt(PromptOrderEntry):
    """One entry of a preset's `prompts`, as SillyTavern writes it."""

    name: str = ""
    role: Literal["system", "user", "assistant", "model"] = "system"
    content: str = Field("", max_length=LONGEST_PROMPT)
    marker: bool = False
    injection_position: int = 0
    injection_depth: int = Field(4, ge=0, le=10**6)
    forbid_overrides: bool = False


@dataclass(frozen=True)
class PresetReader:
    """Reads a SillyTavern preset into its prompts, samplers and formats, and reports what it cannot follow."""

    file_name: str = ""

    def recognises(self, head: bytes) -> bool:
        is_named = has_key(head, "chat_completion_source", "prompt_order", "openai_max_tokens")
        return is_named or (has_key(head, "prompts") and has_key(head, "identifier"))

    def read(self, file: BinaryIO) -> Iterator[ImportItem]:
        document = data_of(parse(read_whole(file)))
        prompts, unknown = _prompts(document)
        samplers, unfit = _samplers(document)
        formats = {
            slot.value: text.replace(mark, "{0}")
            for key, (mark, slots) in FORMATS.items()
            for slot in slots
            if isinstance(text := document.get(key), str) and mark in text and len(text) <= LONGEST_PROMPT
        }
        fields = {"prompts": prompts, "samplers": samplers, "formats": formats}
        yield ImportRow("presets", fields | {"id": id_of(fields), "name": title("", self.file_name)}, "preset")
        others = [key for key in document if key not in (*SAMPLERS, *FORMATS, "prompts", "prompt_order")]
        secrets = [key for key in others if SECRET.search(key) and document[key]]
        ignored = [key for key in others if document[key] and key not in secrets and not CONNECTION.search(key)]
        noted = {"secrets": secrets, "unfit_samplers": unfit, "preset_fields": ignored, "prompts": unknown}
        noted["macros"] = unknown_macros([*(each["text"] for each in prompts), *formats.values()])
        yield from (
            ImportNotice(f"tavern.{key}", {"names": join_names(names)}) for key, names in noted.items() if names
        )


def _prompts(document: JsonDocument) -> tuple[list[PresetPrompt], list[str]]:
    """Return the prompts that are switched on, and the names of those among them that have no effect."""
    listed = [PresetFilePrompt.read(each, where) for where, each in _items(document.get("prompts"), "prompts")]
    given = {each.identifier: each for each in listed}
    steps = _order(document) or listed or [PromptOrderEntry(identifier=slot) for slot in PromptSlot]
    prompts, unknown = list[PresetPrompt](), list[str]()
    for key in dict.fromkeys(step.identifier for step in steps if step.enabled):
        each = given.get(key) or PresetFilePrompt(identifier=key, marker=True)
        if each.marker and key not in list(PromptSlot):
            unknown.append(key)
        elif each.content.strip() or key in list(PromptSlot):
            role = "assistant" if each.role == "model" else each.role
            depth = each.injection_depth if each.injection_position == 1 and not each.marker else None
            text, name = "" if each.marker else each.content, title(each.name or key, "")
            prompts.append(
                PresetPrompt(
                    id=key, name=name, role=role, text=text, depth=depth, forbids_override=each.forbid_overrides
                )
            )
    while prompts and _is_prefill(prompts):
        unknown.append(prompts.pop()["name"])
    return prompts, unknown


def _is_prefill(prompts: list[PresetPrompt]) -> bool:
    """Whether the last prompt is the beginning of the model's answer, which most providers refuse."""
    *earlier, last = prompts
    return (
        last["role"] == "assistant" and not last["depth"] and any(each["id"] == PromptSlot.HISTORY for each in earlier)
    )


def _order(document: JsonDocument) -> list[PromptOrderEntry]:
    items = _items(document.get("prompt_order"), "prompt_order")
    if orders := {
        str(each.get("character_id")): each for _, each in items if isinstance(each, dict) and "order" in each
    }:
        items = _items(orders.get(ORDER_IN_USE, [*orders.values()][-1])["order"], "prompt_order.order")
    return [PromptOrderEntry.read(each, where) for where, each in items]


def _items(listed: object, where: str) -> list[tuple[str, Any]]:
    if listed is not None and (not isinstance(listed, list) or len(listed) > MOST_PROMPTS):
        raise Refusal("tavern.no_list", path=where, limit=MOST_PROMPTS)
    return [(f"{where}.{number}", each) for number, each in enumerate(listed or ()) if each is not None]


def _samplers(document: JsonDocument) -> tuple[SamplerSettings, list[str]]:
    """Return the samplers, and the names of those whose value no provider takes."""
    samplers, unfit, adapter = SamplerSettings(), [], TypeAdapter(SamplerSettings)
    for key, name in SAMPLERS.items():
        if (value := document.get(key)) not in (None, SWITCHED_OFF.get(key)):
            try:
                samplers.update(adapter.validate_python({name: value}))
            except ValidationError:
                unfit.append(key)
    return samplers, unfit
