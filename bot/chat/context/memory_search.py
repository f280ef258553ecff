"""Searches all that a conversation may see, for `/memory search` and the tool `search_memory`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.chat.context.documents import render_excerpts
from bot.chat.context.filters import conversations_named, period_between
from bot.chat.context.recall import PassageQuoter
from bot.chat.history.verifier import StoredMessageVerifier
from bot.chat.personas.witnessed import known_facts, search_limit, witnessed
from bot.chat.planning import Turn
from bot.chat.rooms import Room
from bot.core.prompt import estimate_tokens, fitting
from bot.core.transcript import TranscriptRenderer, plain_name
from bot.memory.documents.search import DocumentSearch
from bot.memory.facts import describe, most_relevant
from bot.memory.member_names import members_named
from bot.memory.recall.service import RecallRequest, RecallService
from locales import Refusal
from repositories.memory.documents import DocumentExcerpt
from repositories.memory.facts import Fact
from repositories.records import Member, Message
from repositories.search.records import SearchFilter

MOST_FACTS, MOST_MESSAGES, MOST_EXCERPTS = 6, 8, 2
FACTS_SHARE, EXCERPTS_SHARE = 0.2, 0.35  # of a tool's result
INDENTED = 0.94  # what is left of a tool's result once its lines are indented


@dataclass(frozen=True)
class MemorySearchResult:
    """Holds the facts, messages and document excerpts that a search has found."""

    facts: Sequence[Fact]
    messages: Sequence[Message]
    excerpts: Sequence[DocumentExcerpt]


@dataclass(frozen=True)
class MemorySearch:
    """Finds the facts, messages and document excerpts that match a query and that the room may see."""

    recall: RecallService
    verifier: StoredMessageVerifier
    documents: DocumentSearch

    async def find(self, room: Room, query: str, asker: Member, now: int) -> MemorySearchResult:
        """Search for a member, who is shown single messages."""
        shown = await self.messages(room, query, asker, now, MOST_MESSAGES)
        return MemorySearchResult(await _facts(room, query), shown, await self._excerpts(room, query, asker))

    async def messages(self, room: Room, query: str, asker: Member | None, now: int, most: int) -> list[Message]:
        request = RecallRequest(query, now, room.zone, asker, is_search=True)
        limit = search_limit(room, most)
        messages = await self.recall.search(room.store, room.audience, request, limit, only_relevant=True)
        return list(await self.verifier.verified(room, (await witnessed(room, messages))[:most]))

    async def find_for_model(self, turn: Turn, query: str, filters: Mapping[str, str], now: int, tokens: int) -> str:
        """Search for the model, which is shown passages. With any filter, it gets no facts or documents."""
        room, questions = turn.room, turn.record.questions
        asker, within, tokens = questions[-1].author, await _filter(room, filters, now), int(tokens * INDENTED)
        parts = []
        if within == SearchFilter():
            facts = (describe(fact, room.texts, room.zone) for fact in await _facts(room, query))
            excerpts = await self._excerpts(room, query, asker)
            parts += fitting(facts, int(tokens * FACTS_SHARE))
            parts.append(render_excerpts(excerpts, room.texts, turn.references, int(tokens * EXCERPTS_SHARE)))
        request = RecallRequest(query, now, room.zone, asker, {each.seq for each in questions}, within, is_search=True)
        transcript = TranscriptRenderer(
            turn.author.name, room.zone, room.texts, persona_id=turn.author.persona_id, cast=room.cast
        )
        quoter = PassageQuoter(self.recall, self.verifier, turn, transcript)
        parts.append(await quoter.quote(request, tokens - estimate_tokens("\n".join(parts))))
        return "\n".join(filter(None, parts))

    async def _excerpts(self, room: Room, query: str, asker: Member) -> Sequence[DocumentExcerpt]:
        return await self.documents.find(room.store, room.audience, query, limit=MOST_EXCERPTS, asker_id=asker.id)


async def _facts(room: Room, query: str) -> Sequence[Fact]:
    language = await room.store.index.language()
    aliases = await room.store.aliases.index(room.audience, language)
    return most_relevant(await known_facts(room), query, language, aliases=aliases)[:MOST_FACTS]


async def _filter(room: Room, filters: Mapping[str, str], now: int) -> SearchFilter:
    person, channel = filters.get("person"), filters.get("channel")
    authors = await members_named(room.store, room.audience, person) if person else []
    if person and not authors:
        raise Refusal("filters.no_person", name=plain_name(person))
    return SearchFilter(
        conversation_ids=tuple(each.id for each in await conversations_named(room, channel)) if channel else (),
        author_ids=tuple(each.id for each in authors),
        period=period_between(filters.get("after", ""), filters.get("before", ""), now, room.zone),
    )
