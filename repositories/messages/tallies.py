"""Transaction steps that count a message's reactions and votes.

A poll's counts are also the last line of its message's text. So search, summaries and exports have the result,
whether or not the poll ever closes. The history window leaves that line out, because it changes with every vote.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import orjson

from repositories.db.database import Transaction, storable
from repositories.db.dialect import as_json
from repositories.records import Message, Poll, ReactionCount, ReactionKind

VOTES_LINE = re.compile(r"\n\[votes\] (.*)\Z")
UNNAMED = ""  # the member id of those whom the platform has only counted
OF_MESSAGE = "group_id = :group AND message_seq = :seq"
OF_CHOICE = f"{OF_MESSAGE} AND kind = :kind AND choice = :choice"
PUT_REACTION = """
    INSERT INTO reactions (group_id, message_seq, kind, member_id, choice, weight, event_id, reacted_at)
    VALUES (:group, :seq, :kind, :member, :choice, :weight, :event, :at)
    ON CONFLICT (message_seq, kind, member_id, choice)
    DO UPDATE SET weight = :weight, event_id = :event, reacted_at = :at"""


def without_votes(message: Message) -> Message:
    return replace(message, text=VOTES_LINE.sub("", message.text)) if message.has_reactions else message


async def count(tx: Transaction, seqs: Collection[int], kind: ReactionKind) -> dict[int, Counter[str]]:
    """Count each choice on these messages, without the members who have opted out."""
    counts = defaultdict[int, Counter[str]](Counter)
    for seq, choice, total in await tx.fetch(
        f"""SELECT message_seq, choice, SUM(weight) FROM reactions r
            WHERE message_seq IN {tx.dialect.among(":seqs")} AND kind = :kind AND weight > 0 AND NOT EXISTS (
                SELECT 1 FROM members w WHERE w.group_id = :group AND w.id = r.member_id AND w.opted_out = 1)
            GROUP BY message_seq, choice ORDER BY choice""",
        seqs=as_json(seqs),
        kind=kind,
    ):
        counts[seq][choice] = int(total)
    return counts


async def write_votes_line(tx: Transaction, seq: int) -> None:
    """Bring a poll's text up to date with its votes. That is no new revision, since its author changed nothing."""
    for text, options, is_withheld in await tx.fetch(
        """SELECT m.text, p.options, p.is_secret = 1 AND p.is_closed = 0
           FROM polls p JOIN messages m ON m.seq = p.message_seq WHERE p.group_id = :group AND p.message_seq = :seq""",
        seq=seq,
    ):
        votes, updated = (await count(tx, [seq], ReactionKind.VOTE))[seq], VOTES_LINE.sub("", text)
        if votes and not is_withheld:
            counted = (f"{label}: {votes[key]}" for key, label in orjson.loads(options).items())
            updated += storable(f"\n[votes] {' / '.join(counted)}")
        if updated != text:
            sql = "UPDATE messages SET text = :text WHERE group_id = :group AND seq = :seq"
            await tx.execute(sql, text=updated, seq=seq)


async def save_poll(tx: Transaction, seq: int, poll: Poll, turn_id: str | None = None) -> None:
    await tx.execute(
        """INSERT INTO polls (group_id, message_seq, options, most_choices, is_numbered, is_secret, turn_id)
           VALUES (:group, :seq, :options, :most, :is_numbered, :is_secret, :turn)
           ON CONFLICT (message_seq) DO UPDATE
           SET options = :options, most_choices = :most, turn_id = COALESCE(excluded.turn_id, polls.turn_id)""",
        seq=seq,
        options=orjson.dumps({key: " ".join(label.split()) for key, label in poll.options.items()}).decode(),
        most=poll.most_choices,
        is_numbered=int(poll.is_numbered),
        is_secret=int(poll.is_secret),
        turn=turn_id,
    )
    await write_votes_line(tx, seq)


async def adopt_counts(tx: Transaction, seq: int, counts: Sequence[ReactionCount], at: int) -> None:
    """Make a message's counts those that its platform reports. The platform may leave a poll's counts out."""
    totals, named = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for each in counts:
        totals[each.kind, each.choice] += each.total
    sql = f"SELECT kind, choice, member_id, weight FROM reactions WHERE {OF_MESSAGE} AND weight > 0"
    for kind, choice, member_id, weight in await tx.fetch(sql, seq=seq):
        named[kind, choice] += 0 if member_id == UNNAMED else weight
    for kind, choice in {*totals, *(key for key in named if key[0] == ReactionKind.EMOJI)}:
        this = {"seq": seq, "kind": kind, "choice": choice}
        if (unnamed := totals[kind, choice] - named[kind, choice]) < 0:  # nothing tells who has taken theirs back
            await tx.execute(f"DELETE FROM reactions WHERE {OF_CHOICE}", **this)
            unnamed = totals[kind, choice]
        await tx.execute(PUT_REACTION, member=UNNAMED, weight=unnamed, event=None, at=at, **this)
    await write_votes_line(tx, seq)


async def recount_votes_of(tx: Transaction, member_id: str) -> None:
    """Update the polls in which a member has voted, after a change of their consent."""
    sql = "SELECT DISTINCT message_seq FROM reactions WHERE group_id = :group AND member_id = :member AND kind = :kind"
    for (seq,) in await tx.fetch(sql, member=member_id, kind=ReactionKind.VOTE):
        await write_votes_line(tx, seq)


async def erase_reactions(tx: Transaction, member_id: str) -> int:
    """Delete a member's reactions and votes, and return how many of them were in force."""
    sql = "DELETE FROM reactions WHERE group_id = :group AND member_id = :member RETURNING message_seq, kind, weight"
    rows = await tx.fetch(sql, member=member_id)
    for seq in {seq for seq, kind, _ in rows if kind == ReactionKind.VOTE}:
        await write_votes_line(tx, seq)
    return sum(weight for *_, weight in rows)
