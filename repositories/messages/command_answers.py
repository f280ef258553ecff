"""Stores the answers to commands that were given in the playground.

An answer may quote anything that the group remembers. So it is kept for a day, and any opt-out or erasure deletes all.
"""

from dataclasses import dataclass
from typing import NamedTuple

import orjson

from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.queries import HERE

LIFETIME = 24 * 60 * 60 * 1000
MOST_SHOWN = 100
IS_SHOWN = f"{HERE} AND (viewer_id = :viewer OR is_private = 0) AND asked_at > :expired"


class AnswerButton(NamedTuple):
    """A button under an answer: the command that it gives, and in whose name."""

    label: str
    speaker: str
    line: str


@dataclass(frozen=True, slots=True)
class CommandAnswer:
    """One use of a command, and its answer once it has one."""

    conversation_id: str
    id: str
    viewer_id: str
    command: str
    asked_at: int
    text: str | None = None  # None while it runs; empty if its effect is its answer
    is_error: bool = False
    is_private: bool = True
    buttons: tuple[AnswerButton, ...] = ()
    file_name: str | None = None


class CommandAnswerRepository(GroupRepository):
    """Records each command before it runs and its answer afterwards, and reads those that a viewer may see."""

    async def begin(self, use: CommandAnswer) -> bool:
        """Record that a command is about to run. Return False if this use of it has been recorded before."""
        return bool(await self._db.write(lambda tx: _insert(tx, use)))

    async def finish(self, answer: CommandAnswer, file: bytes | None) -> None:
        """Store the answer. Of a viewer's files in one chat only the last is kept, since each may be a whole export."""

        async def work(tx: Transaction) -> None:
            await _insert(tx, answer)  # the command itself may have deleted its row, as an erasure does
            if file is not None:
                await tx.execute(
                    f"UPDATE command_answers SET file_name = NULL, file = NULL WHERE {HERE} AND viewer_id = :viewer",
                    conversation=answer.conversation_id,
                    viewer=answer.viewer_id,
                )
            await tx.execute(
                f"""UPDATE command_answers SET text = :text, is_error = :is_error, is_private = :is_private,
                    buttons = :buttons, file_name = :file_name, file = :file WHERE {HERE} AND id = :id""",
                conversation=answer.conversation_id,
                id=answer.id,
                text=answer.text,
                is_error=int(answer.is_error),
                is_private=int(answer.is_private),
                buttons=orjson.dumps([tuple(each) for each in answer.buttons]).decode(),
                file_name=answer.file_name,
                file=file,
            )

        await self._db.write(work)

    async def shown_to(self, conversation_id: str, viewer_id: str, since: int, now: int) -> list[CommandAnswer]:
        rows = await self._db.fetch(
            f"""SELECT id, viewer_id, command, asked_at, text, is_error, is_private, buttons, file_name
                FROM command_answers WHERE {IS_SHOWN} AND asked_at >= :since AND (text IS NULL OR text <> '')
                ORDER BY asked_at DESC LIMIT {MOST_SHOWN}""",
            conversation=conversation_id,
            viewer=viewer_id,
            since=since,
            expired=now - LIFETIME,
        )
        return [
            CommandAnswer(
                conversation_id, key, viewer, command, at, text, bool(is_error), bool(is_private), _load(buttons), name
            )
            for key, viewer, command, at, text, is_error, is_private, buttons, name in rows
        ]

    async def file(self, conversation_id: str, answer_id: str, viewer_id: str, now: int) -> tuple[str, bytes] | None:
        """Return the name and the content of an answer's file."""
        rows = await self._db.fetch(
            f"SELECT file_name, file FROM command_answers WHERE {IS_SHOWN} AND id = :id AND file IS NOT NULL",
            conversation=conversation_id,
            id=answer_id,
            viewer=viewer_id,
            expired=now - LIFETIME,
        )
        return (rows[0][0], rows[0][1]) if rows else None

    async def expire(self, now: int) -> None:
        sql = "DELETE FROM command_answers WHERE group_id = :group AND asked_at <= :expired"
        await self._db.execute(sql, expired=now - LIFETIME)


async def delete_all_answers(tx: Transaction) -> None:
    await tx.execute("DELETE FROM command_answers WHERE group_id = :group")


async def _insert(tx: Transaction, use: CommandAnswer) -> int:
    return await tx.execute(
        """INSERT INTO command_answers (group_id, conversation_id, id, viewer_id, command, asked_at)
           VALUES (:group, :conversation, :id, :viewer, :command, :at) ON CONFLICT DO NOTHING""",
        conversation=use.conversation_id,
        id=use.id,
        viewer=use.viewer_id,
        command=use.command,
        at=use.asked_at,
    )


def _load(buttons: str) -> tuple[AnswerButton, ...]:
    return tuple(AnswerButton(*each) for each in orjson.loads(buttons))
