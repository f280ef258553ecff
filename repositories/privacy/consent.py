"""The consent rule: a message shows only while its author and all its addressees consent.

An addressee is a member for whom Kith wrote the message: one whom a reply answers, or a party to a reminder.

| `members` column | Earlier messages      | Messages that arrive       |
| ---------------- | --------------------- | -------------------------- |
| `opted_out`      | Hidden                | Refused                    |
| `erased_at`      | Hidden, then deleted  | Refused if from up to then |
| `opted_in_at`    | Shown                 | Refused if from before     |
"""

from collections.abc import Iterable

from repositories.db.database import Transaction
from repositories.records import SELF_ID, SYSTEM_ID

HAS_PRIVACY_CHOICES = "(opted_out = 1 OR erased_at > 0 OR opted_in_at > 0)"  # of a row of `members`
SPOKEN_THERE = f"""FROM messages q WHERE q.group_id = :group AND q.conversation_id = m.conversation_id
    AND q.author_id NOT IN ('{SELF_ID}', '{SYSTEM_ID}')"""


def consented(message: str) -> str:
    """SQL that holds if this row of `messages` may be shown."""
    return _for_nobody(message, f"w.opted_out = 1 OR {_erased('w', f'{message}.sent_at')}")


def unerased(message: str) -> str:
    """SQL that holds unless this row of `messages` only waits to be deleted."""
    return _for_nobody(message, _erased("w", f"{message}.sent_at"))


def refuses(member: str, sent_at: str) -> str:
    """SQL that holds if this row of `members` keeps a message of that time from being stored."""
    return f"({member}.opted_out = 1 OR {_erased(member, sent_at)} OR {sent_at} < {member}.opted_in_at)"


async def any_refuses(tx: Transaction, member_ids: Iterable[str], sent_at: int) -> bool:
    sql = f"SELECT 1 FROM members w WHERE group_id = :group AND id = :id AND {refuses('w', ':at')}"
    return any([await tx.fetch(sql, id=member_id, at=sent_at) for member_id in member_ids])


async def anyone_withdrew_since(tx: Transaction, sent_at: int) -> bool:
    sql = f"""SELECT 1 FROM members w WHERE group_id = :group
              AND ({_erased("w", ":at")} OR opted_out = 1 AND opted_at >= :at) LIMIT 1"""
    return bool(await tx.fetch(sql, at=sent_at))


async def add_addressees(tx: Transaction, message_seq: int, member_ids: Iterable[str]) -> None:
    await tx.execute_many(
        "INSERT INTO addressees (group_id, message_seq, member_id) VALUES (:group, :seq, :id) ON CONFLICT DO NOTHING",
        [{"seq": message_seq, "id": member_id} for member_id in member_ids],
    )


async def presume_addressees(tx: Transaction) -> None:
    """Give an addressee to each bot message without one: the author it replies to, or else the previous speaker.

    This waits until a member withdraws, because a history is read newest first, and a reply before its question.
    """
    await tx.execute(
        f"""INSERT INTO addressees (group_id, message_seq, member_id)
            SELECT :group, seq, member_id FROM (
                SELECT m.seq, COALESCE(
                    (SELECT q.author_id {SPOKEN_THERE} AND q.platform_id = m.reply_to),
                    (SELECT q.author_id {SPOKEN_THERE} AND (q.sent_at, q.seq) < (m.sent_at, m.seq)
                     ORDER BY q.sent_at DESC, q.seq DESC LIMIT 1)) AS member_id
                FROM messages m WHERE m.group_id = :group AND m.author_id = '{SELF_ID}'
                AND NOT EXISTS (SELECT 1 FROM addressees WHERE message_seq = m.seq)
            ) presumed WHERE member_id IS NOT NULL"""
    )


async def add_as_source(tx: Transaction, member_id: str) -> None:
    """Make the member a source of what was derived from messages to them, so that it is hidden and erased too."""
    await tx.execute(
        """INSERT INTO provenance_sources (group_id, provenance_seq, author_id, revision)
           SELECT DISTINCT s.group_id, s.provenance_seq, t.member_id, 0
           FROM addressees t JOIN provenance_sources s ON s.message_seq = t.message_seq
           WHERE t.group_id = :group AND t.member_id = :member AND NOT EXISTS (
               SELECT 1 FROM provenance_sources WHERE provenance_seq = s.provenance_seq AND author_id = :member)""",
        member=member_id,
    )


def _erased(member: str, sent_at: str) -> str:
    return f"({member}.erased_at > 0 AND {member}.erased_at >= {sent_at})"


def _for_nobody(message: str, condition: str) -> str:
    """SQL that holds if `condition`, about the member `w`, is true of neither the author nor any addressee."""
    return f"""(NOT EXISTS (
            SELECT 1 FROM members w WHERE w.group_id = :group AND w.id = {message}.author_id AND ({condition}))
        AND NOT EXISTS (
            SELECT 1 FROM addressees t CROSS JOIN members w
            WHERE t.message_seq = {message}.seq AND w.group_id = :group AND w.id = t.member_id AND ({condition})))"""
