"""Names the positions in a prompt that lore and presets refer to. The values are SillyTavern's."""

from dataclasses import dataclass
from enum import StrEnum

from bot.core.prompt import PromptMessage


class PromptSlot(StrEnum):
    """A named position in a prompt. They are listed in the order that they have without a preset."""

    MAIN = "main"
    LORE_BEFORE = "worldInfoBefore"
    PLAYERS = "personaDescription"
    DESCRIPTION = "charDescription"
    PERSONALITY = "charPersonality"
    SCENARIO = "scenario"
    LORE_AFTER = "worldInfoAfter"
    EXAMPLES = "dialogueExamples"
    HISTORY = "chatHistory"
    AFTER_HISTORY = "jailbreak"


@dataclass(frozen=True, slots=True)
class PositionedPromptMessage(PromptMessage):
    """A prompt message that names its own slot and depth, instead of going where its source is listed."""

    slot: str = PromptSlot.HISTORY  # or the id of a preset's own prompt
    depth: int = 0  # in the history: how many messages come after it
    rank: float = 0  # among those of one place. Below 0 it comes before what has no rank
