"""Stores which Matrix room is bridged to which conversation, and the one-time codes that set a bridge up."""

from dataclasses import dataclass

from repositories.db.database import Database, Transaction
from repositories.db.scope import GroupRepository
from repositories.groups.invites import code_digest, new_code

SELECT_BRIDGES = "SELECT room_id, group_id, conversation_id, linked_at FROM bridges"


@dataclass(frozen=True, slots=True)
class MatrixBridge:
    """The link between a Matrix room and one of a group's conversations."""

    room_id: str
    group_id: str
    conversation_id: str
    linked_at: int


class BridgeRepository(GroupRepository):
    """Offers, creates and removes the bridges of one group."""

    async def of(self, conversation_id: str) -> MatrixBridge | None:
        async def load() -> dict[str, MatrixBridge]:
            bridges = [MatrixBridge(*row) for row in await self._db.fetch(f"{SELECT_BRIDGES} WHERE group_id = :group")]
            return {each.conversation_id: each for each in bridges}

        return (await self._db.cached("bridges", load)).get(conversation_id)

    async def offer(self, conversation_id: str, room_id: str, expires_at: int) -> str:
        """Issue a code for bridging to this room. An earlier one for this conversation no longer works."""
        code = new_code()

        async def work(tx: Transaction) -> None:
            await tx.execute(
                "DELETE FROM bridge_offers WHERE group_id = :group AND conversation_id = :id", id=conversation_id
            )
            await tx.execute(
                """INSERT INTO bridge_offers (code_hash, group_id, conversation_id, room_id, expires_at)
                   VALUES (:hash, :group, :conversation, :room, :expires_at)""",
                hash=code_digest(code),
                conversation=conversation_id,
                room=room_id,
                expires_at=expires_at,
            )

        await self._db.write(work)
        return code

    async def build(self, conversation_id: str, room_id: str, now: int) -> bool:
        """Create the bridge. Return False if either side has one already."""
        sql = """INSERT INTO bridges (room_id, group_id, conversation_id, linked_at, relayed_seq, relayed_at)
                 VALUES (:room, :group, :conversation, :now, (
                     SELECT COALESCE(MAX(seq), 0) FROM messages
                     WHERE group_id = :group AND conversation_id = :conversation), :now)
                 ON CONFLICT DO NOTHING"""
        params = {"room": room_id, "conversation": conversation_id, "now": now}
        return await self._db.write_cached(lambda tx: tx.execute(sql, **params)) > 0

    async def remove(self, room_id: str) -> bool:
        sql = "DELETE FROM bridges WHERE group_id = :group AND room_id = :room"
        return await self._db.write_cached(lambda tx: tx.execute(sql, room=room_id)) > 0


@dataclass(frozen=True)
class InstallationBridgeRepository:
    """Looks up bridges and redeems bridge codes before the group is known."""

    _db: Database

    async def all(self) -> list[MatrixBridge]:
        return [MatrixBridge(*row) for row in await self._db.fetch(SELECT_BRIDGES)]

    async def to_room(self, room_id: str) -> MatrixBridge | None:
        rows = await self._db.fetch(f"{SELECT_BRIDGES} WHERE room_id = :room", room=room_id)
        return MatrixBridge(*rows[0]) if rows else None

    async def redeem(self, code: str, room_id: str, now: int) -> MatrixBridge | None:
        """Use up a code, and return the bridge that it offers to this room. That is not built yet."""
        sql = """DELETE FROM bridge_offers WHERE (code_hash = :hash AND room_id = :room) OR expires_at <= :now
                 RETURNING expires_at, group_id, conversation_id"""
        rows = await self._db.write(lambda tx: tx.fetch(sql, hash=code_digest(code), room=room_id, now=now))
        offers = (MatrixBridge(room_id, group_id, host_id, now) for until, group_id, host_id in rows if until > now)
        return next(offers, None)
