"""The steps that switch a reply from one version to another, hiding and restoring what each version caused."""

from repositories.db.database import Transaction
from repositories.messages.queries import HERE
from repositories.records import EDITED_REPLY, FAILED_REPLY, OWN_MESSAGE, TurnState

THIS_REPLY = "group_id = :group AND message_seq = :reply"
# The turn that first wrote the reply, and that its questions belong to.
FIRST_TURN = f"SELECT id FROM turns WHERE {THIS_REPLY} AND first_id IS NULL"
ACTIVE = "(SELECT swipe FROM messages WHERE seq = :reply)"
EDITOR_NAME = "(SELECT name FROM members WHERE group_id = s.group_id AND id = s.editor_id)"  # of the swipe `s`


async def keep_first_version(tx: Transaction, reply: int) -> None:
    await tx.execute(
        f"""INSERT INTO swipes (group_id, message_seq, position, turn_id, text, ending, failure, marks, citations,
                                is_discarded, created_at)
            SELECT :group, m.seq, m.swipe, t.id, m.text, t.state, t.failure, t.marks, t.citations,
                   t.is_withdrawn, t.created_at
            FROM messages m JOIN turns t ON t.id IN ({FIRST_TURN})
            WHERE m.seq = :reply AND NOT EXISTS (SELECT 1 FROM swipes WHERE {THIS_REPLY})""",
        reply=reply,
    )


async def switch_version(tx: Transaction, conversation_id: str, reply: int, position: int) -> None:
    """Make another version active. Nothing is hidden if one is a continuation or an edit of the other."""
    if await _origin(tx, reply) != await _origin(tx, reply, position):
        await leave_version(tx, conversation_id, reply)
    await enter_version(tx, reply, position)


async def leave_version(tx: Transaction, conversation_id: str, reply: int) -> bool:
    """Hide the active version's effects. Return whether there were later messages to hide with it."""
    position, turn_id = await _origin(tx, reply)
    await _withdraw(tx, turn_id, True)
    await _reveal(tx, turn_id)
    await tx.execute(  # a poll in which people have voted is theirs by now, and stays
        """UPDATE messages SET hidden_by = :branch WHERE hidden_by IS NULL AND seq IN (
               SELECT message_seq FROM polls p WHERE group_id = :group AND turn_id = :turn AND NOT EXISTS (
                   SELECT 1 FROM reactions WHERE message_seq = p.message_seq AND kind = 'vote' AND weight > 0))""",
        branch=_branch(reply, position),
        turn=turn_id,
    )
    hidden = await tx.execute(
        f"""UPDATE messages SET hidden_by = :branch
            WHERE {HERE} AND hidden_by IS NULL
            AND (SELECT is_direct FROM conversations WHERE group_id = :group AND id = :conversation) = 1
            AND (sent_at, seq) > (SELECT sent_at, seq FROM messages WHERE seq = :reply)
            AND NOT EXISTS (SELECT 1 FROM triggers LEFT JOIN turns ON turns.id = triggers.turn_id
                            WHERE triggers.message_seq = messages.seq AND turns.finished_at IS NULL)""",
        branch=_branch(reply, position),
        conversation=conversation_id,
        reply=reply,
    )
    if hidden:
        await _rewind_window(tx, conversation_id, reply)
    return hidden > 0


async def enter_version(tx: Transaction, reply: int, position: int) -> None:
    """Make the message, and all that depends on it, agree with this version as it is stored."""
    origin, turn_id = await _origin(tx, reply, position)
    [(text, ending, is_discarded, editor_id)] = await tx.fetch(
        f"SELECT text, ending, is_discarded, editor_id FROM swipes WHERE {THIS_REPLY} AND position = :position",
        reply=reply,
        position=position,
    )
    await tx.execute(
        "UPDATE messages SET swipe = :position, text = :text, rule = :rule WHERE group_id = :group AND seq = :reply",
        reply=reply,
        position=position,
        text=text,
        rule=EDITED_REPLY if editor_id else rule_for(ending),
    )
    await _reveal(tx, _branch(reply, origin))
    await (discard_exchange(tx, turn_id) if is_discarded else _withdraw(tx, turn_id, False))


async def drop_version(tx: Transaction, reply: int, position: int) -> None:
    await tx.execute(f"DELETE FROM swipes WHERE {THIS_REPLY} AND position = :position", reply=reply, position=position)


async def discard_exchange(tx: Transaction, turn_id: str | None) -> None:
    """Take a failed turn's questions and effects out of the context, until it is retried."""
    await _withdraw(tx, turn_id, True)
    await tx.execute(
        """UPDATE messages SET hidden_by = :turn WHERE hidden_by IS NULL AND seq IN (
               SELECT message_seq FROM triggers
               WHERE turn_id = (SELECT COALESCE(first_id, id) FROM turns WHERE group_id = :group AND id = :turn))""",
        turn=turn_id,
    )


def rule_for(ending: str) -> str:
    return FAILED_REPLY if ending == TurnState.FAILED else OWN_MESSAGE


async def _origin(tx: Transaction, reply: int, position: int | None = None) -> tuple[int, str | None]:
    """The position and the turn of the version whose effects hold for this one, or else for the active one."""
    [(origin, turn_id)] = await tx.fetch(
        f"""SELECT position, turn_id FROM swipes WHERE {THIS_REPLY} AND position = (
                SELECT COALESCE(origin, position) FROM swipes
                WHERE {THIS_REPLY} AND position = COALESCE(:position, {ACTIVE}))""",
        reply=reply,
        position=position,
    )
    return origin, turn_id


def _branch(reply: int, position: int) -> str:
    return f"{reply}/{position}"


async def _rewind_window(tx: Transaction, conversation_id: str, reply: int) -> None:
    """The chat goes on from this reply, so the window begins where it did then, though never before a /reset."""
    await tx.execute(
        f"""UPDATE conversations SET (window_at, window_seq) = (
                SELECT window_at, window_seq FROM turns WHERE id IN ({FIRST_TURN})
                UNION ALL SELECT sent_at, seq FROM recap_floors WHERE {HERE}
                UNION ALL SELECT 0, 0 ORDER BY 1 DESC, 2 DESC LIMIT 1)
            WHERE group_id = :group AND id = :conversation""",
        conversation=conversation_id,
        reply=reply,
    )


async def _withdraw(tx: Transaction, turn_id: str | None, is_withdrawn: bool) -> None:
    await tx.execute(
        "UPDATE turns SET is_withdrawn = :flag WHERE group_id = :group AND id = :turn",
        turn=turn_id,
        flag=int(is_withdrawn),
    )


async def _reveal(tx: Transaction, hidden_by: str | None) -> None:
    await tx.execute("UPDATE messages SET hidden_by = NULL WHERE group_id = :group AND hidden_by = :by", by=hidden_by)
