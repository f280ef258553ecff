"""Finds the messages that someone may have forgotten, and deletes one with the bot's answers to it.

A member's own messages are found even while an opt-out, a block or a rewind hides them.
"""

from collections.abc import AsyncIterator
from typing import NamedTuple

from repositories.audience.predicate import NO_HORIZON, Audience, visible
from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.queries import HERE, SEQ_BY_PLATFORM_ID
from repositories.messages.timeline import delete_for_good
from repositories.privacy.consent import consented, unerased
from repositories.records import SELF_ID, SIDE_POST
from repositories.search.listing_sql import BY_AUTHOR

READ_AT_ONCE = 500
IS_THEIRS = (
    "(m.author_id = :member OR EXISTS (SELECT 1 FROM addressees WHERE message_seq = m.seq AND member_id = :member))"
)
# Each persona's turn, and those that have redone one.
ANSWERING_TURNS = f"""SELECT id FROM turns WHERE {HERE} AND COALESCE(first_id, id) IN (
    SELECT id FROM turns WHERE {HERE} AND COALESCE(lead_id, id) IN (
        SELECT turn_id FROM triggers WHERE message_seq IN ({SEQ_BY_PLATFORM_ID})))"""
# What a turn posts beside its reply has the time of the turn's horizon. An imported answer has no turn.
ANSWERS = f"""
    SELECT message_seq FROM turns WHERE id IN ({ANSWERING_TURNS}) AND message_seq IS NOT NULL
    UNION SELECT seq FROM messages WHERE {HERE} AND rule = '{SIDE_POST}'
        AND sent_at IN (SELECT horizon_at FROM turns WHERE id IN ({ANSWERING_TURNS}))
    UNION SELECT seq FROM messages WHERE {HERE} AND author_id = '{SELF_ID}' AND reply_to = :id"""


class MessageKey(NamedTuple):
    """Names a message: its conversation, and its id on the platform."""

    conversation_id: str
    platform_id: str


class OwnMessage(NamedTuple):
    """A message as it is listed for its author."""

    key: MessageKey
    text: str
    sent_at: int


class ForgettingRepository(GroupRepository):
    """Tells whose a message is, lists a member's own, and deletes one for good."""

    async def is_theirs(self, key: MessageKey, member_id: str) -> bool:
        """Whether the member wrote this message, or the bot wrote it for them."""
        return await self._holds(key, IS_THEIRS, member=member_id)

    async def is_shown(self, key: MessageKey, audience: Audience) -> bool:
        return await self._holds(key, f"{consented('m')} AND {visible('m')}", **audience.params)

    async def with_id(self, platform_id: str) -> list[MessageKey]:
        """Find the messages, and the parts of replies, that have this id in any conversation."""
        anywhere = """group_id = :group AND platform_id = :id
                      AND conversation_id IN (SELECT id FROM conversations WHERE group_id = :group)"""
        sql = " UNION ".join(
            f"SELECT conversation_id FROM {each} WHERE {anywhere}" for each in ("messages", "reply_parts")
        )
        return [MessageKey(each, platform_id) for (each,) in await self._db.fetch(sql, id=platform_id)]

    async def written_by(self, member_id: str, audience: Audience) -> AsyncIterator[OwnMessage]:
        """Yield those of a member's messages that the audience may see, newest first."""
        before = {"sent_at": NO_HORIZON, "seq": 0}
        while rows := await self._db.fetch(
            f"""SELECT m.seq, m.conversation_id, m.platform_id, m.text, m.sent_at FROM messages m
                WHERE m.group_id = :group AND {BY_AUTHOR} AND m.author_id = :member AND m.sent_at <= :sent_at
                AND (+m.sent_at < :sent_at OR +m.seq < :seq) AND m.text <> '' AND {unerased("m")} AND {visible("m")}
                ORDER BY m.sent_at DESC, m.seq DESC LIMIT {READ_AT_ONCE}""",
            member=member_id,
            **before,
            **audience.params,
        ):
            for seq, conversation_id, platform_id, text, sent_at in rows:
                before = {"sent_at": sent_at, "seq": seq}
                yield OwnMessage(MessageKey(conversation_id, platform_id), text, sent_at)

    async def forget(self, key: MessageKey) -> list[str]:
        """Delete a message and its answers for good, even if it has yet to arrive. Return the ids of all that went."""
        params = {"conversation": key.conversation_id, "id": key.platform_id}
        seqs = f"{SEQ_BY_PLATFORM_ID} UNION {ANSWERS}"

        async def work(tx: Transaction) -> list[str]:
            await _withdraw_unfinished_answers(tx, params)
            rows = await tx.fetch(
                f"""SELECT platform_id FROM messages WHERE seq IN ({seqs})
                    UNION SELECT p.platform_id FROM turns t JOIN reply_parts p ON p.turn_id = t.id
                    WHERE t.message_seq IN ({seqs})""",
                **params,
            )
            ids = sorted({key.platform_id, *(each for (each,) in rows)})
            await delete_for_good(tx, [(key.conversation_id, each) for each in ids])
            return ids

        return await self._db.write_cached(work)

    async def _holds(self, key: MessageKey, condition: str, **params: object) -> bool:
        sql = f"SELECT 1 FROM messages m WHERE m.seq IN ({SEQ_BY_PLATFORM_ID}) AND {condition}"
        return bool(await self._db.fetch(sql, conversation=key.conversation_id, id=key.platform_id, **params))


async def _withdraw_unfinished_answers(tx: Transaction, params: dict[str, str]) -> None:
    """Keep an answer that is being written just now from being stored."""
    unfinished = f"{ANSWERING_TURNS} AND finished_at IS NULL"
    await tx.execute(f"DELETE FROM tool_effects WHERE turn_id IN ({unfinished})", **params)
    await tx.execute(f"UPDATE turns SET is_withdrawn = 1, text = '' WHERE id IN ({unfinished})", **params)
