"""Puts old messages that bear on the question into the prompt."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.chat.context.period import is_only_about_a_period
from bot.chat.context.query import search_query
from bot.chat.context.quoting import LONGEST_MESSAGE_TOKENS, MessageQuoter
from bot.chat.context.source import Material
from bot.chat.history.verifier import StoredMessageVerifier
from bot.chat.personas.witnessed import hears_other_conversations, search_limit, witnessed
from bot.config.recall import RECALLED_MESSAGES
from bot.core.prompt import PromptMessage, estimate_tokens
from bot.memory.recall.service import RecallService
from repositories.records import Message


@dataclass(frozen=True)
class RecalledMessagesSource:
    """Searches for relevant messages outside the history window, and adds them in the order that they were sent."""

    recall: RecallService
    verifier: StoredMessageVerifier
    name = "recalled"
    share = 0.15

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        texts = material.turn.room.texts
        opening, closing = texts("recall.opening"), texts("recall.closing")
        left = tokens - estimate_tokens(f"{opening}\n{closing}")
        longest = min(LONGEST_MESSAGE_TOKENS, left // 2)
        found = await self._search(material)
        quoter = MessageQuoter(material.turn.room, material.transcript, material.turn.references, longest)
        kept = [
            message
            for message in found
            if (left := left - quoter.line_tokens(message) - estimate_tokens(await quoter.heading(message))) >= 0
        ]
        quoted = await quoter.quote([each] for each in sorted(kept, key=lambda each: each.position))
        return [PromptMessage("user", f"{opening}\n{quoted}\n{closing}")] if kept else []

    async def _search(self, material: Material) -> Sequence[Message]:
        room, record = material.turn.room, material.turn.record
        if not (limit := room.settings[RECALLED_MESSAGES]) or is_only_about_a_period(material):
            return []
        shown, query = {message.seq for message in (*material.earlier, *material.current)}, search_query(material)
        subject = query.possible_new_subject
        is_new = subject and not await room.store.search.holds_any(subject, shown)
        found = await self.recall.search(
            room.store,
            room.audience,
            query.asked if is_new else query.text,
            limit=search_limit(room, limit),
            now=material.now,
            zone=room.zone,
            asker=record.questions[-1].author,
            exclude=shown,
            only_relevant=True,
            within=None if hears_other_conversations(room) else room.id,
        )
        found = (await witnessed(room, found))[:limit]
        # What was said here since the turn was planned belongs to the next turn.
        found = [each for each in found if each.conversation_id != room.id or each.seq <= record.horizon.seq]
        return await self.verifier.verified(room, found)
