"""Puts lore into the prompt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bot.chat.context.source import Material
from bot.config.lore import LORE_RECURSION, LORE_SCAN_DEPTH, LORE_TOKENS
from bot.core.prompt import PromptMessage
from bot.core.prompt_slots import PositionedPromptMessage, PromptSlot
from bot.memory.lore.activation import ActivatedLoreEntry, LoreScanContext, activate
from bot.memory.lore.entry import LorePromptPosition, LorePromptRole
from bot.memory.lore.index_cache import LoreIndexCache
from bot.memory.lore.timed_effects import timed_effects_at

NOTE_DEPTH = 4  # where SillyTavern's author's note goes
FORMATTED_SLOTS = (PromptSlot.LORE_BEFORE, PromptSlot.LORE_AFTER)
RANK_OFFSET = 10.0**12  # beyond any entry's order
SLOTS_BY_POSITION = {
    LorePromptPosition.BEFORE_PERSONA: (PromptSlot.LORE_BEFORE, 0.0),
    LorePromptPosition.AFTER_PERSONA: (PromptSlot.LORE_AFTER, 0.0),
    LorePromptPosition.OUTLET: (PromptSlot.LORE_AFTER, 0.0),
    LorePromptPosition.BEFORE_EXAMPLES: (PromptSlot.EXAMPLES, -RANK_OFFSET),
    LorePromptPosition.AFTER_EXAMPLES: (PromptSlot.EXAMPLES, RANK_OFFSET),
    LorePromptPosition.BEFORE_NOTE: (PromptSlot.HISTORY, -RANK_OFFSET),
    LorePromptPosition.AFTER_NOTE: (PromptSlot.HISTORY, RANK_OFFSET),
    LorePromptPosition.IN_CHAT: (PromptSlot.HISTORY, 0.0),
}
ROLES: dict[LorePromptRole, Literal["system", "user", "assistant"]] = {
    LorePromptRole.SYSTEM: "system",
    LorePromptRole.USER: "user",
    LorePromptRole.ASSISTANT: "assistant",
}


@dataclass(frozen=True)
class ActiveLoreSource:
    """Adds the lore entries that the latest messages activate, each at the position that it asks for."""

    indexes: LoreIndexCache
    name = "lore"
    share = 0.2

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        turn, room = material.turn, material.turn.room
        tokens = min(tokens, room.settings[LORE_TOKENS])
        if not tokens or not (index := await self.indexes.of(room.group.id, room.store.lore)):
            return []
        persona_sections, latest, activations = material.sheet, material.current[-1], room.store.lore_activations
        scan_context = LoreScanContext(
            [f"{material.transcript.speaker(each)}: {each.text}" for each in (*material.earlier, *material.current)],
            persona_sections.macros,
            turn.persona.id,
            tokens,
            room.settings[LORE_SCAN_DEPTH],
            room.settings[LORE_RECURSION],
            persona_sections.labels,
            is_retry=bool(turn.record.redo),
            unanswered=len(material.current),
            conversation_ids=(room.id, room.conversation.follows_id),
            timed_effects=await timed_effects_at(index, activations, room.id, latest.position, turn.id),
            seed=f"{room.id} {turn.record.questions[-1].platform_id} {turn.persona.id}",  # the same for a redo
        )
        result = activate(index, scan_context)
        if index.timed:
            await activations.replace(latest.seq, turn.id, result.started)
        placed = sorted(map(_place, result.entries), key=lambda each: each.rank)
        around = material.preset.formats if material.preset else {}
        framed = [
            PositionedPromptMessage("system", persona_sections.framed(around.get(slot), text), slot=slot)
            for slot in FORMATTED_SLOTS
            if (text := "\n".join(each.text for each in placed if each.slot == slot))
        ]
        return [*framed, *(each for each in placed if each.slot not in FORMATTED_SLOTS)]


def _place(activated: ActivatedLoreEntry) -> PositionedPromptMessage:
    entry = activated.indexed.entry
    slot, shift = SLOTS_BY_POSITION[entry.position]
    role, depth = (
        (entry.role, entry.depth)
        if entry.position is LorePromptPosition.IN_CHAT
        else (LorePromptRole.SYSTEM, NOTE_DEPTH)
    )
    return PositionedPromptMessage(ROLES[role], activated.text, slot=slot, depth=depth, rank=entry.order + shift)
