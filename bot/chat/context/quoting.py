"""Writes old messages out for the model: under their channel and date, each with the reference that cites it."""

from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass

from bot.chat.references import SourceReferences
from bot.chat.rooms import Room
from bot.core.prompt import clip, estimate_tokens
from bot.core.transcript import NOTABLE_SILENCE, TranscriptRenderer, indent, plain_name
from repositories.records import Message

LONGEST_MESSAGE_TOKENS = 200
REFERENCE_TOKENS = 2
GAP = "[…]"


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
        """Quote passages under their channel and date, with a mark where messages between them are left out."""
        lines = []
        async for lead, message in self._with_leads(passages):
            lines += [*lead, f"{self.references.for_message(message)} {self._said(message)}"]
        return "\n".join(lines)

    async def tokens(self, passages: Iterable[Sequence[Message]]) -> int:
        """What quoting them will take. Asking gives them no references."""
        total = 0
        async for lead, message in self._with_leads(passages):
            total += sum(estimate_tokens(f"{line}\n") for line in lead) + self.line_tokens(message)
        return total

    async def _with_leads(self, passages: Iterable[Sequence[Message]]) -> AsyncIterator[tuple[list[str], Message]]:
        before = None
        for passage in passages:
            for place, message in enumerate(passage):
                if not before or _is_break(before, message):
                    yield [await self.heading(message)], message
                else:
                    yield [] if place else [GAP], message
                before = message

    def _said(self, message: Message) -> str:
        return f"{self.transcript.speaker(message)}: {indent(clip(message.text, self.longest))}"


def _is_break(before: Message, message: Message) -> bool:
    pause = message.sent_at - before.sent_at
    return before.conversation_id != message.conversation_id or not 0 <= pause < NOTABLE_SILENCE
