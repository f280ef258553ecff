"""Stores the descriptions, transcripts and extracted text of messages' attachments.

Each adds one line to its message's text, so recall, audience, deletion and erasure need know nothing of it.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum

from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.queries import SELECT_MESSAGES, to_message
from repositories.records import AdmissionVerdict, Disposition, Message, Role

MARK = "[attachment]"
FILE_LINE = re.compile(rf"^{re.escape(MARK)} ?(.*)$", re.MULTILINE)
OF_MESSAGE = "group_id = :group AND message_seq = :seq"


class AttachmentKind(StrEnum):
    """What an attached file holds, which decides how it is turned into text."""

    PICTURE = "picture"
    SPEECH = "speech"
    DOCUMENT = "document"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class AttachmentText:
    """The text that was made of one attachment, or the problem that prevented it."""

    position: int  # among the files of its message
    kind: AttachmentKind = AttachmentKind.UNKNOWN
    text: str = ""
    line: str = ""
    problem: str = ""
    tries: int = 0  # that have failed


def file_names(text: str) -> list[str]:
    return FILE_LINE.findall(text) if MARK in text else []


class AttachmentRepository(GroupRepository):
    """Loads and saves the texts of a message's attachments, and keeps the message's own text in step."""

    async def load(self, seq: int) -> tuple[Message, dict[int, AttachmentText]] | None:
        """Return the current message and its attachments' texts by position. None if it may not be shown."""

        async def work(tx: Transaction) -> tuple[Message, dict[int, AttachmentText]] | None:
            if not (message := await _message(tx, seq)):
                return None
            rows = await tx.fetch(
                f"""SELECT position, kind, text, line, problem, tries FROM attachment_readings
                    WHERE {OF_MESSAGE} AND listing = :listing""",
                seq=seq,
                listing=_listing(message.text),
            )
            return message, {
                position: AttachmentText(position, AttachmentKind(kind), *rest) for position, kind, *rest in rows
            }

        return await self._db.read(work)

    async def keep(self, read: Message, readings: Sequence[AttachmentText]) -> Message | None:
        """Save the texts and return the updated message. None if it is gone, or has other files by now."""
        listing = _listing(read.text)

        async def work(tx: Transaction) -> Message | None:
            if not (message := await _message(tx, read.seq)) or _listing(message.text) != listing:
                return None
            old_lines = await _lines(tx, read.seq)
            await tx.execute_many(
                """INSERT INTO attachment_readings
                       (group_id, message_seq, position, listing, kind, text, line, problem, tries)
                   VALUES (:group, :seq, :position, :listing, :kind, :text, :line, :problem, :tries)
                   ON CONFLICT (message_seq, position) DO UPDATE SET listing = :listing, kind = :kind, text = :text,
                       line = :line, problem = :problem, tries = :tries""",
                [asdict(each) | {"seq": read.seq, "listing": listing} for each in readings],
            )
            await _rewrite(tx, read.seq, message.text, old_lines)
            return await _message(tx, read.seq)

        return await self._db.write(work)

    async def readmit(self, seq: int, verdict: AdmissionVerdict, role: Role) -> bool:
        """Give a new verdict to a message that seemed unaddressed. Return whether it now waits for a turn."""

        async def work(tx: Transaction) -> bool:
            was_unaddressed = await tx.execute(
                """UPDATE messages SET disposition = :disposition, rule = :rule
                   WHERE group_id = :group AND seq = :seq AND disposition = :before""",
                seq=seq,
                before=Disposition.NOT_ADDRESSED,
                **verdict._asdict(),
            )
            if not was_unaddressed or verdict.disposition is not Disposition.RUN:
                return False
            sql = """INSERT INTO triggers (conversation_id, platform_id, group_id, message_seq, role, lineup)
                     SELECT conversation_id, platform_id, group_id, seq, :role, :lineup FROM messages
                     WHERE group_id = :group AND seq = :seq ON CONFLICT DO NOTHING"""
            return await tx.execute(sql, seq=seq, role=role, lineup=" ".join(verdict.lineup)) > 0

        return await self._db.write(work)


async def follow_edit(tx: Transaction, seq: int, text: str) -> None:
    """Add the attachments' lines to an edited message again, unless the edit has removed a file."""
    if lines := await _lines(tx, seq):
        await _rewrite(tx, seq, text, lines)


def _listing(text: str) -> str:
    return "\n".join(file_names(text))


async def _message(tx: Transaction, seq: int) -> Message | None:
    rows = await tx.fetch(f"{SELECT_MESSAGES} WHERE m.group_id = :group AND m.seq = :seq", seq=seq)
    return to_message(rows[0]) if rows else None


async def _lines(tx: Transaction, seq: int) -> list[str]:
    rows = await tx.fetch(f"SELECT line FROM attachment_readings WHERE {OF_MESSAGE} ORDER BY position", seq=seq)
    return [line for (line,) in rows]


async def _rewrite(tx: Transaction, seq: int, text: str, old_lines: Collection[str]) -> None:
    """Replace the attachments' lines in a message. This is no new revision, since the author changed nothing."""
    sql = f"DELETE FROM attachment_readings WHERE {OF_MESSAGE} AND listing <> :listing"
    await tx.execute(sql, seq=seq, listing=_listing(text))
    written = [line for line in text.split("\n") if not line or line not in old_lines]
    await tx.execute(
        "UPDATE messages SET text = :text WHERE group_id = :group AND seq = :seq AND text <> :text",
        seq=seq,
        text="\n".join([*written, *filter(None, await _lines(tx, seq))]),
    )
