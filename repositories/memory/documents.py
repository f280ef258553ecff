"""Stores a group's documents: their records, passages, search index and original files."""

import hashlib
import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

import orjson

from repositories.audience.predicate import NO_HORIZON, OPERATOR, Audience, reached, stamp_now, visible
from repositories.audience.resolver import AudienceResolver
from repositories.db.database import Row, StorageError, Transaction
from repositories.db.scope import GroupRepository
from repositories.files import GroupFiles
from repositories.messages.queries import register_author
from repositories.records import AuthorKind, Member
from repositories.search.index import MessageIndexRepository
from repositories.search.language import ENGLISH, SearchLanguage

FOLDER = "documents"
COLUMNS = (
    "d.id, d.name, d.conversation_id, u.id, u.name, u.kind, d.size, d.passages, d.added_at, d.digest, d.is_pending"
)
DOCUMENTS = "documents d JOIN members u ON u.group_id = d.group_id AND u.id = d.uploader_id"
SHOWN = f"d.group_id = :group AND u.opted_out = 0 AND {visible('d', keeps_access=True)}"
# Those that are in use or, with `:pending_of`, those of that member that wait for approval.
QUOTABLE = f"{SHOWN} AND (d.is_pending = 0 AND :pending_of = '' OR d.is_pending = 1 AND d.uploader_id = :pending_of)"
MOST_PASSAGES_IF_SHORT = 40
MOST_PENDING = 5  # of one member
DELETE = "DELETE FROM documents WHERE group_id = :group AND id = :id"
NEWEST_FIRST = "ORDER BY d.added_at DESC, d.id"


@dataclass(frozen=True, slots=True)
class Document:
    """The record of an uploaded document, without its text."""

    id: str
    name: str
    conversation_id: str
    uploader: Member
    size: int
    passages: int
    added_at: int
    digest: str  # of its file
    is_pending: bool = False  # until an admin approves it, it is quoted only to its uploader

    def has_name(self, name: str) -> bool:
        return self.name.casefold() == name.casefold()


class AddedDocument(NamedTuple):
    """A document that was stored or approved, and those that it replaced."""

    document: Document
    replaced: Sequence[Document]  # those that had its name


class DocumentPassage(NamedTuple):
    """A searchable piece of a document's text, with the page that it is on."""

    text: str
    page: int | None


class PassageKey(NamedTuple):
    """Identifies a passage by its document and its position in it."""

    document_id: str
    position: int


@dataclass(frozen=True, slots=True)
class DocumentExcerpt:
    """A passage together with the document that it is quoted from."""

    document: Document
    passage: DocumentPassage


@dataclass(frozen=True)
class NewDocument:
    """An upload that has been split and indexed, and is ready to be stored."""

    name: str
    conversation_id: str
    uploader: Member
    added_at: int
    original: bytes
    passages: Sequence[DocumentPassage]
    positions: Mapping[str, Sequence[int]]  # by search term: the passage of each occurrence
    is_by_an_admin: bool = False  # then it may replace anybody's
    is_pending: bool = False
    language: SearchLanguage = ENGLISH  # of the terms


@dataclass(frozen=True)
class TermPostings:
    """Where some terms occur, among the passages that an audience may see."""

    passages: int
    positions: Mapping[str, Mapping[str, Sequence[int]]]  # by term, then by document id


class DocumentRejection(StrEnum):
    """Why a document was not stored or approved."""

    OPTED_OUT = "opted_out"
    DUPLICATE = "duplicate"
    FULL = "full"
    TOO_MANY_PENDING = "too_many_pending"
    NAME_OF_ANOTHER = "name_of_another"
    NAME_FROM_ELSEWHERE = "name_from_elsewhere"


@dataclass(frozen=True, slots=True)
class DocumentRepository(GroupRepository):
    """Adds, approves, searches and removes a group's documents, under the audience rule."""

    _files: GroupFiles

    async def add(self, new: NewDocument, most: int) -> AddedDocument | DocumentRejection:
        """Store a document, which replaces those of its name once it is in use. The group may hold `most`."""
        size, passages, here = (
            len(new.original),
            len(new.passages),
            await AudienceResolver(self._db).of(new.conversation_id),
        )
        about = (
            new.name,
            new.conversation_id,
            new.uploader,
            size,
            passages,
            new.added_at,
            hashlib.sha256(new.original).hexdigest(),
            new.is_pending,
        )
        document = Document(secrets.token_hex(4), *about)
        # The record comes first: a file without one would be out of the reach of erasure.
        rivals = await self._db.write_cached(lambda tx: _insert(tx, document, new, here, most), retracts=False)
        if isinstance(rivals, DocumentRejection):
            return rivals
        try:
            await self._files.write(FOLDER, document.id, new.original)
        except StorageError:
            await self.remove(document.id)
            raise
        return await self._replace(document, rivals)

    async def approve(self, document: Document, most: int) -> AddedDocument | DocumentRejection:
        here = await AudienceResolver(self._db).of(document.conversation_id)
        document = replace(document, is_pending=False)
        rivals = await self._db.read(lambda tx: _make_room(tx, document, here, most, is_by_an_admin=True))
        return rivals if isinstance(rivals, DocumentRejection) else await self._replace(document, rivals)

    async def _replace(self, document: Document, rivals: Sequence[Document]) -> AddedDocument:
        """Swap a document for its namesakes in one transaction, so that a crash leaves one version in use."""

        async def work(tx: Transaction) -> None:
            await tx.execute_many(DELETE, [{"id": each.id} for each in rivals])
            sql = "UPDATE documents SET is_pending = :is_pending WHERE group_id = :group AND id = :id"
            await tx.execute(sql, id=document.id, is_pending=document.is_pending)

        for each in rivals:
            await self._files.remove(FOLDER, each.id)
        await self._db.write_cached(work, retracts=bool(rivals))
        return AddedDocument(document, rivals)

    async def opening(self, document: Document) -> str:
        sql = "SELECT text FROM document_passages WHERE group_id = :group AND document_id = :id AND position = 0"
        return "".join(text for (text,) in await self._db.fetch(sql, id=document.id))

    async def shown_to(self, audience: Audience) -> list[Document]:
        """Return the documents that the audience may see, newest first, with those that wait for approval."""
        rows = await self._db.fetch(
            f"SELECT {COLUMNS} FROM {DOCUMENTS} WHERE {SHOWN} {NEWEST_FIRST}", **audience.params
        )
        return [_to_document(row) for row in rows]

    async def shortest_first(self, audience: Audience) -> Sequence[Document]:
        """Like `shown_to`, but cached for turns. Only the short documents are measured; the rest follow them."""
        length = """SELECT SUM(LENGTH(p.text)) FROM document_passages p
                    WHERE p.group_id = d.group_id AND p.document_id = d.id"""
        sql = f"""SELECT {COLUMNS} FROM {DOCUMENTS} WHERE {SHOWN}
                  ORDER BY CASE WHEN d.passages <= {MOST_PASSAGES_IF_SHORT} THEN ({length}) END NULLS LAST, d.id"""
        readers = replace(audience, horizon=NO_HORIZON, persona_id=None)

        async def load() -> list[Document]:
            return [_to_document(row) for row in await self._db.fetch(sql, **readers.params)]

        return await self._db.cached(("documents", readers), load) if await self.may_have_any() else []

    async def passages_if_short(self, document: Document) -> Sequence[DocumentPassage]:
        """All of a document's text, cached, or nothing if it is too long for any prompt to hold."""
        sql = f"""SELECT text, page FROM document_passages WHERE group_id = :group AND document_id = :id
                  ORDER BY position LIMIT {MOST_PASSAGES_IF_SHORT}"""

        async def load() -> list[DocumentPassage]:
            return [DocumentPassage(*row) for row in await self._db.fetch(sql, id=document.id)]

        is_short = document.passages <= MOST_PASSAGES_IF_SHORT
        return await self._db.cached(("document_passages", document.id), load) if is_short else []

    async def remove(self, document_id: str) -> None:
        await self._files.remove(FOLDER, document_id)
        await self._db.write_cached(lambda tx: tx.execute(DELETE, id=document_id))  # a kept prompt may quote it

    async def may_have_any(self) -> bool:
        """Whether the group has any document. It is cached, so that a group without pays nothing."""
        sql = "SELECT 1 FROM documents WHERE group_id = :group LIMIT 1"
        return bool(await self._db.cached("has_documents", lambda: self._db.fetch(sql)))

    async def language(self) -> SearchLanguage:
        """The language in which to make terms, of a document or of a query."""
        return await MessageIndexRepository(self._db).language()

    async def next_to_reindex(self, language: SearchLanguage) -> tuple[str, str, list[str]] | None:
        """The id, name and passages of a document that has no terms in this language."""
        outdated = "SELECT id, name FROM documents WHERE group_id = :group AND language <> :language LIMIT 1"
        passages = "SELECT text FROM document_passages WHERE group_id = :group AND document_id = :id ORDER BY position"
        for document_id, name in await self._db.fetch(outdated, language=language.code):
            return document_id, name, [text for (text,) in await self._db.fetch(passages, id=document_id)]
        return None

    async def add_terms(
        self, document_id: str, positions: Mapping[str, Sequence[int]], language: SearchLanguage
    ) -> None:
        """Index a document in another language. Its old terms stay, for queries use them until the messages follow."""

        async def work(tx: Transaction) -> None:
            sql = "UPDATE documents SET language = :language WHERE group_id = :group AND id = :id"
            if await tx.execute(sql, id=document_id, language=language.code):
                await _save_terms(tx, document_id, positions)

        await self._db.write(work)

    async def postings(self, terms: Collection[str], audience: Audience, pending_of: str = "") -> TermPostings:
        """Look up terms. With `pending_of`, search only that member's documents that wait for approval."""
        params = audience.params | {"pending_of": pending_of}

        async def work(tx: Transaction) -> TermPostings:
            [(passages,)] = await tx.fetch(f"SELECT SUM(d.passages) FROM {DOCUMENTS} WHERE {QUOTABLE}", **params)
            return TermPostings(passages or 0, {term: await _positions(tx, term, params) for term in terms if passages})

        return await self._db.read(work)

    async def excerpts(self, keys: Iterable[PassageKey], audience: Audience) -> list[DocumentExcerpt]:
        """Load passages in the order of the keys, without those that are gone or hidden."""
        sql = f"""SELECT {COLUMNS}, p.text, p.page FROM {DOCUMENTS}
                  JOIN document_passages p ON p.group_id = d.group_id AND p.document_id = d.id
                  WHERE {SHOWN} AND d.id = :document_id AND p.position = :position"""
        wanted = [key._asdict() | audience.params for key in keys]

        async def work(tx: Transaction) -> list[Row]:
            return [row for params in wanted for row in await tx.fetch(sql, **params)]

        return [
            DocumentExcerpt(_to_document(row[:-2]), DocumentPassage(*row[-2:])) for row in await self._db.read(work)
        ]


def _to_document(row: Row) -> Document:
    document_id, name, conversation_id, uploader_id, uploader_name, kind, size, passages, at, digest, is_pending = row
    uploader = Member(uploader_id, uploader_name, AuthorKind(kind))
    return Document(document_id, name, conversation_id, uploader, size, passages, at, digest, bool(is_pending))


def _hashed(term: str) -> int:
    return int.from_bytes(hashlib.blake2b(term.encode(), digest_size=8).digest(), signed=True)


async def _save_terms(tx: Transaction, document_id: str, positions: Mapping[str, Sequence[int]]) -> None:
    await tx.execute_many(
        """INSERT INTO document_terms (group_id, document_id, term, positions) VALUES (:group, :id, :term, :positions)
           ON CONFLICT (group_id, document_id, term) DO UPDATE SET positions = excluded.positions""",
        [
            {"id": document_id, "term": _hashed(term), "positions": orjson.dumps(passages).decode()}
            for term, passages in positions.items()
        ],
    )


async def _positions(tx: Transaction, term: str, params: Mapping[str, object]) -> dict[str, list[int]]:
    # A subquery, so that each document costs one look-up whatever the planner believes about the tables' sizes.
    rows = await tx.fetch(
        f"""SELECT d.id, (SELECT t.positions FROM document_terms t
                          WHERE t.group_id = d.group_id AND t.document_id = d.id AND t.term = :term)
            FROM {DOCUMENTS} WHERE {QUOTABLE}""",
        term=_hashed(term),
        **params,
    )
    return {document_id: orjson.loads(positions) for document_id, positions in rows if positions}


async def _make_room(
    tx: Transaction, document: Document, here: Audience, most: int, *, is_by_an_admin: bool
) -> list[Document] | DocumentRejection:
    """Check the limits, and return the documents that this one replaces.

    One that waits for approval replaces only its uploader's earlier try. An uploader's own copy of the same file in a
    channel that fewer people read is replaced too. Another file of that name may be meant for them, and stays.
    """
    # What an opting out hides is not counted, since no admin can see it to remove it.
    everywhere = await tx.fetch(f"SELECT {COLUMNS} FROM {DOCUMENTS} WHERE {SHOWN}", **OPERATOR.params)
    peers = [each for each in map(_to_document, everywhere) if each.is_pending == document.is_pending]
    own = [each for each in peers if each.uploader.id == document.uploader.id]
    is_reached = reached("d.conversation_id")
    side_by_side = f"""SELECT d.id, {is_reached} FROM {DOCUMENTS}
                       WHERE ({SHOWN}) OR (
                           d.group_id = :group AND u.id = :uploader AND d.digest = :digest AND {is_reached})"""
    found = await tx.fetch(side_by_side, uploader=document.uploader.id, digest=document.digest, **here.params)
    is_replaceable: dict[str, bool] = dict(found)
    rivals = [
        each
        for each in (own if document.is_pending else peers)
        if each.id in is_replaceable and each.has_name(document.name)
    ]
    if not all(is_replaceable[each.id] for each in rivals):
        return DocumentRejection.NAME_FROM_ELSEWHERE
    if not is_by_an_admin and any(each not in own for each in rivals):
        return DocumentRejection.NAME_OF_ANOTHER
    if document.is_pending and len(own) - len(rivals) >= MOST_PENDING:
        return DocumentRejection.TOO_MANY_PENDING
    return DocumentRejection.FULL if len(peers) - len(rivals) >= most else rivals


async def _insert(
    tx: Transaction, document: Document, new: NewDocument, here: Audience, most: int
) -> list[Document] | DocumentRejection:
    if await register_author(tx, new.uploader, new.added_at):
        return DocumentRejection.OPTED_OUT
    digest, document_id = document.digest, document.id
    same = f"SELECT 1 FROM {DOCUMENTS} WHERE {SHOWN} AND d.digest = :digest AND (d.is_pending = 0 OR u.id = :uploader)"
    if await tx.fetch(same, digest=digest, uploader=new.uploader.id, **here.params):
        return DocumentRejection.DUPLICATE
    if isinstance(
        rivals := await _make_room(tx, document, here, most, is_by_an_admin=new.is_by_an_admin), DocumentRejection
    ):
        return rivals
    await tx.execute(
        f"""INSERT INTO documents (group_id, id, conversation_id, uploader_id, name, size, digest, passages, added_at,
                                  is_pending, language, sharing, access)
           VALUES (:group, :id, :conversation, :uploader, :name, :size, :digest, :passages, :added_at, :is_pending,
                   :language, {stamp_now(":conversation")})""",
        id=document_id,
        conversation=new.conversation_id,
        uploader=new.uploader.id,
        name=new.name,
        size=len(new.original),
        digest=digest,
        passages=len(new.passages),
        added_at=new.added_at,
        language=new.language.code,
        is_pending=new.is_pending or bool(rivals),  # until `_replace`
    )
    await tx.execute_many(
        """INSERT INTO document_passages (group_id, document_id, position, page, text)
           VALUES (:group, :id, :position, :page, :text)""",
        [{"id": document_id, "position": at, **passage._asdict()} for at, passage in enumerate(new.passages)],
    )
    await _save_terms(tx, document_id, new.positions)
    return rivals
