"""Writes old messages out for the model: under their channel and date, each with the reference that cites it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bot.chat.references import SourceReferences
from bot.chat.rooms import Room
from bot.core.prompt import clip, estimate_tokens
from bot.core.transcript import NOTABLE_SILENCE, TranscriptRenderer, indent, plain_name
from repositories.records import Message

LONGEST_MESSAGE_TOKENS = 200
REFERENCE_TOKENS = 2


@dataclass(frozen=True)
class MessageQuoter:
    """Quotes runs of old messages, for recall and for the tools that read the past."""

    room: Room
    transcript: TranscriptRenderer
    references: SourceReferences
    longest: int = LONGEST_MESSAGE_TOKENS  # of one message's text

    def line_tokens(self, message: Message) -> int:
        """What a message's line will take. Asking gives it no reference."""
        return REFERENCE_TOKENS + estimate_tokens(f"{self._said(message)}\n")

    async def heading(self, message: Message) -> str:
        conversation = await self.room.store.conversations.get(message.conversation_id)
        name = plain_name(conversation.name if conversation else "")
        return self.room.texts("recall.heading", name=name, moment=self.transcript.moment(message.sent_at))

    async def quote(self, passages: Iterable[Sequence[Message]]) -> str:
        """Quote each passage under a heading, which is repeated after a long silence or in another conversation."""
        lines = []
        for passage in passages:
            for before, message in zip((None, *passage), passage, strict=False):
                if not before or _is_break(before, message):
                    lines.append(await self.heading(message))
                lines.append(f"{self.references.for_message(message)} {self._said(message)}")
        return "\n".join(lines)

    def _said(self, message: Message) -> str:
        return f"{self.transcript.label(message.author)}: {indent(clip(message.text, self.longest))}"


def _is_break(before: Message, message: Message) -> bool:
    return before.conversation_id != message.conversation_id or message.sent_at - before.sent_at >= NOTABLE_SILENCE
