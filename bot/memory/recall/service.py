"""Runs a recall search: reads the query, fetches a shortlist, and ranks it."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import TYPE_CHECKING

from bot.memory.recall.query import interpret, parse_query
from bot.memory.recall.ranking import rank
from repositories.audience.predicate import Audience
from repositories.records import Member, Message
from repositories.search.shortlist import ShortlistQuery
from repositories.storage import GroupStore

if TYPE_CHECKING:  # it needs numpy
    from bot.memory.recall.semantic import SemanticIndex

HITS_PER_RESULT = 4
FEWEST_HITS = 20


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
        self,
        store: GroupStore,
        audience: Audience,
        query: str,
        *,
        limit: int,
        now: int,
        zone: tzinfo = UTC,
        asker: Member | None = None,
        exclude: Collection[int] = (),
        only_relevant: bool = False,
        within: str | None = None,
        is_search: bool = False,
    ) -> list[Message]:
        """The messages that best answer the query, the best first.

        `exclude` holds the seqs of those to pass over, and `within` the id of the only conversation to search.
        A query that `is_search` is taken to be about the past, however it is worded.
        """
        language = await store.index.language()
        parsed = parse_query(query, language, await store.aliases.index(audience, language), self.bot_name, now, zone)
        if not (parsed.terms or parsed.period):
            return []
        if await store.index.is_behind(ignoring=exclude):
            await store.index.index_batch()  # only one: the backlog of a running import must not hold up a turn
        frequencies = await store.search.frequencies(parsed.terms_to_count, exclude)
        if not frequencies.messages:
            return []
        interpreted = interpret(parsed, frequencies, asker, is_search=is_search)
        compared = (
            await self.semantic.look_up(store, interpreted.topic, asker.id if asker else "", exclude)
            if self.semantic
            else None
        )
        if not (interpreted.weights or interpreted.period or compared):
            return []

        lookup = ShortlistQuery(
            interpreted.weights,
            interpreted.speakers,
            interpreted.period,
            similar=compared.nearest if compared else (),
            exclude=exclude,
            size=max(limit * HITS_PER_RESULT, FEWEST_HITS),
            within=within,
        )
        shortlist = await store.search.shortlist(audience, lookup)
        if not shortlist.candidates:
            return []
        similarities = await compared.similarities([each.seq for each in shortlist.candidates]) if compared else {}
        ranking = await asyncio.to_thread(rank, interpreted, shortlist, similarities)
        best = [ranked.candidate.seq for ranked in ranking if ranked.is_relevant or not only_relevant][:limit]
        return await store.search.messages(audience, best)
