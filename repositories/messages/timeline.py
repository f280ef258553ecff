"""Stores, edits, deletes and reads the messages of a group's conversations."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from repositories.audience.predicate import NO_HORIZON, Audience, sharing_now, visible
from repositories.db.database import Row, Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.attachments import follow_edit
from repositories.messages.edits import carry_over
from repositories.messages.queries import (
    HERE,
    SELECT_EVEN_HIDDEN,
    SELECT_MESSAGES,
    SEQ_BY_PLATFORM_ID,
    append_message,
    insert_message,
    to_message,
)
from repositories.messages.tallies import without_votes
from repositories.messages.thread_titles import TITLE_ID, forget_name
from repositories.records import IMPORTED, SELF_ID, TITLE, VETOED, Disposition, Message, NewMessage, TimelinePosition
from repositories.turns.turn_records import TurnRecord

SHARING = sharing_now(":conversation")
NEWEST_FIRST = "ORDER BY m.sent_at DESC, m.seq DESC"
# It keeps the message's time, by which an export without the platform's ids is matched.
INSERT_TOMBSTONE = """INSERT INTO tombstones (group_id, conversation_id, platform_id, sent_at)
                      VALUES (:group, :conversation, :id, {}) ON CONFLICT DO NOTHING"""
# A hidden reply's tool effects are inactive, and must stay so once the reply is deleted.
WITHDRAW_IF_HIDDEN = """UPDATE turns SET is_withdrawn = 1 WHERE group_id = :group
    AND message_seq IN (SELECT seq FROM messages WHERE seq IN ({}) AND hidden_by IS NOT NULL)"""


@dataclass(frozen=True)
class HistoryWindow:
    """The stretch of a timeline that the model may see, oldest first."""

    messages: tuple[Message, ...]
    replied_to: Mapping[str, Message]  # by the platform id that the reply names


class TimelineRepository(GroupRepository):
    """Keeps every message of a group, and serves the history that a turn may see."""

    async def append(self, message: NewMessage) -> Disposition:
        """Store a message. Return its own disposition, or else the reason why it was not stored."""
        return await self._db.write(lambda tx: append_message(tx, message))

    async def thread_with(self, parent_id: str, platform_id: str) -> str | None:
        """Return the id of the conversation's thread that has this message, if one does."""
        has_it = "WHERE group_id = :group AND conversation_id = c.id AND platform_id = :id"
        rows = await self._db.fetch(
            f"""SELECT id FROM conversations c WHERE group_id = :group AND parent_id = :parent
                AND (EXISTS (SELECT 1 FROM messages {has_it}) OR EXISTS (SELECT 1 FROM reply_parts {has_it}))""",
            parent=parent_id,
            id=platform_id,
        )
        return rows[0][0] if rows else None

    async def edit(self, conversation_id: str, platform_id: str, text: str, edited_at: int) -> list[str]:
        """Apply an edit. Return the kinds of the saved items that it removed, so the author can be told.

        A change that the author did not make, such as a link's preview, is no new revision.
        """

        async def work(tx: Transaction) -> list[str]:
            this_message = f"""{HERE} AND platform_id = :id AND text <> :text AND edited_at <= :edited_at
                               AND rule <> '{VETOED}'"""
            params = {"conversation": conversation_id, "id": platform_id, "text": text, "edited_at": edited_at}
            await tx.execute(  # the new text may not be kept, and the old one is no longer wanted
                f"""DELETE FROM messages WHERE {this_message}
                    AND author_id IN (SELECT id FROM members WHERE group_id = :group AND opted_out = 1)""",
                **params,
            )
            revised = f"SELECT seq, text FROM messages WHERE {this_message} AND edited_at < :edited_at"
            rows = await tx.fetch(revised, **params)
            removed = await carry_over(tx, rows[0][0], rows[0][1], text) if rows else []
            for (seq,) in await tx.fetch(
                f"""UPDATE messages SET text = :text, edited_at = :edited_at,
                    sharing = CASE WHEN {SHARING} < sharing THEN {SHARING} ELSE sharing END,
                    revision = revision + CASE WHEN edited_at < :edited_at THEN 1 ELSE 0 END WHERE {this_message}
                    RETURNING seq""",
                **params,
            ):
                await follow_edit(tx, seq, text)
            return removed

        return await self._db.write_cached(work)

    async def delete(self, conversation_id: str, platform_ids: Iterable[str]) -> None:
        """Forget these messages for good, even if they have yet to arrive."""
        keys = [(conversation_id, platform_id) for platform_id in platform_ids]
        await self._db.write_cached(lambda tx: delete_for_good(tx, keys))

    async def adopt_tombstones(self, conversation_id: str, times: Mapping[str, int | None]) -> None:
        """Delete what another database has deleted. `times` says by id when each was sent, as this one may not know."""

        async def work(tx: Transaction) -> None:
            rows = [{"conversation": conversation_id, "id": key, "sent_at": at} for key, at in times.items() if at]
            await tx.execute_many(INSERT_TOMBSTONE.format(":sent_at"), rows)
            await delete_for_good(tx, [(conversation_id, key) for key in times])

        await self._db.write_cached(work)

    async def replace(self, message: NewMessage) -> None:
        """Delete a message with all that came of it, and store this one under its id."""

        async def work(tx: Transaction) -> None:
            params = {"conversation": message.conversation_id, "id": message.platform_id}
            await tx.execute(f"DELETE FROM messages WHERE {HERE} AND platform_id = :id", **params)
            await insert_message(tx, message)

        await self._db.write_cached(work)

    async def clear(self, conversation_id: str, limit: int) -> int:
        """Delete up to `limit` messages of a conversation and its threads. Imported ones stay."""

        async def work(tx: Transaction) -> int:
            found = await tx.fetch(
                f"""SELECT seq, conversation_id, rule FROM messages
                    WHERE group_id = :group AND rule <> '{IMPORTED}' AND conversation_id IN (
                        SELECT id FROM conversations WHERE group_id = :group AND :id IN (id, parent_id))
                    LIMIT :limit""",
                id=conversation_id,
                limit=limit,
            )
            for thread_id in (here for _, here, rule in found if rule == TITLE):
                await forget_name(tx, thread_id)
            rows = [{"seq": seq} for seq, *_ in found]
            await tx.execute_many(WITHDRAW_IF_HIDDEN.format(":seq"), rows)
            await tx.execute_many("DELETE FROM messages WHERE group_id = :group AND seq = :seq", rows)
            return len(rows)

        return await self._db.write_cached(work)

    async def expire(self, before: int, limit: int) -> int:
        """Delete up to `limit` messages that are past their retention.

        What was learnt from them stays, unless it was swiped away: that can never come back now, and goes with them.
        """

        async def work(tx: Transaction) -> int:
            expired = "SELECT seq FROM messages WHERE group_id = :group AND sent_at < :before LIMIT :limit"
            return await _expire(tx, await tx.fetch(expired, before=before, limit=limit))

        return await self._db.write_cached(work)

    async def expire_disappeared(self, now: int, limit: int) -> int:
        """Delete disappearing messages whose time is up, with the replies to them. Return 0 once none is left.

        A model's recap goes with the last of its messages. Going with the first would have it remade again and again.
        """
        due = """SELECT seq FROM messages WHERE group_id = :group AND expires_at <= :now
                 ORDER BY expires_at, seq LIMIT :limit"""

        async def work(tx: Transaction) -> int:
            found = await tx.fetch(
                f"""SELECT message_seq FROM turns WHERE group_id = :group AND message_seq IS NOT NULL
                    AND COALESCE(lead_id, id) IN (SELECT turn_id FROM triggers WHERE message_seq IN ({due}))
                    UNION SELECT seq FROM ({due}) due""",
                now=now,
                limit=limit,
            )
            recaps = await tx.fetch(
                f"""SELECT DISTINCT r.provenance_seq FROM provenance_sources s
                    JOIN recaps r ON r.provenance_seq = s.provenance_seq
                    WHERE s.group_id = :group AND s.message_seq IN ({due}) AND r.is_edited = 0""",
                now=now,
                limit=limit,
            )
            count = await _expire(tx, found)
            await tx.execute_many(
                """DELETE FROM provenance WHERE group_id = :group AND seq = :seq AND NOT EXISTS (
                   SELECT 1 FROM provenance_sources s JOIN messages m ON m.seq = s.message_seq
                   WHERE s.provenance_seq = :seq AND m.expires_at IS NOT NULL)""",
                [{"seq": seq} for (seq,) in recaps],
            )
            return count

        return await self._db.write_cached(work) if await self._db.fetch(due, now=now, limit=1) else 0

    async def window(self, conversation_id: str, turn: TurnRecord, limit: int) -> HistoryWindow:
        """The newest messages that the turn may see. What its questions reply to is looked up too.

        Past its horizon that is only the replies of earlier turns, which were written down after it was planned.
        """

        async def work(tx: Transaction) -> HistoryWindow:
            sql = "SELECT window_at, window_seq FROM conversations WHERE group_id = :group AND id = :id"
            start = (
                turn.redo.window_start if turn.redo else TimelinePosition(*(await tx.fetch(sql, id=conversation_id))[0])
            )
            rows = await tx.fetch(
                f"""{SELECT_MESSAGES} WHERE m.{HERE} AND (m.sent_at, m.seq) > (:sent_at, :seq)
                    AND (m.seq <= :horizon OR (m.author_id = :bot AND m.seq < :own)) {NEWEST_FIRST} LIMIT :limit""",
                conversation=conversation_id,
                horizon=turn.horizon.seq,
                own=(turn.redo and turn.redo.reply) or NO_HORIZON,
                bot=SELF_ID,
                limit=limit,
                **start._asdict(),
            )
            messages = tuple(without_votes(to_message(row)) for row in reversed(rows))
            known = {message.platform_id: message for message in messages}
            wanted = {message.reply_to for message in (*messages, *turn.questions) if message.reply_to}
            found = {key: known.get(key) or await _find(tx, conversation_id, key) for key in wanted}
            return HistoryWindow(messages, {key: without_votes(each) for key, each in found.items() if each})

        return await self._db.read(work)

    async def find(self, conversation_id: str, platform_id: str, *, even_hidden: bool = False) -> Message | None:
        return await self._db.read(lambda tx: _find(tx, conversation_id, platform_id, even_hidden))

    async def reply_of(self, turn_id: str) -> Message | None:
        rows = await self._db.fetch(
            f"""{SELECT_EVEN_HIDDEN}
                WHERE m.seq IN (SELECT message_seq FROM turns WHERE group_id = :group AND id = :turn)""",
            turn=turn_id,
        )
        return to_message(rows[0]) if rows else None

    async def latest(self, conversation_id: str, limit: int = 1, *, even_hidden: bool = False) -> list[Message]:
        """Return a conversation's last messages, newest first."""
        rows = await self._db.fetch(
            f"{_select(even_hidden)} WHERE m.{HERE} {NEWEST_FIRST} LIMIT :limit",
            conversation=conversation_id,
            limit=limit,
        )
        return [to_message(row) for row in rows]

    async def elsewhere(self, audience: Audience, since: int, limit: int) -> list[Message]:
        """The latest that this audience may see of other conversations, newest first.

        A question that is still waiting for its answer is left out, or it might be answered in the wrong place.
        """
        rows = await self._db.fetch(
            f"""{SELECT_MESSAGES}
                WHERE m.group_id = :group AND m.sent_at >= :since AND m.conversation_id <> :here AND {visible("m")}
                AND +m.seq <= :horizon
                AND NOT EXISTS (SELECT 1 FROM triggers LEFT JOIN turns ON turns.id = triggers.turn_id
                                WHERE triggers.message_seq = m.seq AND turns.finished_at IS NULL)
                {NEWEST_FIRST} LIMIT :limit""",
            since=since,
            limit=limit,
            **audience.params,
        )
        return [to_message(row) for row in rows]

    async def unknown(self, conversation_id: str, platform_ids: Collection[str]) -> set[str]:
        """Those of the ids that are neither stored, nor deleted, nor a part of a reply."""
        sql = " UNION ".join(
            f"SELECT 1 FROM {table} WHERE {HERE} AND platform_id = :id"
            for table in ("messages", "tombstones", "reply_parts")
        )

        async def work(tx: Transaction) -> set[str]:
            return {key for key in platform_ids if not await tx.fetch(sql, conversation=conversation_id, id=key)}

        return await self._db.read(work)

    async def platform_ids(self, conversation_id: str, since: int, until: int) -> list[str]:
        """Return the ids of this period's messages and reply parts that the platform should have, oldest first."""
        between = f"""m.group_id = :group AND m.conversation_id = :conversation AND m.sent_at BETWEEN :since AND :until
                      AND m.rule <> '{IMPORTED}'"""
        rows = await self._db.fetch(
            f"""SELECT m.platform_id, m.sent_at FROM messages m WHERE {between}
                UNION ALL SELECT p.platform_id, m.sent_at FROM messages m JOIN turns t ON t.message_seq = m.seq
                JOIN reply_parts p ON p.turn_id = t.id AND p.position > 0 WHERE {between}
                ORDER BY 2""",
            conversation=conversation_id,
            since=since,
            until=until,
        )
        return [platform_id for platform_id, _ in rows]

    async def is_outdated(self, conversation_id: str, platform_id: str, edited_at: int) -> bool:
        """Whether the message is stored as it was before this edit."""
        sql = f"SELECT 1 FROM messages WHERE {HERE} AND platform_id = :id AND edited_at < :at"
        return bool(await self._db.fetch(sql, conversation=conversation_id, id=platform_id, at=edited_at))

    async def count(self, conversation_id: str) -> int:
        sql = f"SELECT COUNT(*) FROM messages WHERE {HERE} AND (text <> '' OR author_id <> :bot) AND rule <> :title"
        [(count,)] = await self._db.fetch(sql, conversation=conversation_id, bot=SELF_ID, title=TITLE)
        return int(count)


async def delete_for_good(tx: Transaction, keys: Collection[tuple[str, str]]) -> None:
    """Delete messages and leave tombstones. Each key is a conversation's id and a platform id."""
    rows = [{"conversation": conversation_id, "id": platform_id} for conversation_id, platform_id in keys]
    sent_at = f"(SELECT sent_at FROM messages WHERE {HERE} AND platform_id = :id)"
    await tx.execute_many(INSERT_TOMBSTONE.format(sent_at), rows)
    await tx.execute_many(WITHDRAW_IF_HIDDEN.format(SEQ_BY_PLATFORM_ID), rows)
    await tx.execute_many(f"DELETE FROM messages WHERE seq IN ({SEQ_BY_PLATFORM_ID})", rows)
    for conversation_id, platform_id in keys:
        if platform_id == TITLE_ID:
            await forget_name(tx, conversation_id)


def _select(even_hidden: bool) -> str:
    return SELECT_EVEN_HIDDEN if even_hidden else SELECT_MESSAGES


async def _find(tx: Transaction, conversation_id: str, platform_id: str, even_hidden: bool = False) -> Message | None:
    rows = await tx.fetch(
        f"{_select(even_hidden)} WHERE m.seq IN ({SEQ_BY_PLATFORM_ID})", conversation=conversation_id, id=platform_id
    )
    return to_message(rows[0]) if rows else None


async def _expire(tx: Transaction, seqs: Iterable[Row]) -> int:
    rows = [{"seq": seq} for (seq,) in seqs]
    await tx.execute_many(WITHDRAW_IF_HIDDEN.format(":seq"), rows)
    await tx.execute_many(
        """UPDATE provenance_sources SET message_seq = NULL WHERE group_id = :group AND message_seq = :seq
           AND swipe = (SELECT swipe FROM messages WHERE seq = :seq AND hidden_by IS NULL)""",
        rows,
    )
    await tx.execute_many("DELETE FROM messages WHERE group_id = :group AND seq = :seq", rows)
    return len(rows)
