"""Tells the model what is going on in the group's other conversations."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.chat.context.source import Material
from bot.chat.history.verifier import StoredMessageVerifier
from bot.chat.personas.witnessed import hears_other_conversations, witnessed
from bot.config.memory import BRIEF_MINUTES
from bot.core.clock import MINUTE
from bot.core.prompt import PromptMessage, clip, estimate_tokens
from bot.core.transcript import one_line, plain_name
from repositories.records import AuthorKind, Message

MOST_CONVERSATIONS, LINES_OF_EACH, LINE_TOKENS = 3, 4, 50
MESSAGES_SCANNED = 24


@dataclass(frozen=True)
class OtherConversationsSource:
    """Adds the last few lines of other recently active conversations that the room may see.

    They are quoted and not summarised, which needs no model and cannot go stale.
    """

    verifier: StoredMessageVerifier
    name = "elsewhere"
    share = 0.08

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        room, minutes = material.turn.room, material.turn.room.settings[BRIEF_MINUTES]
        if not minutes or material.turn.record.is_for_help_desk or not hears_other_conversations(room):
            return []
        by_conversation: dict[str, list[Message]] = {}
        latest = await room.store.timeline.elsewhere(room.audience, material.now - minutes * MINUTE, MESSAGES_SCANNED)
        for message in await self.verifier.verified(room, await witnessed(room, latest)):
            if message.author.kind is not AuthorKind.SYSTEM:
                by_conversation.setdefault(message.conversation_id, []).append(message)
        briefs = []
        for newest_first in list(by_conversation.values())[:MOST_CONVERSATIONS]:
            brief = await _brief(material, newest_first[:LINES_OF_EACH][::-1])
            if (tokens := tokens - estimate_tokens(brief)) < 0:
                break
            briefs.append(PromptMessage("user", brief))
        return briefs


async def _brief(material: Material, messages: Sequence[Message]) -> str:
    room, transcript = material.turn.room, material.transcript
    conversation = await room.store.conversations.get(messages[0].conversation_id)
    name = plain_name(conversation.name if conversation else "")
    heading = room.texts("memory.prompt.elsewhere", name=name, moment=transcript.moment(messages[-1].sent_at))
    lines = (f"- {transcript.speaker(each)}: {one_line(clip(each.text, LINE_TOKENS))}" for each in messages)
    return "\n".join([heading, *lines])
