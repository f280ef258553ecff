"""SQL fragments and transaction steps on the `messages` table that several repositories share."""

import secrets

from repositories.audience.predicate import sharing_at
from repositories.db.database import Row, Transaction
from repositories.db.scope import outdate_cache
from repositories.messages.tallies import adopt_counts, save_poll
from repositories.privacy.consent import add_addressees, any_refuses, anyone_withdrew_since, consented, refuses
from repositories.records import (
    PAST_RULES,
    SELF_ID,
    AuthorKind,
    Disposition,
    Member,
    Message,
    NewMessage,
)

MOST_FORMER_NAMES = 5
SELECT_EVEN_HIDDEN = f"""
    SELECT m.seq, m.conversation_id, m.platform_id, a.id, COALESCE(m.persona_name, a.name), a.kind, m.persona_id,
           m.text, m.sent_at, m.reply_to, m.revision, m.edited_at, m.disposition, m.rule, m.swipe, m.has_reactions
    FROM messages m
    JOIN members a ON a.group_id = m.group_id AND a.id = m.author_id AND {consented("m")}
"""
# A reply without words has failed, or is being written anew.
IN_CONTEXT = f"m.hidden_by IS NULL AND (m.text <> '' OR m.author_id <> '{SELF_ID}')"
SELECT_MESSAGES = f"{SELECT_EVEN_HIDDEN} AND {IN_CONTEXT}"
HEARD_LIVE = f"m.rule NOT IN {PAST_RULES}"
HERE = "group_id = :group AND conversation_id = :conversation"
# A reply that was sent in several parts is one message, and the id of any part finds it.
SEQ_BY_PLATFORM_ID = f"""
    SELECT seq FROM messages WHERE {HERE} AND platform_id = :id
    UNION SELECT message_seq FROM turns WHERE id = (SELECT turn_id FROM reply_parts WHERE {HERE} AND platform_id = :id)
"""
REWIND_PREFIX = "rewind-"  # begins a rewind's id, which tells it from whatever else is in `hidden_by`
# The rewind that would have hidden a message, had it not come late.
_MISSED_REWIND = f"""(
    SELECT id FROM rewinds WHERE {HERE} AND is_undone = 0 AND until > :sent_at AND since < :sent_at
    AND :is_received = 1 ORDER BY until LIMIT 1)"""
_INSERT_WHERE = f"""
    INSERT INTO messages (group_id, conversation_id, platform_id, author_id, text, sent_at, reply_to, edited_at,
                          disposition, rule, sharing, hidden_by, persona_id, persona_name, expires_at)
    SELECT :group, :conversation, :id, :author, :text, :sent_at, :reply_to, :edited_at, :disposition, :rule,
           {sharing_at(":conversation", ":sent_at")}, COALESCE(:hidden_by, {_MISSED_REWIND}),
           :persona_id, :persona_name, :expires_at
    WHERE NOT EXISTS (SELECT 1 FROM tombstones WHERE {HERE} AND platform_id = :id)"""
INSERT_MESSAGE = f"{_INSERT_WHERE} ON CONFLICT DO NOTHING RETURNING seq"
# Only where `register_author` would neither refuse the message nor change anything.
INSERT_IF_AUTHOR_IS_CURRENT = f"""{_INSERT_WHERE} AND EXISTS (
        SELECT 1 FROM members WHERE group_id = :group AND id = :author AND NOT {refuses("members", ":sent_at")}
        AND (name = :name OR COALESCE(:persona_id, '') <> ''))
    ON CONFLICT DO NOTHING RETURNING seq"""


def rewound(table: str) -> str:
    """SQL that holds for a message which a rewind hides."""
    return f"{table}.hidden_by LIKE '{REWIND_PREFIX}%'"


def to_message(row: Row) -> Message:
    seq, conversation_id, platform_id, author_id, name, kind, persona_id, *rest = row
    return Message(seq, conversation_id, platform_id, Member(author_id, name, AuthorKind(kind), persona_id), *rest)


async def append_message(tx: Transaction, message: NewMessage) -> Disposition:
    """Store a message. Return its own disposition, or else the reason why it was not stored."""
    is_part = f"SELECT 1 FROM reply_parts WHERE {HERE} AND platform_id = :id"
    if message.author.id == SELF_ID and await tx.fetch(
        is_part, conversation=message.conversation_id, id=message.platform_id
    ):
        return Disposition.DUPLICATE
    stored = await insert_message(tx, message)
    return stored if isinstance(stored, Disposition) else message.verdict.disposition


async def insert_message(tx: Transaction, message: NewMessage) -> int | Disposition:
    """Store a message and return its sequence number, or else the reason why it must not be stored."""
    if await _is_for_one_who_refuses(tx, message):
        return Disposition.OPTED_OUT
    # Most messages are new and from a known author, and for those one statement does it all.
    if (seq := await _insert(tx, message, INSERT_IF_AUTHOR_IS_CURRENT)) is None:
        if refusal := await register_author(tx, message.author, message.sent_at):
            return refusal
        if (seq := await _insert(tx, message, INSERT_MESSAGE)) is None:
            return Disposition.DUPLICATE
    if message.addressee_ids:
        await add_addressees(tx, seq, message.addressee_ids)
    if message.poll:
        await save_poll(tx, seq, message.poll)
    if message.counts:
        await adopt_counts(tx, seq, message.counts, at=0)
    if message.file_source and message.verdict.disposition is not Disposition.BLOCKED:
        sql = "INSERT INTO media (group_id, id, message_seq, source_id) VALUES (:group, :id, :seq, :source)"
        await tx.execute(sql, id=secrets.token_hex(8), seq=seq, source=message.file_source)
    return seq


async def _insert(tx: Transaction, message: NewMessage, sql: str) -> int | None:
    rows = await tx.fetch(
        sql,
        conversation=message.conversation_id,
        id=message.platform_id,
        author=message.author.id,
        name=message.author.name,
        text=message.text,
        sent_at=message.sent_at,
        reply_to=message.reply_to,
        edited_at=message.edited_at,
        expires_at=message.expires_at,
        hidden_by="block" if message.verdict.disposition is Disposition.BLOCKED else None,
        disposition=message.verdict.disposition,
        rule=message.verdict.rule,
        is_received=int(message.is_received),
        persona_id=message.author.persona_id,
        persona_name=message.author.name if message.author.persona_id else None,
    )
    return rows[0][0] if rows else None


async def register_author(tx: Transaction, author: Member, sent_at: int) -> Disposition | None:
    """Create the author's member row, or update their name. Return `OPTED_OUT` if the message may not be kept."""
    sql = f"SELECT name, named_at, {refuses('members', ':at')} FROM members WHERE group_id = :group AND id = :id"
    for name, named_at, is_refused in await tx.fetch(sql, id=author.id, at=sent_at):
        if is_refused:
            return Disposition.OPTED_OUT
        if name == author.name or author.persona_id:
            return None
        if author.kind is AuthorKind.PERSON and named_at <= sent_at:
            await keep_former_name(tx, author.id, name, sent_at)
            outdate_cache(tx)
    await tx.execute(
        """INSERT INTO members (group_id, id, name, named_at, kind) VALUES (:group, :id, :name, :at, :kind)
           ON CONFLICT (group_id, id) DO UPDATE SET name = :name, named_at = :at WHERE members.named_at <= :at""",
        id=author.id,
        name="" if author.persona_id else author.name,  # a persona's name is on its messages
        at=0 if author.persona_id else sent_at,
        kind=author.kind,
    )
    return None


async def keep_former_name(tx: Transaction, member_id: str, name: str, at: int) -> None:
    """Keep a name as one of a member's last few. A phone number that stood in for a name is not kept."""
    if not any(map(str.isalpha, name)):
        return
    theirs = "FROM former_names WHERE group_id = :group AND member_id = :member"
    for sql in (
        """INSERT INTO former_names (group_id, member_id, name, replaced_at) VALUES (:group, :member, :name, :at)
           ON CONFLICT (group_id, member_id, name) DO UPDATE SET replaced_at = :at""",
        f"DELETE {theirs} AND name NOT IN (SELECT name {theirs} ORDER BY replaced_at DESC LIMIT {MOST_FORMER_NAMES})",
    ):
        await tx.execute(sql, member=member_id, name=name, at=at)


async def _is_for_one_who_refuses(tx: Transaction, message: NewMessage) -> bool:
    """Whether an addressee refuses it. An old reply with no addressees may have answered anyone."""
    if message.addressee_ids:
        return await any_refuses(tx, message.addressee_ids, message.sent_at)
    return message.author.id == SELF_ID and await anyone_withdrew_since(tx, message.sent_at)
