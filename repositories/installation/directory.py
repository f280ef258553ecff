"""Stores which groups exist in the installation, and which of them owns each conversation."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from repositories.audience.predicate import AccessLevel
from repositories.db.cache import GroupCache, bump_revision
from repositories.db.database import INSTALLATION_LOCK, DatabaseEngine, Row, Transaction, UnitOfWork
from repositories.groups.group import GROUP_COLUMNS, Group, to_group
from repositories.installation.chat_moves import move_chat
from repositories.privacy.erasures import ErasureRequest, ErasureStep, advance
from repositories.privacy.purge import empty_group

MAPPING_COLUMNS = (
    "conversation_id, group_id, group_name, mapped_at, history_from, guest_id, group_home_id, is_suspended"
)
# The topics of a chat that stands alone have no mapping but the chat's. A server's threads may have their own.
WITH_TOPICS = """conversation_id IN (
    SELECT :id UNION SELECT id FROM conversations WHERE parent_id = :id AND home_id = :id)"""
IN_FORCE = "SELECT 1 FROM mappings WHERE group_id = :group AND is_suspended = 0"


@dataclass(frozen=True, slots=True)
class ConversationMapping:
    """Says which group a conversation belongs to, since when, and how far back the group may read it."""

    conversation_id: str
    group_id: str
    group_name: str
    mapped_at: int
    history_from: int
    guest_id: str | None
    group_home_id: str | None


class InstallationGroupDirectory:
    """Lists groups, and maps conversations to them. It holds every mapping in memory, both ways."""

    def __init__(self, database: DatabaseEngine, cache: GroupCache) -> None:
        self._db, self._cache = database, cache
        self._mappings: dict[str, ConversationMapping | None] = {}  # None: unlinked on purpose, or suspended
        self._suspended: set[str] = set()
        self._conversations: defaultdict[str, set[str]] = defaultdict(set)
        self._revision = -1

    def mapping(self, conversation_id: str) -> ConversationMapping | None:
        return self._mappings.get(conversation_id)

    def was_ever_mapped(self, conversation_id: str) -> bool:
        return conversation_id in self._mappings

    def is_suspended(self, conversation_id: str) -> bool:
        return conversation_id in self._suspended

    def conversations(self, group_id: str) -> list[str]:
        return sorted(self._conversations.get(group_id, ()))

    async def groups(self) -> list[Group]:
        return [to_group(row) for row in await self._db.fetch(f"SELECT {GROUP_COLUMNS} FROM groups ORDER BY name, id")]

    async def groups_of(self, member_id: str) -> set[str]:
        """The ids of the groups in which this person has spoken."""
        rows = await self._db.fetch(
            "SELECT id FROM groups WHERE EXISTS (SELECT 1 FROM members WHERE group_id = groups.id AND id = :id)",
            id=member_id,
        )
        return {group_id for (group_id,) in rows}

    async def groups_at(self, home_id: str) -> list[Group]:
        rows = await self._db.fetch(f"SELECT {GROUP_COLUMNS} FROM groups WHERE home_id = :home", home=home_id)
        return [to_group(row) for row in rows]

    async def groups_with_conversation(self, conversation_id: str, *, or_thread: bool = False) -> list[str]:
        """The ids of the groups that have, or once had, this conversation, or else a thread of it."""
        which = "id = :id OR parent_id = :id" if or_thread else "id = :id"
        rows = await self._db.fetch(f"SELECT DISTINCT group_id FROM conversations WHERE {which}", id=conversation_id)
        return [group_id for (group_id,) in rows]

    async def homes(self) -> list[str]:
        """The ids of the servers and shared chats that have a mapping in force."""
        rows = await self._db.fetch(
            """SELECT DISTINCT c.home_id FROM mappings m
               JOIN conversations c ON c.group_id = m.group_id AND c.id = m.conversation_id
               WHERE m.is_suspended = 0 AND c.is_direct = 0"""
        )
        return [home_id for (home_id,) in rows]

    async def map(
        self, conversation_id: str, group: Group, now: int, *, guest_id: str | None = None, with_its_past: bool = False
    ) -> None:
        """Give a conversation to a group. What it said under an earlier mapping stays where it is.

        Only `with_its_past`, and only for its first mapping, may the group read what it said before.
        """

        async def work(tx: Transaction) -> list[str]:
            left = await _leave(tx, conversation_id, unless_in=group.id)
            await tx.execute(
                """INSERT INTO mappings (conversation_id, group_id, group_name, mapped_at, history_from, guest_id)
                   VALUES (:conversation, :group, :name, :now, :history_from, :guest)
                   ON CONFLICT (conversation_id) DO UPDATE
                   SET group_id = :group, group_name = :name, guest_id = :guest, is_suspended = 0,
                       mapped_at = CASE WHEN mappings.group_id IS NULL THEN :now ELSE mappings.mapped_at END,
                       history_from = CASE WHEN mappings.group_id IS NULL THEN :now ELSE mappings.history_from END""",
                conversation=conversation_id,
                group=group.id,
                name=group.name,
                now=now,
                history_from=0 if with_its_past else now,
                guest=guest_id,
            )
            await tx.execute(
                """UPDATE mappings SET group_home_id = (SELECT home_id FROM groups WHERE id = :group)
                   WHERE conversation_id = :conversation""",
                conversation=conversation_id,
                group=group.id,
            )
            await tx.execute("UPDATE groups SET is_archived = 0 WHERE id = :group", group=group.id)
            return [group.id, *left]

        await self._change(work, conversation_id, gaining=group.id)

    async def unlink(self, conversation_id: str) -> None:
        await self._change(lambda tx: _leave(tx, conversation_id), conversation_id)

    async def suspend(self, home_id: str) -> None:
        """Suspend the mappings of a home that removed the bot. Nothing is deleted, and `resume` undoes it."""

        async def work(tx: Transaction) -> list[str]:
            closed = await tx.fetch(
                f"UPDATE conversations SET access = {AccessLevel.UNKNOWN:d} WHERE home_id = :home RETURNING group_id",
                home=home_id,
            )
            await tx.execute(
                """UPDATE mappings SET is_suspended = 1 WHERE group_id IS NOT NULL
                   AND conversation_id IN (SELECT id FROM conversations WHERE home_id = :home)""",
                home=home_id,
            )
            await tx.execute("UPDATE groups SET is_archived = 1 WHERE home_id = :home", home=home_id)
            return [group_id for (group_id,) in closed]

        await self._change(work)

    async def resume(self, conversation_id: str, now: int) -> None:
        async def work(tx: Transaction) -> list[str]:
            resumed = await tx.fetch(
                """UPDATE mappings SET is_suspended = 0, history_from = :now
                   WHERE conversation_id = :id AND is_suspended = 1 RETURNING group_id""",
                id=conversation_id,
                now=now,
            )
            await tx.execute_many(
                "UPDATE groups SET is_archived = 0 WHERE id = :id", [{"id": each} for (each,) in resumed]
            )
            return [group_id for (group_id,) in resumed]

        await self._change(work, conversation_id)

    async def move(self, earlier_id: str, chat_id: str) -> None:
        """Give a chat that stands alone a new id, in its mapping and in every group that has stored some of it."""

        async def work(tx: Transaction) -> list[str]:
            return await move_chat(tx, earlier_id, chat_id)

        await self._change(work, earlier_id, holding=await self.groups_with_conversation(earlier_id))
        await self.refresh()

    async def rename(self, group_id: str, name: str) -> None:
        async def work(tx: Transaction) -> list[str]:
            await tx.execute("UPDATE groups SET name = :name WHERE id = :group", group=group_id, name=name)
            await tx.execute(
                "UPDATE mappings SET group_name = :name WHERE group_id = :group", group=group_id, name=name
            )
            return [group_id]

        await self._change(work)

    async def purge(self, request: ErasureRequest) -> None:
        """Delete all the rows of a group. If it is still mapped, it goes on with an empty history."""
        group_id, now = request.group_id, request.requested_at

        async def work(tx: Transaction) -> list[str]:
            if not await advance(tx, request, ErasureStep.GROUP_FILES):
                return [group_id]
            await tx.execute("UPDATE mappings SET history_from = :now WHERE group_id = :group", group=group_id, now=now)
            await empty_group(tx, group_id)
            await tx.execute(f"DELETE FROM groups WHERE id = :group AND NOT EXISTS ({IN_FORCE})", group=group_id)
            return [group_id]

        await self._change(work, holding=[group_id])

    async def follow(self) -> None:
        """Wait until another process may have changed something, and take that in."""
        await self._db.wait_for_changes()
        await self.refresh()

    async def refresh(self) -> None:
        """Load the mappings, or take in what other processes have changed since the last call."""
        seen = self._revision
        changes = "SELECT id FROM group_revisions WHERE revision > :seen"
        if seen >= 0 and not await self._db.fetch(changes, seen=seen):
            return

        async def work(tx: Transaction) -> tuple[list[Row], list[Row], int]:
            [(latest,)] = await tx.fetch("SELECT revision FROM last_revision")
            which = f"WHERE group_id IS NULL OR group_id IN ({changes})" if seen >= 0 else ""
            mappings = await tx.fetch(f"SELECT {MAPPING_COLUMNS} FROM mappings {which}", seen=seen)
            return await tx.fetch(changes, seen=seen), mappings, latest

        # Read in the order of the writes, so that an older snapshot cannot overwrite a newer mapping.
        changed, mappings, self._revision = await self._db.write(work)
        self._take_in((group_id for (group_id,) in changed), mappings)

    async def _change(
        self,
        work: UnitOfWork[list[str]],
        conversation_id: str | None = None,
        holding: Sequence[str] = (),
        gaining: str = "",
    ) -> None:
        """Run a write, and then reload the mappings that it changed.

        `work` returns the ids of the groups that it touched. Unless one mapping is named, all theirs are reread. Each
        may have lost something, except the one that is `gaining`.
        """

        async def change(tx: Transaction) -> tuple[set[str], list[Row]]:
            touched, select = set(await work(tx)), f"SELECT {MAPPING_COLUMNS} FROM mappings"
            rows = await tx.fetch(f"{select} WHERE {WITH_TOPICS}", id=conversation_id or "")
            for group_id in touched:
                await bump_revision(tx, group_id, retracts=group_id != gaining)
                rows += [] if conversation_id else await tx.fetch(f"{select} WHERE group_id = :id", id=group_id)
            return touched, rows

        self._take_in(*await self._db.write(change, [INSTALLATION_LOCK, *holding]))

    def _take_in(self, group_ids: Iterable[str], mappings: Iterable[Row]) -> None:
        for group_id in group_ids:
            self._cache.invalidate(group_id)
        for conversation_id, group_id, *details, is_suspended in mappings:
            if earlier := self._mappings.get(conversation_id):
                self._conversations[earlier.group_id].discard(conversation_id)
            self._mappings[conversation_id] = None
            self._suspended.discard(conversation_id)
            if is_suspended:
                self._suspended.add(conversation_id)
            elif group_id:
                self._mappings[conversation_id] = ConversationMapping(conversation_id, group_id, *details)
                self._conversations[group_id].add(conversation_id)


async def _leave(tx: Transaction, conversation_id: str, unless_in: str = "") -> list[str]:
    """Take a conversation and its topics out of their group, which is archived if it has no other. Return its id."""
    params = {"id": conversation_id, "staying": unless_in}
    which = f"{WITH_TOPICS} AND group_id <> :staying"
    left = [group_id for (group_id,) in await tx.fetch(f"SELECT group_id FROM mappings WHERE {which}", **params)]
    await tx.execute(f"UPDATE mappings SET group_id = NULL, guest_id = NULL, is_suspended = 0 WHERE {which}", **params)
    for group_id in left:
        await tx.execute(
            f"UPDATE groups SET is_archived = 1 WHERE id = :group AND NOT EXISTS ({IN_FORCE})", group=group_id
        )
    return left
