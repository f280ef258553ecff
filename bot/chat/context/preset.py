"""The source that gives a preset's own texts."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.chat.context.history import fair_share
from bot.chat.context.sheet import read_sheet
from bot.chat.context.source import Material
from bot.core.prompt import PromptMessage, clip, estimate_tokens
from bot.core.slots import Placed, Slot

KEEPS_ORIGINAL = re.compile(r"\{\{original\}\}", re.IGNORECASE)
BEFORE_THE_CARD = -1


class PresetPrompts:
    name = "preset"
    share = 0.3

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        if not material.preset:
            return []
        sheet, placed = await read_sheet(material), []
        overrides: dict[str, str] = {
            Slot.MAIN: sheet.sections["system_prompt"],
            Slot.AFTER_HISTORY: sheet.persona.post_history,
        }
        for prompt in material.preset.prompts:
            override = overrides.get(prompt["id"])
            if override and not prompt["forbids_override"] and not KEEPS_ORIGINAL.search(override):
                continue
            if text := sheet.macros.expand(prompt["text"]).strip():
                slot = prompt["id"] if prompt["depth"] is None else Slot.HISTORY
                placed.append(Placed(prompt["role"], text, slot=slot, depth=prompt["depth"] or 0, rank=BEFORE_THE_CARD))
        longest = fair_share([estimate_tokens(each.text) for each in placed] or [0], tokens)
        return [replace(each, text=clip(each.text, longest)) for each in placed if longest]
