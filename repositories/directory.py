"""Installation-wide: which groups exist, and which of them owns each conversation."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from repositories.cache import GroupCache, raise_revision
from repositories.database import Database, Row, Transaction
from repositories.groups import Group

MAPPINGS = "SELECT conversation_id, group_id, group_name, mapped_at, history_from FROM mappings"


@dataclass(frozen=True, slots=True)
class Mapping:
    conversation_id: str
    group_id: str
    group_name: str
    mapped_at: int
    history_from: int


class InstallationDirectory:
    """Holds every mapping in memory, both ways."""

    def __init__(self, database: Database, cache: GroupCache) -> None:
        self._db, self._cache = database, cache
        self._mappings: dict[str, Mapping | None] = {}  # None: unlinked on purpose
        self._conversations: defaultdict[str, set[str]] = defaultdict(set)
        self._revision = -1

    def mapping(self, conversation_id: str) -> Mapping | None:
        return self._mappings.get(conversation_id)

    def was_ever_mapped(self, conversation_id: str) -> bool:
        return conversation_id in self._mappings

    def conversations(self, group_id: str) -> list[str]:
        return sorted(self._conversations.get(group_id, ()))

    async def groups(self) -> list[Group]:
        return [Group(*row) for row in await self._db.fetch("SELECT id, name, home_id FROM groups ORDER BY name, id")]

    async def holders(self, conversation_id: str) -> list[str]:
        """The ids of the groups that have, or once had, this conversation or a thread that follows it."""
        rows = await self._db.fetch(
            "SELECT DISTINCT group_id FROM conversations WHERE id = :id OR follows_id = :id", id=conversation_id
        )
        return [group_id for (group_id,) in rows]

    async def map(self, conversation_id: str, group: Group, now: int) -> Mapping:
        """Give a conversation to a group. What it said under an earlier mapping stays where it is."""

        async def work(tx: Transaction) -> list[Row]:
            await tx.execute(
                """INSERT INTO mappings (conversation_id, group_id, group_name, mapped_at, history_from)
                   VALUES (:conversation, :group, :name, :now, 0)
                   ON CONFLICT (conversation_id) DO UPDATE
                   SET group_id = :group, group_name = :name, mapped_at = :now, history_from = :now
                   WHERE COALESCE(mappings.group_id, '') <> :group""",
                conversation=conversation_id,
                group=group.id,
                name=group.name,
                now=now,
            )
            await raise_revision(tx, group.id)
            return await tx.fetch(f"{MAPPINGS} WHERE conversation_id = :id", id=conversation_id)

        self._remember(rows := await self._db.write(work))
        return Mapping(*rows[0])

    async def rename(self, group_id: str, name: str) -> None:
        async def work(tx: Transaction) -> list[Row]:
            await tx.execute("UPDATE groups SET name = :name WHERE id = :group", group=group_id, name=name)
            await tx.execute(
                "UPDATE mappings SET group_name = :name WHERE group_id = :group", group=group_id, name=name
            )
            await raise_revision(tx, group_id)
            return await tx.fetch(f"{MAPPINGS} WHERE group_id = :group", group=group_id)

        self._remember(await self._db.write(work))
        self._cache.invalidate(group_id)

    async def refresh(self) -> None:
        """Load the mappings, or take in what other processes have changed since the last call."""
        seen = self._revision
        changes = "SELECT id FROM group_revisions WHERE revision > :seen"
        if seen >= 0 and not await self._db.fetch(changes, seen=seen):
            return

        async def work(tx: Transaction) -> tuple[list[Row], list[Row], int]:
            [(latest,)] = await tx.fetch("SELECT COALESCE(MAX(revision), 0) FROM group_revisions")
            mappings = f"{MAPPINGS} WHERE :seen < 0 OR group_id IS NULL OR group_id IN ({changes})"
            return await tx.fetch(changes, seen=seen), await tx.fetch(mappings, seen=seen), latest

        # Read in the order of the writes, so that an older snapshot cannot overwrite a newer mapping.
        changed, mappings, self._revision = await self._db.write(work)
        self._remember(mappings)
        for (group_id,) in changed:
            self._cache.invalidate(group_id)

    def _remember(self, rows: Iterable[Row]) -> None:
        for row in rows:
            conversation_id, group_id, *_ = row
            if earlier := self._mappings.get(conversation_id):
                self._conversations[earlier.group_id].discard(conversation_id)
            self._mappings[conversation_id] = Mapping(*row) if group_id else None
            if group_id:
                self._conversations[group_id].add(conversation_id)
