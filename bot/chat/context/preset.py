"""Puts a preset's own prompts into the prompt, and the persona in the sections that the preset orders."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.chat.context.history import fair_share
from bot.chat.context.source import ContextSource, Material
from bot.core.prompt import PromptMessage, clip, estimate_tokens
from bot.core.prompt_slots import PositionedPromptMessage, PromptSlot
from bot.memory.personas.cards import SECTIONS

KEEPS_ORIGINAL = re.compile(r"\{\{original\}\}", re.IGNORECASE)
BEFORE_THE_CARD = -1


class PresetPromptSource:
    """Adds the active preset's prompts, except those that the persona's card overrides."""

    name = "preset"
    share = 0.25

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        if not material.preset:
            return []
        persona_sections, placed = material.sheet, []
        overrides: dict[str, str] = {
            PromptSlot.MAIN: persona_sections.sections["system_prompt"],
            PromptSlot.AFTER_HISTORY: persona_sections.persona.post_history,
        }
        for prompt in material.preset.prompts:
            override = overrides.get(prompt["id"])
            if override and not prompt["forbids_override"] and not KEEPS_ORIGINAL.search(override):
                continue
            slot, text = (
                prompt["id"] if prompt["depth"] is None else PromptSlot.HISTORY,
                persona_sections.macros.expand(prompt["text"]),
            )
            placed.append(
                PositionedPromptMessage(
                    prompt["role"], text, slot=slot, depth=prompt["depth"] or 0, rank=BEFORE_THE_CARD
                )
            )
        return _within(tokens, placed)


@dataclass(frozen=True)
class PersonaSectionsSource:
    """Adds the persona section by section under a preset, and otherwise leaves it to the source that it wraps."""

    whole: ContextSource
    name = "persona"

    @property
    def share(self) -> float | None:
        return self.whole.share

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        if not (preset := material.preset):
            return await self.whole.render(material, tokens)
        persona_sections, wanted = material.sheet, {prompt["id"] for prompt in preset.prompts}
        texts = {slot: persona_sections.sections[name] for name, slot in SECTIONS.items()}
        texts[PromptSlot.DESCRIPTION] = "\n- ".join(
            [texts[PromptSlot.DESCRIPTION], *persona_sections.persona.attributes]
        )
        placed = [
            PositionedPromptMessage(
                "system",
                persona_sections.framed(preset.formats.get(slot), persona_sections.macros.expand(text)),
                slot=slot,
            )
            for slot, text in texts.items()
            if text and slot in wanted
        ]
        return _within(tokens, placed)


def _within(tokens: int, placed: Sequence[PositionedPromptMessage]) -> list[PositionedPromptMessage]:
    """Cut the messages to fit `tokens`, the longest first."""
    longest = fair_share([estimate_tokens(each.text) for each in placed] or [0], tokens)
    return [replace(each, text=clip(each.text.strip(), longest)) for each in placed if longest and each.text.strip()]
