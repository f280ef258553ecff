"""Stores a group's conversations: their names, who can read them, and where the model's view of each begins."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from repositories.audience.permission_sets import number_of
from repositories.audience.permissions import ChannelPermissions, load_permissions
from repositories.audience.predicate import (
    DECLARED,
    FIRST_PERMISSION_SET,
    ORIGIN,
    AccessLevel,
    Audience,
    SharingMode,
    access_now,
    permitted,
    reached,
    readable,
    sharing_now,
)
from repositories.db.database import Row, Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.thread_titles import IS_FORGOTTEN
from repositories.records import TimelinePosition

CONVERSATIONS = f"""
    SELECT origin.id, origin.name, origin.home_id, origin.home_name, origin.follows_id, origin.is_direct,
           origin.access, sets.permissions, origin.parent_id, {DECLARED}
    FROM {ORIGIN} LEFT JOIN permission_sets sets ON sets.group_id = origin.group_id AND sets.number = origin.access
    WHERE origin.group_id = :group"""
# Not a thread that is declared open by itself: its past would reach further than its channel's.
WITH_THREADS = "group_id = :group AND (id = :id OR follows_id = :id AND COALESCE(declared_open, 0) = 0)"
IN_IT_OR_A_THREAD = f"group_id = :group AND conversation_id IN (SELECT id FROM conversations WHERE {WITH_THREADS})"
ITEM_TABLES, MESSAGE_TABLES = ("provenance", "documents"), ("messages", "plugin_data")


@dataclass(frozen=True, slots=True)
class Conversation:
    """A channel, thread or chat as its group knows it: its name, its home, and who can read it."""

    id: str
    name: str
    home_id: str
    home_name: str
    follows_id: str | None  # of a public thread: its channel
    is_direct: bool
    access: AccessLevel | ChannelPermissions  # of a thread: its channel's
    parent_id: str | None = None  # of any thread: its channel
    sharing: SharingMode = SharingMode.AUTO  # as an admin has declared of it, or of the channel that it follows

    @property
    def is_private_thread(self) -> bool:
        return bool(self.parent_id) and not self.follows_id

    @property
    def reach(self) -> Literal["open", "permitted", "restricted"]:
        """Where what is said here may show: in the whole group, where its permissions allow, or only here."""
        if self.sharing is SharingMode.OPEN and self.access is not AccessLevel.UNKNOWN:
            return "open"
        if self.sharing is SharingMode.RESTRICTED or self.is_private_thread:
            return "restricted"
        if isinstance(self.access, ChannelPermissions):
            return "permitted"
        return "open" if self.access >= AccessLevel.GROUP else "restricted"


class ConversationRepository(GroupRepository):
    """Keeps conversations in step with their platform, and answers which of them an audience may read."""

    async def get(self, conversation_id: str) -> Conversation | None:
        async def load() -> Conversation | None:
            rows = await self._db.fetch(f"{CONVERSATIONS} AND origin.id = :id", id=conversation_id)
            return _to_conversation(rows[0]) if rows else None

        return await self._db.cached(("conversation", conversation_id), load)

    async def all(self) -> list[Conversation]:
        async def load() -> list[Conversation]:
            rows = await self._db.fetch(f"{CONVERSATIONS} ORDER BY origin.name, origin.id")
            return [_to_conversation(row) for row in rows]

        return list(await self._db.cached("conversations", load))

    async def undescribed(self) -> list[Conversation]:
        """Return the conversations for which no server has given permissions."""
        rows = await self._db.fetch(f"{CONVERSATIONS} AND origin.access < {AccessLevel.PUBLIC:d}")
        return [_to_conversation(row) for row in rows]

    async def readable_by(self, audience: Audience, *, wholly: bool = False) -> frozenset[str]:
        """Return the ids of the conversations whose messages the audience may see.

        With `wholly`, it must also see the messages that were written while the conversation was restricted.
        """
        return await self._ids(readable("c.id", SharingMode.RESTRICTED if wholly else SharingMode.OPEN), audience)

    async def permitted_to(self, audience: Audience) -> frozenset[str]:
        """Return the ids of those that the audience can open on its platform, whatever an admin has declared."""
        return await self._ids(permitted("c.id"), audience)

    async def reached_by(self, audience: Audience) -> frozenset[str]:
        """Return the ids of those in which the items of the audience's conversation may show."""
        return await self._ids(reached("c.id"), audience)

    async def save(self, described: Conversation) -> bool:
        """Store a description, and return whether it changed anything. An unknown access leaves the stored one."""
        if described.parent_id and await self._db.fetch(IS_FORGOTTEN, conversation=described.id):
            described = replace(described, name=described.id)
        if stored := await self.get(described.id):
            access = stored.access if described.access is AccessLevel.UNKNOWN else described.access
            if (described := replace(described, access=access, sharing=stored.sharing)) == stored:
                return False

        async def work(tx: Transaction) -> None:
            is_new_access = not stored or stored.access != described.access
            await tx.execute(
                """INSERT INTO conversations (group_id, id, name, home_id, home_name, follows_id, parent_id, is_direct,
                                               access)
                    VALUES (:group, :id, :name, :home_id, :home_name, :follows_id, :parent_id, :is_direct, :access)
                    ON CONFLICT (group_id, id) DO UPDATE
                    SET name = :name, home_id = :home_id, home_name = :home_name, follows_id = :follows_id,
                        parent_id = :parent_id, is_direct = :is_direct,
                        access = CASE WHEN :replaces_access = 1 THEN :access ELSE conversations.access END""",
                id=described.id,
                name=described.name,
                home_id=described.home_id,
                home_name=described.home_name,
                follows_id=described.follows_id,
                parent_id=described.parent_id,
                is_direct=described.is_direct,
                access=await number_of(tx, described.access),
                replaces_access=int(is_new_access and described.access is not AccessLevel.UNKNOWN),
            )

        hides = bool(stored and stored.reach != "restricted" and stored.reach != described.reach)
        await self._db.write_cached(work, retracts=hides)
        return True

    async def set_access(self, changes: Mapping[Conversation, AccessLevel | ChannelPermissions]) -> None:
        """Update many conversations' access at once, since one change to a role can affect every channel."""

        async def work(tx: Transaction) -> None:
            numbers = {access: await number_of(tx, access) for access in dict.fromkeys(changes.values())}
            await tx.execute_many(
                "UPDATE conversations SET access = :access WHERE group_id = :group AND id = :id",
                [{"id": each.id, "access": numbers[access]} for each, access in changes.items()],
            )

        # A channel's earlier prompts hold what its readers of that time could see.
        await self._db.write_cached(work, retracts=any(each.access is not AccessLevel.UNKNOWN for each in changes))

    async def mark_deleted(self, conversation_id: str) -> None:
        """Record that the platform deleted it. Its past shows nowhere else, and a thread leaves its channel."""
        sql = f"""UPDATE conversations SET access = {AccessLevel.UNKNOWN:d}, follows_id = NULL, parent_id = NULL
                  WHERE group_id = :group AND id = :id"""
        await self._db.write_cached(lambda tx: tx.execute(sql, id=conversation_id))

    async def declare(self, conversation_id: str, is_open: bool | None, since: int = 0) -> None:
        """Declare it open or restricted; None withdraws that.

        This does not open messages from before `since` that are read later.
        """
        sql = """UPDATE conversations SET declared_open = :declared, declared_at = :since
                 WHERE group_id = :group AND id = :id"""
        await self._db.write_cached(lambda tx: tx.execute(sql, id=conversation_id, declared=is_open, since=since))

    async def count_withheld(self, conversation_id: str) -> tuple[int, int]:
        """How many messages, and how many other items, of it and its threads show less widely than a new one would."""

        async def work(tx: Transaction) -> dict[str, int]:
            counts = {}
            for table in (*ITEM_TABLES, *MESSAGE_TABLES):
                sql = f"SELECT COUNT(*) FROM {table} WHERE {IN_IT_OR_A_THREAD} AND {_is_withheld(table)}"
                [(counts[table],)] = await tx.fetch(sql, id=conversation_id)
            return counts

        counts = await self._db.scan(work)
        return counts.pop("messages"), sum(counts.values())

    async def share_past(self, conversation_id: str) -> None:
        """Share everything in a conversation and its threads as widely as if it had been written now."""

        async def work(tx: Transaction) -> None:
            for table in (*ITEM_TABLES, *MESSAGE_TABLES):
                origin = f"{table}.conversation_id"
                keeps_access = f"({table}.access IS NOT NULL OR {table}.sharing = {SharingMode.RESTRICTED:d})"
                change = f"sharing = {sharing_now(origin)}"
                if table in ITEM_TABLES:
                    change += f", access = CASE WHEN {keeps_access} THEN {access_now(origin)} END"
                sql = f"UPDATE {table} SET {change} WHERE {IN_IT_OR_A_THREAD} AND {_is_withheld(table)}"
                await tx.execute(sql, id=conversation_id)

        await self._db.write_cached(work, retracts=False)

    async def move_window(self, conversation_id: str, after: TimelinePosition) -> None:
        """Start the model's view after this position. This never moves the window back."""
        await self._db.execute(
            """UPDATE conversations SET window_at = :sent_at, window_seq = :seq
               WHERE group_id = :group AND id = :id AND (window_at, window_seq) < (:sent_at, :seq)""",
            id=conversation_id,
            **after._asdict(),
        )

    async def _ids(self, condition: str, audience: Audience) -> frozenset[str]:
        sql = f"SELECT c.id FROM conversations c WHERE c.group_id = :group AND {condition}"
        return frozenset(each for (each,) in await self._db.fetch(sql, **audience.params))


def _is_withheld(table: str) -> str:
    origin = f"{table}.conversation_id"
    has_older_access = f"{table}.access <> COALESCE({access_now(origin)}, 0)" if table in ITEM_TABLES else "1 = 0"
    return f"({table}.sharing < {sharing_now(origin)} OR {has_older_access})"


def _to_conversation(row: Row) -> Conversation:
    conversation_id, name, home_id, home_name, follows_id, is_direct, number, permissions, parent_id, sharing = row
    access = load_permissions(permissions) if number >= FIRST_PERMISSION_SET else AccessLevel(number)
    return Conversation(
        conversation_id, name, home_id, home_name, follows_id, bool(is_direct), access, parent_id, SharingMode(sharing)
    )
