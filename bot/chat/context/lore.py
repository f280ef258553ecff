"""The source that gives the lore which the latest messages call up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bot.chat.context.source import Material
from bot.config.lore import LORE_RECURSION, LORE_SCAN_DEPTH, LORE_TOKENS
from bot.core.prompt import PromptMessage
from bot.core.prompt_slots import Placed, Slot
from bot.memory.lore.activation import Activated, Situation, activate
from bot.memory.lore.entry import Position, Speaker
from bot.memory.lore.index_cache import Indexes

NOTE_DEPTH = 4  # where SillyTavern's author's note goes
FORMATTED_SLOTS = (Slot.LORE_BEFORE, Slot.LORE_AFTER)
RANK_OFFSET = 10.0**12  # beyond any entry's order
SLOTS_BY_POSITION = {
    Position.BEFORE_PERSONA: (Slot.LORE_BEFORE, 0.0),
    Position.AFTER_PERSONA: (Slot.LORE_AFTER, 0.0),
    Position.OUTLET: (Slot.LORE_AFTER, 0.0),
    Position.BEFORE_EXAMPLES: (Slot.EXAMPLES, -RANK_OFFSET),
    Position.AFTER_EXAMPLES: (Slot.EXAMPLES, RANK_OFFSET),
    Position.BEFORE_NOTE: (Slot.HISTORY, -RANK_OFFSET),
    Position.AFTER_NOTE: (Slot.HISTORY, RANK_OFFSET),
    Position.IN_CHAT: (Slot.HISTORY, 0.0),
}
ROLES: dict[Speaker, Literal["system", "user", "assistant"]] = {
    Speaker.SYSTEM: "system",
    Speaker.USER: "user",
    Speaker.ASSISTANT: "assistant",
}


@dataclass(frozen=True)
class ActiveLoreSource:
    indexes: Indexes
    name = "lore"
    share = 0.2

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        turn, room = material.turn, material.turn.room
        tokens = min(tokens, room.settings[LORE_TOKENS])
        if not tokens or not (index := await self.indexes.of(room.group.id, room.store.lore)):
            return []
        sheet, label = material.sheet, material.transcript.label
        situation = Situation(
            [f"{label(each.author)}: {each.text}" for each in (*material.earlier, *material.current)],
            sheet.macros,
            turn.persona.id,
            tokens,
            room.settings[LORE_SCAN_DEPTH],
            room.settings[LORE_RECURSION],
            sheet.labels,
            is_retry=bool(turn.record.redo),
            unanswered=len(material.current),
            conversation_ids=(room.id, room.conversation.follows_id),
        )
        placed = sorted(map(_place, activate(index, situation).entries), key=lambda each: each.rank)
        around = material.preset.formats if material.preset else {}
        framed = [
            Placed("system", sheet.framed(around.get(slot), text), slot=slot)
            for slot in FORMATTED_SLOTS
            if (text := "\n".join(each.text for each in placed if each.slot == slot))
        ]
        return [*framed, *(each for each in placed if each.slot not in FORMATTED_SLOTS)]


def _place(activated: Activated) -> Placed:
    entry = activated.indexed.entry
    slot, shift = SLOTS_BY_POSITION[entry.position]
    role, depth = (entry.role, entry.depth) if entry.position is Position.IN_CHAT else (Speaker.SYSTEM, NOTE_DEPTH)
    return Placed(ROLES[role], activated.text, slot=slot, depth=depth, rank=entry.order + shift)
