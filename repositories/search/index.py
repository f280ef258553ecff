"""Maintains the full-text index of messages.

A message's tokens are its terms, the terms of its author's name, and the week in which it was sent. SQL puts the
group's number in front of each, so a search neither reads nor counts anything of another group.
"""

import asyncio
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from repositories.db.database import Database, Row, Transaction
from repositories.db.dialect import as_entries, as_json
from repositories.db.scope import GroupRepository
from repositories.search.language import ENGLISH, SearchLanguage
from repositories.search.terms import index_terms, name_terms

BATCH = 1000  # holds the writer for some 20 ms
MAX_INLINE_CHARACTERS = 20_000  # that are split into tokens on the event loop
MOST_WORDS = 5000  # different ones in a message; PostgreSQL takes no more than a megabyte of them
WEEK = 7 * 24 * 60 * 60 * 1000
GROUP_NUMBER = "COALESCE((SELECT CAST(id AS TEXT) FROM search_groups WHERE group_id = :group), '0')"  # 0 is nobody's
QUEUED = "FROM unindexed_messages WHERE group_id = :group"
NEXT_BATCH = f"SELECT seq {QUEUED} ORDER BY seq DESC LIMIT :limit"
SELECT_INDEXED = """SELECT m.seq, m.text, m.sent_at, COALESCE(m.persona_name, a.name, '') FROM messages m
                    LEFT JOIN members a ON a.group_id = m.group_id AND a.id = m.author_id"""
# Half of an import is no fair sample.
DETECTION_IS_DUE = """until_detection <= 0
                      AND NOT EXISTS (SELECT 1 FROM import_steps i WHERE i.group_id = search_groups.group_id)"""


class SearchFacet(StrEnum):
    """The prefix that marks an index token as a word, a speaker or a week. The `#` stands for the group's number."""

    WORD = "#w"
    SPEAKER = "#s"
    WEEK = "#t"


def week_of(moment: int) -> int:
    return max(moment, 0) // WEEK


@dataclass(frozen=True)
class MessageTokenizer:
    """Makes the tokens of texts and names in a group's language, and also in the next while that changes."""

    languages: Sequence[SearchLanguage]
    _ready: Mapping[str, str] = field(default_factory=dict, compare=False)

    def prepared(self, texts: Iterable[str]) -> "MessageTokenizer":
        """A copy that has these texts' tokens ready, so that making them need not hold up other writes."""
        return MessageTokenizer(self.languages, {text: self.word_tokens(text) for text in texts})

    def word_tokens(self, text: str) -> str:
        return self._ready.get(text) or self._tokens(SearchFacet.WORD, index_terms, text)

    def speaker_tokens(self, name: str) -> str:
        return self._tokens(SearchFacet.SPEAKER, name_terms, name)

    def _tokens(self, facet: SearchFacet, terms_of: Callable[[str, SearchLanguage], list[str]], text: str) -> str:
        terms = dict.fromkeys([term for language in self.languages for term in terms_of(text, language)])
        return facet + f" {facet}".join(list(terms)[:MOST_WORDS]) if terms else ""


async def load_tokenizer(tx: Transaction) -> MessageTokenizer:
    rows = await tx.fetch("SELECT language, next_language FROM search_groups WHERE group_id = :group")
    return MessageTokenizer([SearchLanguage(code) for row in rows for code in row if code] or [ENGLISH])


class MessageIndexRepository(GroupRepository):
    """Adds a group's queued messages to the full-text index, a batch at a time."""

    async def language(self) -> SearchLanguage:
        """The language in which to make a query's terms."""
        return (await self._db.cached("search_language", self.tokenizer)).languages[0]

    async def tokenizer(self) -> MessageTokenizer:
        return await self._db.read(load_tokenizer)

    async def catch_up(self) -> None:
        """Return once every message is searchable. Other writes get their turn between the batches."""
        while await self.index_batch():
            pass

    async def index_batch(self, prepared: MessageTokenizer | None = None) -> bool:
        """Index the newest of the messages that wait, and return whether more may be waiting."""
        prepared = prepared or await self._prepare_if_long()
        return await self._db.write(lambda tx: _index_batch(tx, prepared))

    async def _prepare_if_long(self) -> MessageTokenizer | None:
        rows = await self._db.fetch(f"SELECT text FROM messages WHERE seq IN ({NEXT_BATCH})", limit=BATCH)
        if sum(len(text) for (text,) in rows) <= MAX_INLINE_CHARACTERS:
            return None
        return await asyncio.to_thread((await self.tokenizer()).prepared, [text for (text,) in rows])

    async def is_behind(self, ignoring: Collection[int] = ()) -> bool:
        sql = f"SELECT 1 {QUEUED} AND seq NOT IN {self._db.dialect.among(':ignoring')} LIMIT 1"
        return bool(await self._db.fetch(sql, ignoring=as_json(ignoring)))


async def _index_batch(tx: Transaction, prepared: MessageTokenizer | None) -> bool:
    rows = await tx.fetch(f"{SELECT_INDEXED} WHERE m.seq IN ({NEXT_BATCH}) ORDER BY m.seq", limit=BATCH)
    if not rows:
        return False
    await tx.execute(
        """INSERT INTO search_groups (group_id, indexed) VALUES (:group, :count)
           ON CONFLICT (group_id) DO UPDATE
           SET indexed = search_groups.indexed + :count, until_detection = search_groups.until_detection - :count""",
        count=len(rows),
    )
    await insert_tokens(tx, rows, prepared)
    oldest = rows[0][0]
    await tx.execute(
        f"""INSERT INTO unembedded_messages (group_id, seq) SELECT group_id, seq {QUEUED} AND seq >= :oldest
            AND (SELECT embedding_space FROM search_groups WHERE group_id = :group) IS NOT NULL
            ON CONFLICT DO NOTHING""",
        oldest=oldest,
    )
    await tx.execute(f"DELETE {QUEUED} AND seq >= :oldest", oldest=oldest)
    return len(rows) == BATCH


async def insert_tokens(tx: Transaction, rows: Sequence[Row], prepared: MessageTokenizer | None) -> None:
    """Add rows of `SELECT_INDEXED` to the index. What was `prepared` is used only if the language is still the same."""
    current = await load_tokenizer(tx)
    tokenizer = prepared if prepared and prepared == current else current
    speakers = {name: tokenizer.speaker_tokens(name) for name in {name for *_, name in rows}}
    entries = {
        str(seq): f"{tokenizer.word_tokens(text)} {speakers[name]} {SearchFacet.WEEK}{week_of(sent_at)}"
        for seq, text, sent_at, name in rows
    }
    tokens = tx.dialect.tokens.format(f"replace(entry.value, '#', {GROUP_NUMBER})")
    await tx.execute(
        f"""INSERT INTO message_index (rowid, tokens)
            SELECT CAST(entry.key AS BIGINT), {tokens} FROM {tx.dialect.entries.format(":rows")}""",
        rows=as_entries(entries),
    )


@dataclass(frozen=True)
class InstallationSearchIndexRepository:
    """Finds the groups with messages to index or embed, and scrubs the index that they share."""

    _db: Database

    async def groups_to_index(self) -> list[str]:
        return [group_id for (group_id,) in await self._db.fetch("SELECT DISTINCT group_id FROM unindexed_messages")]

    async def groups_to_reindex(self) -> list[str]:
        """The groups whose language is to be detected, or whose messages or documents have yet to follow it."""
        rows = await self._db.fetch(
            f"""SELECT group_id FROM search_groups WHERE reindex_before_at IS NOT NULL OR {DETECTION_IS_DUE}
                UNION SELECT d.group_id FROM documents d LEFT JOIN search_groups g ON g.group_id = d.group_id
                WHERE d.language <> COALESCE(g.language, '{ENGLISH.code}')"""
        )
        return [group_id for (group_id,) in rows]

    async def dequeue_embedded(self) -> None:
        """Take the messages that have a vector off the embedding queue, where rebuilding the index put them."""
        await self._db.execute(
            """DELETE FROM unembedded_messages
               WHERE seq IN (SELECT seq FROM message_vectors UNION ALL SELECT seq FROM passage_messages)"""
        )

    async def groups_to_embed(self, model: str, sent_before: int) -> list[str]:
        """Return the groups in which a message from before that time lacks a vector by this model."""
        rows = await self._db.fetch(
            """SELECT group_id FROM search_groups g
               WHERE CASE WHEN substr(embedding_space, 1, length(:prefix)) = :prefix
               THEN EXISTS (SELECT 1 FROM unembedded_messages u CROSS JOIN messages m
                            WHERE u.group_id = g.group_id AND m.seq = u.seq AND m.sent_at < :before)
               ELSE EXISTS (SELECT 1 FROM messages m WHERE m.group_id = g.group_id AND m.sent_at < :before) END""",
            prefix=f"{model}/",
            before=sent_before,
        )
        return [group_id for (group_id,) in rows]

    async def scrub(self) -> None:
        """Rewrite the index without the tokens of deleted and edited messages."""

        async def work(tx: Transaction) -> None:
            for sql in tx.dialect.index_scrubbing:
                await tx.execute(sql)

        await self._db.write(work)
