"""Stores the recaps of single messages, one for each swipe. The database voids one when its message is edited."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from locales import Refusal
from repositories.db.database import Row, Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.queries import HERE, IN_CONTEXT, SELECT_MESSAGES, register_author, to_message
from repositories.privacy.consent import consented
from repositories.provenance import OPTED_OUT
from repositories.records import AuthorKind, Member, Message, TimelinePosition

RECAPPED_KINDS = (AuthorKind.PERSON, AuthorKind.SELF)
THIS_RECAP = "group_id = :group AND message_seq = :seq AND swipe = :swipe"
ACTIVE = "JOIN message_recaps r ON r.message_seq = m.seq AND r.swipe = m.swipe"
COLUMNS = """r.text, r.prefill, r.reasoning, r.error, r.is_included, r.is_excluded, r.is_edited, r.is_outdated,
             r.is_due"""
EDITOR_CONSENTS = f"COALESCE(r.editor_id, '') NOT IN ({OPTED_OUT})"


@dataclass(frozen=True, slots=True)
class MessageRecap:
    """The summary of one swipe of a message, with flags for its state and its use in the prompt."""

    text: str = ""
    prefill: str = ""
    reasoning: str = ""
    error: str = ""  # never shown: one that was imported may be anything
    is_included: bool = False
    is_excluded: bool = False
    is_edited: bool = False
    is_outdated: bool = False
    is_due: bool = False


class MessageRecapRepository(GroupRepository):
    """Reads message recaps, and lets people edit, clear and exclude them."""

    async def get(self, message: Message) -> MessageRecap:
        """Return a message's recap, or a blank one if it has none."""
        return await self._db.read(lambda tx: _get(tx, message))

    async def latest(
        self, conversation_id: str, limit: int, before: TimelinePosition | None = None
    ) -> list[tuple[Message, MessageRecap]]:
        """Return the recaps that have a text, newest first. With `before`, only those that a prompt may hold."""
        usable = "AND r.is_excluded = 0 AND r.is_outdated = 0 AND (m.sent_at, m.seq) < (:sent_at, :seq)"
        rows = await self._db.fetch(
            f"""{SELECT_MESSAGES.replace("SELECT", f"SELECT {COLUMNS},", 1)} {ACTIVE}
                WHERE r.group_id = :group AND r.conversation_id = :conversation AND r.text <> '' AND {EDITOR_CONSENTS}
                {usable if before else ""} ORDER BY r.message_seq DESC LIMIT :limit""",
            conversation=conversation_id,
            limit=limit,
            **(before._asdict() if before else {}),
        )
        width = COLUMNS.count(",") + 1
        found = [(to_message(row[width:]), _to_recap(row[:width])) for row in rows]
        if before and found:  # only now, or a search for recaps above the floor would read all that lie below it
            sql = f"SELECT sent_at, seq FROM recap_floors WHERE {HERE}"
            for floor in await self._db.fetch(sql, conversation=conversation_id):
                found = [each for each in found if each[0].position > TimelinePosition(*floor)]
        return sorted(found, key=lambda each: each[0].position, reverse=True)

    async def note_included(self, conversation_id: str, messages: Collection[Message]) -> None:
        """Record that the recaps of these messages, and no others, are in the conversation's prompt."""

        async def work(tx: Transaction) -> None:
            await tx.execute(
                f"UPDATE message_recaps SET is_included = 0 WHERE {HERE} AND is_included = 1",
                conversation=conversation_id,
            )
            await tx.execute_many(
                f"UPDATE message_recaps SET is_included = 1 WHERE {THIS_RECAP}", [_key(each) for each in messages]
            )

        await self._db.write(work)

    async def edit(self, message: Message, text: str, editor: Member, at: int) -> bool:
        """Store a person's text, and return whether anything changed. The same text confirms an outdated recap."""

        async def work(tx: Transaction) -> bool:
            old = await _get(tx, message)
            if text in (old.text, f"{old.prefill}{old.text}") and not old.is_outdated:
                return False
            if await register_author(tx, editor, at):
                raise Refusal("memory.opted_out")
            await _require_row(tx, message)
            await tx.execute(
                f"""UPDATE message_recaps SET text = :text, prefill = '', reasoning = '', error = '',
                    is_edited = 1, is_outdated = 0, is_due = 0, editor_id = :editor,
                    is_excluded = is_excluded * :stays, is_included = is_included * :stays WHERE {THIS_RECAP}""",
                text=text,
                editor=editor.id if text else None,
                stays=int(bool(old.text and text)),
                **_key(message),
            )
            return True

        return await self._db.write(work)

    async def clear(self, message: Message) -> None:
        """Delete a message's recap, as if it had never had one."""
        await self._db.execute(f"DELETE FROM message_recaps WHERE {THIS_RECAP}", **_key(message))

    async def toggle_excluded(self, messages: Sequence[Message]) -> bool:
        """Exclude them all, unless they all are. Return whether they now are."""

        async def work(tx: Transaction) -> bool:
            excludes = not all([(await _get(tx, message)).is_excluded for message in messages])
            for message in messages:
                await _require_row(tx, message)
            await tx.execute_many(
                f"UPDATE message_recaps SET is_excluded = :excludes, is_included = 0 WHERE {THIS_RECAP}",
                [_key(message) | {"excludes": int(excludes)} for message in messages],
            )
            return excludes

        return await self._db.write(work)

    async def between(self, first: Message, last: Message, limit: int) -> list[Message]:
        """The messages of a conversation that can have a recap, both ends included."""
        start, end = sorted((first.position, last.position))
        rows = await self._db.fetch(
            f"""{SELECT_MESSAGES} WHERE m.{HERE} AND a.kind IN ('{"', '".join(RECAPPED_KINDS)}')
                AND (m.sent_at, m.seq) >= (:sent_at, :seq) AND (m.sent_at, m.seq) <= (:end_at, :end_seq)
                ORDER BY m.sent_at, m.seq LIMIT :limit""",
            conversation=first.conversation_id,
            end_at=end.sent_at,
            end_seq=end.seq,
            limit=limit,
            **start._asdict(),
        )
        return [to_message(row) for row in rows]


async def ensure_row(tx: Transaction, message: Message) -> bool:
    """Give the message a blank recap if it has none. False if the message is no longer as it was read."""
    if not await tx.fetch(
        f"""SELECT 1 FROM messages m WHERE group_id = :group AND seq = :seq AND swipe = :swipe
            AND revision = :revision AND {IN_CONTEXT} AND {consented("m")}""",
        revision=message.revision,
        **_key(message),
    ):
        return False
    await tx.execute(
        """INSERT INTO message_recaps (group_id, conversation_id, message_seq, swipe)
           VALUES (:group, :conversation, :seq, :swipe) ON CONFLICT DO NOTHING""",
        conversation=message.conversation_id,
        **_key(message),
    )
    return True


async def _require_row(tx: Transaction, message: Message) -> None:
    if not await ensure_row(tx, message):
        raise Refusal("recaps.message_changed")


async def _get(tx: Transaction, message: Message) -> MessageRecap:
    rows = await tx.fetch(
        f"SELECT {COLUMNS} FROM message_recaps r WHERE {THIS_RECAP} AND {EDITOR_CONSENTS}", **_key(message)
    )
    return _to_recap(rows[0]) if rows else MessageRecap()


def _key(message: Message) -> dict[str, object]:
    return {"seq": message.seq, "swipe": message.swipe}


def _to_recap(row: Row) -> MessageRecap:
    text, prefill, reasoning, error, *flags = row
    return MessageRecap(text, prefill, reasoning, error, *map(bool, flags))
