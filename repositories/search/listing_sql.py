"""Says what a listing of messages looks for, and turns that into SQL for which both engines take the right index.

A cast, a plus or a concatenation keeps a condition from choosing the index.
"""

import itertools
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from repositories.audience.predicate import NO_HORIZON, Audience, SharingMode, readable
from repositories.db.database import Transaction, UnitOfWork
from repositories.db.dialect import SqlDialect, as_entries
from repositories.messages.queries import IN_CONTEXT, SELECT_MESSAGES
from repositories.privacy.consent import consented
from repositories.records import SELF_ID, SYSTEM_ID, TimelinePosition
from repositories.search.index import SearchFacet
from repositories.search.language import ENGLISH
from repositories.search.postings import fetch_json, matching_seqs
from repositories.search.records import SearchFilter, SearchPeriod
from repositories.search.word_query import WordQuery

Rows = list[list[Any]]
BY_AUTHOR = "m.author_id <> ''"  # lets a statement use `messages_by_author`
IS_LISTED = f"{IN_CONTEXT} AND m.author_id <> '{SYSTEM_ID}' AND {consented('m')}"
WITHDRAWN = "SELECT id FROM members WHERE group_id = :group AND (opted_out = 1 OR erased_at > 0)"
# Every message of which `IS_LISTED` may be false, each kind by an index.
MAYBE_UNLISTED = f"""
    SELECT seq FROM messages WHERE group_id = :group AND hidden_by IS NOT NULL
    UNION ALL SELECT seq FROM messages WHERE group_id = :group AND text = ''
    UNION ALL SELECT seq FROM messages m WHERE group_id = :group AND {BY_AUTHOR}
        AND author_id IN ({WITHDRAWN} UNION ALL SELECT '{SYSTEM_ID}')
    UNION ALL SELECT message_seq FROM addressees WHERE group_id = :group AND member_id IN ({WITHDRAWN})"""


@dataclass(frozen=True, slots=True)
class MessageScope:
    """The messages that one reader may see, in all the conversations that they can read."""

    audience: Audience
    conversation_ids: Collection[str]
    inside: Collection[str] = ()  # those of which they also see what is kept from outsiders


@dataclass(frozen=True, slots=True)
class MessageSearch:
    """Says which of a reader's messages are wanted. What is left empty limits nothing."""

    scope: MessageScope
    within: SearchFilter = field(default_factory=SearchFilter)
    words: WordQuery = field(default=WordQuery(ENGLISH))
    persona_ids: Collection[str] = ("",)  # as whom the bot spoke, if it is among the authors. Empty text: as itself

    @property
    def conversation_ids(self) -> list[str]:
        wanted = self.within.conversation_ids
        return [each for each in self.scope.conversation_ids if not wanted or each in wanted]

    @property
    def is_consecutive(self) -> bool:
        """Whether it finds one conversation's messages with none left out between them."""
        return len(self.conversation_ids) == 1 and not self.words and not self.within.author_ids

    def during(self, period: SearchPeriod | None) -> "MessageSearch":
        return replace(self, within=replace(self.within, period=period))


class SearchSql:
    """The conditions and parameters of one search, on the messages `m`."""

    def __init__(self, search: MessageSearch, dialect: SqlDialect) -> None:
        self.dialect, self._search, within = dialect, search, search.within
        self._time = "+m.sent_at" if search.words.terms else "m.sent_at"
        self.params = {
            **search.scope.audience.params,
            "conversations": _as_keys(search.conversation_ids),
            "inside": _as_keys(search.scope.inside),
            "authors": _as_keys(within.author_ids),
            "personas": _as_keys(search.persona_ids),
            "only": next(iter(within.author_ids or search.conversation_ids), ""),
            "match": " AND ".join(SearchFacet.WORD + term for term in search.words.terms),
            **(within.period._asdict() if within.period else {}),
        }

    @property
    def way_in(self) -> str:
        """The condition that chooses the index."""
        search, authors = self._search, len(self._search.within.author_ids)
        if search.words.terms:
            return self.among(f"({matching_seqs(self.dialect, ':match')})")
        if authors == 1:
            return f"m.group_id = :group AND {BY_AUTHOR} AND m.author_id = :only"
        if not authors and len(search.conversation_ids) == 1:
            return "m.group_id = :group AND m.conversation_id = :only"
        return "m.group_id = :group"

    @property
    def filters(self) -> str:
        """Holds if the reader may see the message, and it fits all but the search's words."""
        within = self._search.within
        shared = (
            f"m.sharing >= {mode:d} AND m.conversation_id || '' IN ({self._showing(mode)})" for mode in SharingMode
        )
        conditions = [f"({' OR '.join(shared)})"]
        if within.author_ids:
            conditions.append(f"m.author_id || '' IN {self.keys(':authors')}")
        if SELF_ID in within.author_ids:
            conditions.append(f"(m.author_id <> '{SELF_ID}' OR COALESCE(m.persona_id, '') IN {self.keys(':personas')})")
        if within.period:
            conditions.append(f"{self._time} >= :start AND {self._time} < :end")
        return " AND ".join(conditions)

    @property
    def matches(self) -> str:
        return f"FROM messages m WHERE {self.way_in} AND {self.filters} AND {IS_LISTED}"

    def by_sharing(self) -> list[str]:
        """Conditions that divide among them all that the reader may see, and need only `messages_in_order`."""
        there = {SharingMode.RESTRICTED: self._showing(SharingMode.RESTRICTED)} | {
            mode: f"{self._showing(mode)} EXCEPT {self._showing(stricter)}"
            for stricter, mode in itertools.pairwise(SharingMode)
        }
        return [
            f"m.group_id = :group AND m.conversation_id IN ({ids}) AND m.sharing >= {mode:d}"
            for mode, ids in there.items()
        ]

    def among(self, seqs: str) -> str:
        """Holds for the group's messages with these sequence numbers, and finds them by those alone."""
        return f"m.seq {self.dialect.looked_up.format(seqs)} AND CAST(m.group_id AS TEXT) = :group"

    def keys(self, parameter: str) -> str:
        return f"(SELECT entry.key FROM {self.dialect.entries.format(parameter)})"

    def select(self, seqs: str) -> str:
        return f"{SELECT_MESSAGES} WHERE {self.among(seqs)} AND {self.filters} AND m.author_id <> '{SYSTEM_ID}'"

    async def rows(self, tx: Transaction, columns: str, source: str, **params: object) -> Rows:
        """Fetch these columns of `m` as one value, in no particular order."""
        aggregate = f"{self.dialect.rows.format(columns)} FROM (SELECT {columns} {source}) m"
        rows: Rows = await fetch_json(tx, aggregate, **self.params, **params)
        return rows

    def reader(self, columns: str, start: TimelinePosition, limit: int, forward: bool) -> UnitOfWork[Rows]:
        """Work that fetches the matches which are nearest to a position, on one side of it."""
        beyond, order = (">", "ASC") if forward else ("<", "DESC")
        # Of two bounds on one side SQLite would use only one, so the position narrows the period.
        first, end = self._search.within.period or (-NO_HORIZON, NO_HORIZON)
        period = (
            SearchPeriod(max(first, start.sent_at), end)
            if forward
            else SearchPeriod(first, min(end, start.sent_at + 1))
        )
        sql = SearchSql(self._search.during(period), self.dialect)
        source = f"""{sql.matches} AND (+m.sent_at {beyond} :sent_at OR +m.seq {beyond} :seq)
                     ORDER BY {self._time} {order}, m.seq {order} LIMIT :limit"""
        return lambda tx: sql.rows(tx, columns, source, limit=limit, **start._asdict())

    def _showing(self, sharing: SharingMode) -> str:
        """Selects the search's conversations in which the reader sees what was written under this declaration."""
        return f"""SELECT c.id FROM conversations c WHERE c.group_id = :group AND c.id IN {self.keys(":conversations")}
                   AND (c.id IN {self.keys(":inside")} OR {readable("c.id", sharing)})"""


def _as_keys(values: Iterable[str]) -> str:
    return as_entries(dict.fromkeys(values, ""))
