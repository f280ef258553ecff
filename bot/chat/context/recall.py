"""Puts old messages that bear on the question into the prompt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.chat.context.period import is_only_about_a_period
from bot.chat.context.query import SearchQuery, search_query
from bot.chat.context.quoting import MessageQuoter
from bot.chat.context.source import Material
from bot.chat.history.verifier import StoredMessageVerifier
from bot.chat.personas.witnessed import hears_other_conversations, search_limit, witnessed
from bot.chat.planning import Turn
from bot.config.recall import RECALLED_MESSAGES
from bot.core.prompt import PromptMessage, estimate_tokens
from bot.core.transcript import TranscriptRenderer
from bot.memory.recall.passages import LONGEST_MESSAGE_TOKENS
from bot.memory.recall.service import RecallRequest, RecallService
from repositories.records import Message
from repositories.search.records import SearchFilter

MOST_TOKENS = 3600  # by our cautious estimate. Of English, a model's tokenizer makes about 2,500
FEW_TOKENS = 600


@dataclass(frozen=True)
class RecalledMessagesSource:
    """Searches for relevant messages outside the history window, and adds them with their discussions."""

    recall: RecallService
    verifier: StoredMessageVerifier
    name = "recalled"
    share = 0.2

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        turn, room = material.turn, material.turn.room
        if not (limit := room.settings[RECALLED_MESSAGES]) or is_only_about_a_period(material):
            return []
        if turn.record.is_for_help_desk:  # it may answer only from documents and solved questions
            return []
        opening, closing = room.texts("recall.opening"), room.texts("recall.closing")
        query = search_query(material)
        tokens = min(tokens, FEW_TOKENS if turn.model.is_tiny or query.follows_a_remark else MOST_TOKENS)
        quoter = PassageQuoter(self.recall, self.verifier, turn, material.transcript)
        quoted = await quoter.quote(
            await _request(material, query), tokens - estimate_tokens(f"{opening}\n\n{closing}"), limit
        )
        return [PromptMessage("user", f"{opening}\n{quoted}\n{closing}")] if quoted else []


async def _request(material: Material, query: SearchQuery) -> RecallRequest:
    room = material.turn.room
    shown = {message.seq for message in (*material.earlier, *material.current)}
    subject = query.possible_new_subject
    is_new = subject and not await room.store.search.holds_any(subject, shown)
    within = SearchFilter() if hears_other_conversations(room) else SearchFilter(conversation_ids=[room.id])
    shown |= material.period_shown | material.solved_shown
    asker = material.turn.record.questions[-1].author
    return RecallRequest(query.asked if is_new else query.text, material.now, room.zone, asker, shown, within)


@dataclass(frozen=True)
class PassageQuoter:
    """Recalls passages for a turn, and quotes those that it may see and has room for, in the order of time."""

    recall: RecallService
    verifier: StoredMessageVerifier
    turn: Turn
    transcript: TranscriptRenderer

    async def quote(self, request: RecallRequest, tokens: int, limit: int | None = None) -> str:
        """Quote `limit` messages at most, and say so if there are more. The text is empty if there is none."""
        room, horizon = self.turn.room, self.turn.record.horizon.seq
        found = await self.recall.passages(room.store, room.audience, request, search_limit(room, tokens))
        if not found.messages:
            return ""
        # What was said here since the turn was planned belongs to the next turn.
        known = [m for m in await witnessed(room, found.messages) if m.conversation_id != room.id or m.seq <= horizon]
        quoter = MessageQuoter(room, self.transcript, self.turn.references, min(LONGEST_MESSAGE_TOKENS, tokens // 3))
        more = room.texts("recall.more")
        fitted = await _fitting(quoter, known[:limit], found.previous, tokens - estimate_tokens(f"\n{more}"))
        if not (shown := await self.verifier.verified(room, fitted)):
            return ""
        quoted = await quoter.quote(_passages(shown, found.previous))
        is_all = found.is_complete and {each.seq for each in shown}.issuperset(found.relevant)
        return quoted if is_all else f"{quoted}\n{more}"


async def _fitting(
    quoter: MessageQuoter, messages: Sequence[Message], previous: Mapping[int, int], tokens: int
) -> Sequence[Message]:
    """As many of the first messages as fit, with the headings that they need."""
    count = len(messages)
    while count and (excess := await quoter.tokens(_passages(messages[:count], previous)) - tokens) > 0:
        target = excess // 2  # dropping a line may drop its heading too
        while count and target >= 0:
            count -= 1
            target -= quoter.line_tokens(messages[count])
    return messages[:count]


def _passages(messages: Sequence[Message], previous: Mapping[int, int]) -> list[list[Message]]:
    """Join the messages that follow each other, and put the passages in the order of time."""
    passages: list[list[Message]] = []
    for message in sorted(messages, key=lambda each: (each.conversation_id, each.position)):
        if not passages or previous.get(message.seq) != passages[-1][-1].seq:
            passages.append([])
        passages[-1].append(message)
    return sorted(passages, key=lambda passage: passage[0].position)
