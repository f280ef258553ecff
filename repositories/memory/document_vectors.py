"""Stores the embeddings of documents' passages, and tells which passages still need theirs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from repositories.db.database import Database, Transaction
from repositories.db.scope import GroupRepository

MOST_PASSAGES = 5000  # of a group, smallest documents first. Those beyond are found by their words alone
# The documents within that limit, as `d`, each with its last row of vectors, if it has one, as `tail`.
PROGRESS = f"""(
    SELECT d.group_id, d.id, d.passages, d.added_at,
           SUM(d.passages) OVER (PARTITION BY d.group_id ORDER BY d.is_pending, d.passages, d.id) AS running_total
    FROM documents d JOIN members u ON u.group_id = d.group_id AND u.id = d.uploader_id
    WHERE u.opted_out = 0 AND {{groups}}
) d LEFT JOIN document_vectors tail ON tail.group_id = d.group_id AND tail.document_id = d.id AND tail.position = (
    SELECT MAX(v.position) FROM document_vectors v WHERE v.group_id = d.group_id AND v.document_id = d.id
) WHERE d.running_total <= {MOST_PASSAGES}"""
GROUP_PROGRESS = PROGRESS.format(groups="d.group_id = :group")
FIRST_WAITING = "CASE WHEN :space IN (tail.space, RTRIM(tail.space, '0123456789')) THEN tail.position + 1 ELSE 0 END"
IS_WAITING = f"""EXISTS (SELECT 1 FROM document_passages p WHERE p.group_id = d.group_id AND p.document_id = d.id
                         AND p.position >= {FIRST_WAITING} AND p.position < d.passages)"""


class EmbeddedDocument(NamedTuple):
    """A document that has vectors, with their space and the last passage that they reach."""

    id: str
    space: str
    last_position: int


class UnembeddedPassages(NamedTuple):
    """The next passages of one document that wait for their vectors."""

    document_id: str
    texts: Mapping[int, str]  # by position


class DocumentVectorRepository(GroupRepository):
    """Keeps the vectors of a group's documents. The audience rule applies where the documents are listed and quoted."""

    @property
    def group_id(self) -> str:
        return self._db.group_id

    async def waiting(self, space: str, limit: int) -> UnembeddedPassages | None:
        """The next passages without vectors in this space, of the newest document that has any."""
        newest = f"""SELECT d.id, {FIRST_WAITING} FROM {GROUP_PROGRESS} AND {IS_WAITING}
                     ORDER BY d.added_at DESC, d.id LIMIT 1"""
        passages = """SELECT position, text FROM document_passages
                      WHERE group_id = :group AND document_id = :id AND position >= :first
                      ORDER BY position LIMIT :limit"""
        for document_id, first in await self._db.fetch(newest, space=space):
            rows = await self._db.fetch(passages, id=document_id, first=first, limit=limit)
            return UnembeddedPassages(document_id, dict(rows))
        return None

    async def save(self, document_id: str, space: str, vectors: Mapping[int, bytes]) -> None:
        """Store vectors by position, in place of any in another space, unless the document has been removed."""

        async def work(tx: Transaction) -> None:
            if not await tx.fetch("SELECT 1 FROM documents WHERE group_id = :group AND id = :id", id=document_id):
                return
            stale = "DELETE FROM document_vectors WHERE group_id = :group AND document_id = :id AND space <> :space"
            await tx.execute(stale, id=document_id, space=space)
            await tx.execute_many(
                """INSERT INTO document_vectors (group_id, document_id, position, space, vectors)
                   VALUES (:group, :id, :position, :space, :vectors) ON CONFLICT DO NOTHING""",
                [{"id": document_id, "position": at, "space": space, "vectors": each} for at, each in vectors.items()],
            )

        await self._db.write(work)

    async def embedded(self) -> list[EmbeddedDocument]:
        sql = f"SELECT d.id, tail.space, tail.position FROM {GROUP_PROGRESS} AND tail.space IS NOT NULL"
        return [EmbeddedDocument(*row) for row in await self._db.fetch(sql)]

    async def of(self, document: EmbeddedDocument) -> dict[int, bytes]:
        """A document's vectors, by position."""
        sql = """SELECT position, vectors FROM document_vectors
                 WHERE group_id = :group AND document_id = :id AND space = :space ORDER BY position"""
        return dict(await self._db.fetch(sql, id=document.id, space=document.space))


@dataclass(frozen=True)
class InstallationDocumentVectorRepository:
    """Finds the groups with passages to embed."""

    _db: Database

    async def groups_to_embed(self, space: str) -> list[str]:
        """`space` may lack the number of dimensions at its end, which only a loaded model can tell."""
        sql = f"SELECT DISTINCT d.group_id FROM {PROGRESS.format(groups='1 = 1')} AND {IS_WAITING}"
        return [group_id for (group_id,) in await self._db.fetch(sql, space=space)]
