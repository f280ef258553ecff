"""Puts the recap of the story so far into the prompt."""

from collections.abc import Sequence

from bot.chat.context.history import fair_share, messages_to_drop
from bot.chat.context.message_recaps import reserved_for_recaps
from bot.chat.context.source import Material
from bot.chat.personas.witnessed import as_witnessed
from bot.config.scenes import RUNNING_RECAP
from bot.core.prompt import PromptMessage, clip, estimate_tokens
from bot.core.transcript import indent
from bot.memory.story.writer import RecapTokenBudget
from repositories.memory.story import ConversationStory

LARGEST_SHARE = 0.5  # of what it has to share with the history


class RunningRecapSource:
    """Adds the recaps that stand in for the messages before the history window.

    It renders just before the history, so it can work out where the window is about to begin.
    """

    name = "recap"
    share = None

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        room = material.turn.room
        if not room.settings[RUNNING_RECAP] or not (story := await room.store.scene_recaps.story(room.audience)).pieces:
            return []
        story = await as_witnessed(room, story)
        limit = min(RecapTokenBudget.of(room.settings, material.turn.model).share, int(tokens * LARGEST_SHARE))
        dropped, text = 0, _recap_text(material, story, 0, limit)
        while (more := _pushed_out(material, tokens - estimate_tokens(text))) > dropped:  # a longer text drops more
            dropped, text = more, _recap_text(material, story, more, limit)
        return [PromptMessage("user", text)] if text else []


def _pushed_out(material: Material, tokens_left: int) -> int:
    return messages_to_drop(material, tokens_left - reserved_for_recaps(material, tokens_left))


def _recap_text(material: Material, story: ConversationStory, dropped: int, tokens: int) -> str:
    first = (material.earlier[dropped:] or material.current)[0]
    heading = material.turn.room.texts("story.heading")
    texts = [f"\n  {indent(recap.text)}" for recap in story.before(first.position)]
    if not texts or (left := tokens - estimate_tokens(heading)) <= 0:
        return ""
    longest = fair_share([estimate_tokens(text) for text in texts], left)
    return clip(heading + "".join(clip(text, longest) for text in texts), tokens)
