"""Tracks which messages have been copied across one bridge, and which still have to be."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple

from repositories.db.database import Row, Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.bridges import MatrixBridge
from repositories.messages.queries import HERE, SELECT_EVEN_HIDDEN, SELECT_MESSAGES, SEQ_BY_PLATFORM_ID, to_message
from repositories.records import Message

THIS_BRIDGE = "group_id = :group AND room_id = :room"
SELECT_COPIES = f"""SELECT copy_id, original_id, is_inbound, is_file, position, sent_at FROM bridge_copies
                    WHERE {THIS_BRIDGE}"""
AT_ONCE = 100
LONGEST_ARRIVAL_DELAY = 24 * 60 * 60 * 1000  # how much older than the last relayed message a later one can be


class PendingBridgeEvent(NamedTuple):
    """A Matrix event that waits to be relayed, with how many of its sends have begun."""

    event_id: str
    sends_begun: int
    begun_at: int


@dataclass(frozen=True, slots=True)
class BridgedCopy:
    """A message that the bridge posted on one side for an original on the other."""

    id: str
    original_id: str
    is_inbound: bool
    is_file: bool
    position: int
    sent_at: int


@dataclass(frozen=True, slots=True)
class BridgedMessageRepository(GroupRepository):
    """Keeps one bridge's queue of Matrix events, its place in the timeline, and the copies it posted."""

    _bridge: MatrixBridge

    async def enqueue(self, event_id: str) -> None:
        await self._db.execute(
            f"""INSERT INTO bridge_arrivals (group_id, room_id, event_id)
                SELECT group_id, room_id, :event FROM bridges WHERE {THIS_BRIDGE} ON CONFLICT DO NOTHING""",
            event=event_id,
            **self._where,
        )

    async def next_pending(self) -> PendingBridgeEvent | None:
        sql = f"SELECT event_id, sends_begun, begun_at FROM bridge_arrivals WHERE {THIS_BRIDGE} ORDER BY seq LIMIT 1"
        rows = await self._db.fetch(sql, **self._where)
        return PendingBridgeEvent(*rows[0]) if rows else None

    async def save_progress(self, event: PendingBridgeEvent) -> None:
        await self._db.execute(
            f"""UPDATE bridge_arrivals SET sends_begun = :sends_begun, begun_at = :begun_at
                WHERE {THIS_BRIDGE} AND event_id = :event_id""",
            **event._asdict(),
            **self._where,
        )

    async def settle(self, event_id: str) -> None:
        """Take an event off the queue, and link its copies to the stored message, if one of them was stored."""

        async def work(tx: Transaction) -> None:
            params = {"event": event_id, **self._where}
            its_copies = f"{THIS_BRIDGE} AND original_id = :event"
            await tx.execute(
                f"""UPDATE bridge_copies SET message_seq = (
                        SELECT MAX(seq) FROM messages
                        WHERE {HERE} AND platform_id IN (SELECT copy_id FROM bridge_copies WHERE {its_copies}))
                    WHERE {its_copies}""",
                **params,
            )
            await tx.execute(f"DELETE FROM bridge_arrivals WHERE {THIS_BRIDGE} AND event_id = :event", **params)

        await self._db.write(work)

    async def unrelayed(self) -> list[Message]:
        """The next messages of the timeline, without those of members who have opted out.

        The `+ 0` keeps the search to this conversation's index, and off all that any group has stored since.
        """
        rows = await self._db.fetch(
            f"""{SELECT_EVEN_HIDDEN} WHERE m.{HERE}
                AND m.sent_at >= (SELECT relayed_at - :straggler FROM bridges WHERE {THIS_BRIDGE})
                AND m.seq + 0 > (SELECT relayed_seq FROM bridges WHERE {THIS_BRIDGE})
                ORDER BY m.seq + 0 LIMIT :limit""",
            straggler=LONGEST_ARRIVAL_DELAY,
            limit=AT_ONCE,
            **self._where,
        )
        return [to_message(row) for row in rows]

    async def move_past(self, message: Message, now: int) -> None:
        await self._db.execute(
            f"""UPDATE bridges SET relayed_seq = :seq,
                relayed_at = CASE WHEN relayed_at < :at THEN :at ELSE relayed_at END WHERE {THIS_BRIDGE}""",
            seq=message.seq,
            at=min(message.sent_at, now),
            **self._where,
        )

    async def add(self, copy: BridgedCopy, shown: Message | None) -> None:
        """Record a posted copy. `shown` is None for the copy of an event that is not settled yet."""
        await self._db.execute(
            f"""INSERT INTO bridge_copies (group_id, room_id, copy_id, original_id, is_inbound, is_file, position,
                                           sent_at, message_seq, revision, swipe)
                SELECT group_id, room_id, :id, :original_id, :is_inbound, :is_file, :position, :sent_at,
                       (SELECT seq FROM messages WHERE seq = :seq), :revision, :swipe
                FROM bridges WHERE {THIS_BRIDGE} ON CONFLICT DO NOTHING""",
            **asdict(copy) | {"is_inbound": int(copy.is_inbound), "is_file": int(copy.is_file)},
            seq=shown.seq if shown else 0,
            revision=shown.revision if shown else 0,
            swipe=shown.swipe if shown else 0,
            **self._where,
        )

    async def drop(self, copy: BridgedCopy) -> None:
        sql = f"DELETE FROM bridge_copies WHERE {THIS_BRIDGE} AND copy_id = :id"
        await self._db.execute(sql, id=copy.id, **self._where)

    async def copies_of_event(self, event_id: str) -> list[BridgedCopy]:
        return await self._copies("original_id = :event ORDER BY position", event=event_id)

    async def copies_of(self, message: Message) -> list[BridgedCopy]:
        return await self._copies("message_seq = :seq ORDER BY position", seq=message.seq)

    async def is_copy(self, platform_id: str) -> bool:
        return bool(await self._copies("copy_id = :id", id=platform_id))

    async def orphans(self) -> list[BridgedCopy]:
        """Return the copies whose message has left the timeline."""
        return await self._copies(
            f"""message_seq IS NULL AND original_id NOT IN (SELECT event_id FROM bridge_arrivals WHERE {THIS_BRIDGE})
                LIMIT :limit""",
            limit=AT_ONCE,
        )

    async def outdated(self, since: int) -> Sequence[Message]:
        """Messages whose copies show another version. Every edit and swipe drops the cache that this is kept in."""

        async def load() -> list[Message]:
            rows = await self._db.fetch(
                f"""{SELECT_MESSAGES} WHERE m.seq IN (
                        SELECT c.message_seq FROM bridge_copies c JOIN messages now ON now.seq = c.message_seq
                        WHERE c.group_id = :group AND c.room_id = :room AND c.sent_at >= :since
                        AND (c.revision <> now.revision OR c.swipe <> now.swipe))""",
                since=since,
                **self._where,
            )
            return [to_message(row) for row in rows]

        return await self._db.cached(("outdated copies", self._bridge.room_id), load)

    async def note_shown(self, message: Message) -> None:
        sql = f"""UPDATE bridge_copies SET revision = :revision, swipe = :swipe
                  WHERE {THIS_BRIDGE} AND message_seq = :seq"""
        params = {"seq": message.seq, "revision": message.revision, "swipe": message.swipe, **self._where}
        await self._db.write_cached(lambda tx: tx.execute(sql, **params))

    async def id_in_timeline(self, either_id: str) -> str | None:
        """Return the platform id of the stored message, given the id of its original or of a copy."""
        rows = await self._db.fetch(
            f"""SELECT platform_id FROM messages WHERE seq IN (
                    SELECT message_seq FROM bridge_copies WHERE {THIS_BRIDGE} AND copy_id = :id
                    UNION SELECT message_seq FROM bridge_copies WHERE {THIS_BRIDGE} AND original_id = :id)""",
            id=either_id,
            **self._where,
        )
        return rows[0][0] if rows else None

    async def id_in_room(self, platform_id: str) -> str | None:
        """Return the Matrix event id that corresponds to this message of the timeline."""
        copies = await self._copies(f"message_seq IN ({SEQ_BY_PLATFORM_ID}) ORDER BY position", id=platform_id)
        return next((each.original_id if each.is_inbound else each.id for each in copies), None)

    async def question_of(self, reply: Message) -> str | None:
        """The platform id of the last message that a reply of the bot's answers."""
        rows = await self._db.fetch(
            """SELECT q.platform_id FROM turns t JOIN triggers q ON q.turn_id = t.id
               WHERE t.group_id = :group AND t.message_seq = :seq ORDER BY q.message_seq DESC LIMIT 1""",
            seq=reply.seq,
        )
        return rows[0][0] if rows else None

    @property
    def _where(self) -> dict[str, object]:
        return {"room": self._bridge.room_id, "conversation": self._bridge.conversation_id}

    async def _copies(self, which: str, **params: object) -> list[BridgedCopy]:
        return [_to_copy(row) for row in await self._db.fetch(f"{SELECT_COPIES} AND {which}", **params, **self._where)]


def _to_copy(row: Row) -> BridgedCopy:
    copy_id, original_id, is_inbound, is_file, position, sent_at = row
    return BridgedCopy(copy_id, original_id, bool(is_inbound), bool(is_file), position, sent_at)
