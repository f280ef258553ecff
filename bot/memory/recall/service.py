"""Runs a recall search: reads the query, fetches a shortlist, ranks it, and chooses passages."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from typing import TYPE_CHECKING

from bot.memory.recall.cues import cues_of
from bot.memory.recall.discussions import Discussion, DiscussionLines, read_discussion
from bot.memory.recall.later_mentions import later_mentions
from bot.memory.recall.passages import (
    ABOUT_A_MEMBER,
    ABOUT_THE_GROUP,
    PassageSelector,
    pick_discussions,
    worth_showing,
)
from bot.memory.recall.query import InterpretedQuery, interpret, parse_query
from bot.memory.recall.ranking import RankedMessage, rank
from repositories.audience.predicate import Audience
from repositories.records import Member, Message
from repositories.search.records import SearchCandidate, SearchFilter, SearchPeriod, SearchShortlist, ShortlistQuery
from repositories.storage import GroupStore

if TYPE_CHECKING:  # it needs numpy
    from bot.memory.recall.semantic import QuerySimilarities, SemanticIndex

HITS = 44  # on the shortlist, unless more results than that are wanted
ON_TOPIC = 0.5  # of the best message's words


@dataclass(frozen=True, slots=True)
class RecallRequest:
    """A question or a search, with who asks it and when, and what it is limited to."""

    text: str
    now: int
    zone: tzinfo = UTC
    asker: Member | None = None
    exclude: Collection[int] = ()  # the seqs of messages to pass over
    within: SearchFilter = field(default_factory=SearchFilter)
    is_search: bool = False  # it is about the past, however it is worded


@dataclass(frozen=True, slots=True)
class RecalledPassages:
    """The messages to show for a request, and which of them follow each other."""

    messages: Sequence[Message] = ()  # the most needed first
    previous: Mapping[int, int] = field(default_factory=dict)  # by seq
    relevant: Collection[int] = ()  # the seqs of the hits, also of those that found no room
    is_complete: bool = True  # there are no further hits


@dataclass(frozen=True, slots=True)
class _Search:
    query: InterpretedQuery
    lookup: ShortlistQuery
    shortlist: SearchShortlist
    ranking: Sequence[RankedMessage]


@dataclass(frozen=True)
class RecallService:
    """Finds the old messages that answer a query: by their words, and with a `semantic` index by meaning too."""

    bot_name: str
    semantic: "SemanticIndex | None" = None

    async def load_vectors(self, store: GroupStore) -> None:
        """Read all of a group's vectors now, in a process that has no background task to do so."""
        if self.semantic:
            await self.semantic.load_vectors(store)

    async def search(
        self, store: GroupStore, audience: Audience, request: RecallRequest, limit: int, only_relevant: bool = False
    ) -> list[Message]:
        """Return the single messages that best answer the request, the best first."""
        if not (found := await self._search(store, audience, request, max(HITS, limit), even_small_talk=True)):
            return []
        best = [each.candidate.seq for each in found.ranking if each.is_relevant or not only_relevant]
        return await store.search.messages(audience, best[:limit])

    async def passages(
        self, store: GroupStore, audience: Audience, request: RecallRequest, tokens: int
    ) -> RecalledPassages:
        """Return the hits with their discussions: about `tokens` of them for a good match, and fewer for a weak one."""
        if not (found := await self._search(store, audience, request, HITS, even_small_talk=request.is_search)):
            return RecalledPassages()
        query, (hits, share) = found.query, worth_showing(found.query, found.ranking)
        if not hits:
            return RecalledPassages()
        policy = ABOUT_A_MEMBER if query.people else ABOUT_THE_GROUP
        discussions = [] if request.within.author_ids else pick_discussions(hits, policy)
        runs, following = list(found.shortlist.runs), dict[int, list[SearchCandidate]]()
        on_topic = {each.candidate.seq for each in hits if each.signals.words >= ON_TOPIC}

        async def read(discussions: Sequence[Discussion]) -> list[DiscussionLines]:
            counts = {each.hit.seq: each.following for each in discussions}
            following.update(await store.search.following(audience, found.lookup, counts))
            concludes = cues_of(query.language).concludes
            return [read_discussion(each, following.get(each.hit.seq, ()), on_topic, concludes) for each in discussions]

        lines = await read(discussions)
        if lines and policy is ABOUT_THE_GROUP and query.is_request and not query.period:
            later, later_runs = await later_mentions(
                store, audience, found.lookup, lines[0], query.language, request.now
            )
            if later := [each for each in later if each.hit.seq not in following]:
                lines[1:1], runs = await read(later), [*later_runs, *runs]
        selector = PassageSelector(runs, following)
        seqs = await asyncio.to_thread(selector.select, hits, lines, int(tokens * share))
        messages = [each for each in await store.search.messages(audience, seqs) if request.within.has(each.author.id)]
        relevant = [each.candidate.seq for each in hits if each.is_relevant]
        return RecalledPassages(messages, selector.previous, relevant, found.shortlist.is_complete)

    async def _search(
        self, store: GroupStore, audience: Audience, request: RecallRequest, size: int, even_small_talk: bool
    ) -> _Search | None:
        if not (query := await self._interpret(store, audience, request, even_small_talk)):
            return None
        lookup = ShortlistQuery(
            query.weights, query.speakers, query.people, query.period, request.exclude, size, request.within
        )
        if query.weights or query.period or query.people:  # side by side, since both wait for threads
            compared, scores = await asyncio.gather(self._compare(store, query, request), store.search.scores(lookup))
        elif compared := await self._compare(store, query, request):
            scores = {}
        else:
            return None
        shortlist = await store.search.shortlist(audience, lookup, scores, compared.nearest if compared else ())
        if not (seqs := [each.seq for run in shortlist.runs for each in run]):
            return None
        similarities = await compared.similarities(seqs) if compared else {}
        ranking = await asyncio.to_thread(rank, query, shortlist.runs, similarities)
        return _Search(query, lookup, shortlist, [r for r in ranking if request.within.has(r.candidate.author_id)])

    async def _compare(
        self, store: GroupStore, query: InterpretedQuery, request: RecallRequest
    ) -> "QuerySimilarities | None":
        asker_id = request.asker.id if request.asker else ""
        return await self.semantic.look_up(store, query.topic, asker_id, request.exclude) if self.semantic else None

    async def _interpret(
        self, store: GroupStore, audience: Audience, request: RecallRequest, even_small_talk: bool
    ) -> InterpretedQuery | None:
        language = await store.index.language()
        aliases = await store.aliases.index(audience, language)
        parsed = parse_query(request.text, language, aliases, self.bot_name, request.now, request.zone)
        ever = SearchPeriod(0, request.now) if request.within.author_ids and not parsed.terms else None
        parsed = replace(parsed, period=request.within.period or parsed.period or ever)
        if not (parsed.terms or parsed.period) or (parsed.is_small_talk and not even_small_talk):
            return None
        if await store.index.is_behind(ignoring=request.exclude):
            await store.index.index_batch()  # only one: the backlog of a running import must not hold up a turn
        frequencies = await store.search.frequencies(parsed.terms_to_count, request.exclude)
        return interpret(parsed, frequencies, request.asker, request.is_search) if frequencies.messages else None
