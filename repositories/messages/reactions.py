"""Stores the reactions to a group's messages, its polls, and the votes in them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import orjson

from repositories.db.database import Transaction, storable
from repositories.db.dialect import as_entries, as_json
from repositories.db.scope import GroupRepository
from repositories.messages.queries import HERE, SEQ_BY_PLATFORM_ID, rewound
from repositories.messages.tallies import (
    OF_CHOICE,
    OF_MESSAGE,
    PUT_REACTION,
    UNNAMED,
    VOTES_LINE,
    adopt_counts,
    count,
    save_poll,
    write_votes_line,
)
from repositories.privacy.consent import any_refuses
from repositories.records import SELF_ID, Poll, ReactionCount, ReactionKind

LONGEST_CHOICE = 64  # on Matrix, a reaction can be any text
THEIRS = f"{OF_MESSAGE} AND kind = :kind AND member_id = :member"
POLLS_HERE = f"FROM polls p JOIN messages m ON m.seq = p.message_seq WHERE p.group_id = :group AND m.{HERE}"


class ReactionAction(Enum):
    """What a member does with their choices."""

    ADD = auto()
    REMOVE = auto()
    REPLACE = auto()  # the choices are all that they now have on the message


@dataclass(frozen=True, slots=True)
class ReactionChange:
    """A change in one member's reactions to a message, or in their votes in its poll."""

    message_id: str
    member_id: str
    kind: ReactionKind
    action: ReactionAction
    choices: Sequence[str]  # emoji, or the keys of a poll's options
    at: int
    event_id: str | None = None  # where deleting this event takes the change back


class Tally(NamedTuple):
    """A message's counts: of each emoji, and of its poll's votes as a line of text."""

    emoji: Counter[str]
    votes: str


class NumberedPoll(NamedTuple):
    """A poll in plain text, with the numbers that are votes in it."""

    message_id: str
    numbers: Collection[str]
    reply_seq: int | None  # of the reply that came with it


class ReactionRepository(GroupRepository):
    """Keeps who has reacted and voted, so that each counts once and a member's consent covers theirs."""

    async def apply(self, conversation_id: str, change: ReactionChange) -> None:
        """Apply a change, unless its message is unknown, its member refuses, or its event has been deleted."""

        async def work(tx: Transaction) -> None:
            sql = f"SELECT 1 FROM tombstones WHERE {HERE} AND platform_id = :id"
            if change.event_id and await tx.fetch(sql, conversation=conversation_id, id=change.event_id):
                return
            seq = await _seq_of(tx, conversation_id, change.message_id)
            if not seq or await any_refuses(tx, [change.member_id], change.at):
                return
            if (choices := await _valid_choices(tx, seq, change)) is None:
                return
            await (_replace if change.action is ReactionAction.REPLACE else _toggle)(tx, seq, change, choices)
            if change.kind is ReactionKind.VOTE:
                await write_votes_line(tx, seq)

        await self._db.write(work)

    async def clear(self, conversation_id: str, message_id: str, emoji: str | None) -> None:
        """Remove everyone's reactions to a message: those with one emoji, or all."""
        await self._db.execute(
            f"""DELETE FROM reactions WHERE message_seq IN ({SEQ_BY_PLATFORM_ID})
                AND kind = :kind AND :emoji IN ('', choice)""",
            conversation=conversation_id,
            id=message_id,
            kind=ReactionKind.EMOJI,
            emoji=emoji or "",
        )

    async def take_back(self, conversation_id: str, event_ids: Collection[str]) -> None:
        """Remove the reactions and votes that these events made."""

        async def work(tx: Transaction) -> None:
            rows = await tx.fetch(sql, conversation=conversation_id, ids=as_entries(dict.fromkeys(event_ids, "")))
            for seq in {seq for (seq,) in rows}:
                await write_votes_line(tx, seq)

        sql = f"""UPDATE reactions SET weight = 0 WHERE group_id = :group
                  AND event_id IN (SELECT entry.key FROM {self._db.dialect.entries.format(":ids")})
                  AND EXISTS (SELECT 1 FROM messages WHERE seq = reactions.message_seq AND {HERE})
                  RETURNING message_seq"""
        await self._db.write(work)

    async def adopt_counts(
        self, conversation_id: str, reported: Mapping[str, tuple[Poll | None, Sequence[ReactionCount]]], at: int
    ) -> None:
        """Take over the open polls and the counts that a page of history has, by the id of their message."""
        rows = await self._db.fetch(
            f"""SELECT platform_id, has_reactions FROM messages
                WHERE {HERE} AND platform_id IN (SELECT entry.key FROM {self._db.dialect.entries.format(":ids")})""",
            conversation=conversation_id,
            ids=as_entries(dict.fromkeys(reported, "")),
        )

        async def work(tx: Transaction) -> None:
            for message_id in affected:
                if seq := await _seq_of(tx, conversation_id, message_id):
                    poll, counts = reported[message_id]
                    if poll:
                        await save_poll(tx, seq, poll)
                    await adopt_counts(tx, seq, counts, at)

        if affected := [key for key, has_reactions in rows if has_reactions or any(reported[key])]:
            await self._db.write(work)

    async def tallies(self, seqs: Collection[int]) -> dict[int, Tally]:
        async def work(tx: Transaction) -> dict[int, Tally]:
            emoji = await count(tx, seqs, ReactionKind.EMOJI)
            polls = await tx.fetch(
                f"""SELECT m.seq, m.text FROM polls p JOIN messages m ON m.seq = p.message_seq
                    WHERE p.group_id = :group AND p.message_seq IN {tx.dialect.among(":seqs")}""",
                seqs=as_json(seqs),
            )
            votes = {seq: line[1] for seq, text in polls if (line := VOTES_LINE.search(text))}
            return {seq: Tally(emoji[seq], votes.get(seq, "")) for seq in {*emoji, *votes}}

        return await self._db.read(work)

    async def save_poll(self, conversation_id: str, message_id: str, poll: Poll, turn_id: str | None = None) -> None:
        async def work(tx: Transaction) -> None:
            if seq := await _seq_of(tx, conversation_id, message_id):
                await save_poll(tx, seq, poll, turn_id)

        await self._db.write(work)

    async def close_poll(self, conversation_id: str, message_id: str) -> None:
        """Take no more votes, and disclose the counts of a secret poll."""

        async def work(tx: Transaction) -> None:
            if seq := await _seq_of(tx, conversation_id, message_id):
                await tx.execute(f"UPDATE polls SET is_closed = 1 WHERE {OF_MESSAGE}", seq=seq)
                await write_votes_line(tx, seq)

        await self._db.write(work)

    async def forget_poll(self, conversation_id: str, message_id: str) -> None:
        """Drop a poll and its votes, once the platform's final counts are in the message's own text."""

        async def work(tx: Transaction) -> None:
            if seq := await _seq_of(tx, conversation_id, message_id):
                await tx.execute(f"DELETE FROM polls WHERE {OF_MESSAGE}", seq=seq)
                sql = f"DELETE FROM reactions WHERE {OF_MESSAGE} AND kind = :kind"
                await tx.execute(sql, seq=seq, kind=ReactionKind.VOTE)

        await self._db.write(work)

    async def numbered_polls(self, conversation_id: str, seqs: Collection[int]) -> dict[int, NumberedPoll]:
        """Return the numbered polls among these messages, by seq."""
        rows = await self._db.fetch(
            f"""SELECT m.seq, m.platform_id, p.options, (SELECT message_seq FROM turns WHERE id = p.turn_id)
                {POLLS_HERE} AND p.is_numbered = 1 AND p.message_seq IN {self._db.dialect.among(":seqs")}""",
            conversation=conversation_id,
            seqs=as_json(seqs),
        )
        return {seq: NumberedPoll(key, orjson.loads(options), reply) for seq, key, options, reply in rows}

    async def keep_poll(self, conversation_id: str, text: str, after_seq: int) -> bool:
        """Keep the poll with this text that another version of a reply has posted. Return whether there is one.

        It then belongs to no one version, so no swipe undoes it.
        """

        async def work(tx: Transaction) -> bool:
            sql = f"""SELECT m.seq, m.text {POLLS_HERE} AND p.message_seq > :after AND m.author_id = '{SELF_ID}'
                      AND ({rewound("m")}) IS NOT TRUE"""
            for seq, posted in await tx.fetch(sql, conversation=conversation_id, after=after_seq):
                if VOTES_LINE.sub("", posted) == text:
                    await tx.execute(f"UPDATE polls SET turn_id = NULL WHERE {OF_MESSAGE}", seq=seq)
                    sql = "UPDATE messages SET hidden_by = NULL WHERE group_id = :group AND seq = :seq"
                    await tx.execute(sql, seq=seq)
                    return True
            return False

        return await self._db.write(work)

    async def swiped_polls(self, conversation_id: str, reply: int) -> list[str]:
        """Return the message ids of the polls that are hidden with other versions of this reply."""
        rows = await self._db.fetch(
            f"""SELECT m.platform_id {POLLS_HERE} AND m.hidden_by IS NOT NULL
                AND p.turn_id IN (SELECT turn_id FROM swipes WHERE message_seq = :reply)""",
            conversation=conversation_id,
            reply=reply,
        )
        return [message_id for (message_id,) in rows]


async def _seq_of(tx: Transaction, conversation_id: str, message_id: str) -> int | None:
    rows = await tx.fetch(SEQ_BY_PLATFORM_ID, conversation=conversation_id, id=message_id)
    return rows[0][0] if rows else None


async def _valid_choices(tx: Transaction, seq: int, change: ReactionChange) -> list[str] | None:
    """Return the choices as they are stored, or None for a vote where no poll is open."""
    if change.kind is ReactionKind.EMOJI:
        return [storable(each[:LONGEST_CHOICE]) for each in change.choices if each.strip()]
    sql = f"SELECT options, most_choices FROM polls WHERE {OF_MESSAGE} AND is_closed = 0"
    for options, most_choices in await tx.fetch(sql, seq=seq):
        keys = orjson.loads(options)
        return [each for each in dict.fromkeys(change.choices) if each in keys][:most_choices]
    return None


async def _replace(tx: Transaction, seq: int, change: ReactionChange, choices: Sequence[str]) -> None:
    theirs = {"seq": seq, "kind": change.kind, "member": change.member_id}
    if await tx.fetch(f"SELECT 1 FROM reactions WHERE {THEIRS} AND reacted_at > :at", at=change.at, **theirs):
        return
    await tx.execute(f"DELETE FROM reactions WHERE {THEIRS}", **theirs)
    row = {**theirs, "weight": int(bool(choices)), "event": change.event_id, "at": change.at}
    await tx.execute_many(PUT_REACTION, [{**row, "choice": each} for each in choices or [""]])


async def _toggle(tx: Transaction, seq: int, change: ReactionChange, choices: Sequence[str]) -> None:
    weight = int(change.action is ReactionAction.ADD)
    for choice in choices:
        this = {"seq": seq, "kind": change.kind, "choice": choice}
        sql = f"SELECT member_id, weight, reacted_at FROM reactions WHERE {OF_CHOICE} AND member_id IN ('', :member)"
        rows = {member_id: rest for member_id, *rest in await tx.fetch(sql, member=change.member_id, **this)}
        unnamed, counted_at = rows.get(UNNAMED, (0, 0))
        before, changed_at = rows.get(change.member_id, (0, -1))
        if change.at < counted_at:  # the platform's count has this change in it already
            unnamed -= weight - before
        elif not weight and not before and changed_at < counted_at:  # they were among the unnamed
            unnamed -= 1
        await tx.execute(
            PUT_REACTION, member=change.member_id, weight=weight, event=change.event_id, at=change.at, **this
        )
        sql = f"UPDATE reactions SET weight = :weight WHERE {OF_CHOICE} AND member_id = ''"
        await tx.execute(sql, weight=max(unnamed, 0), **this)
