"""Builds what is shown with a reply: its sources, tool marks, notices, and the buttons for other versions."""

from bot.chat.credits import CreditWriter, name_as_text
from bot.chat.delivery.continuation import part_to_post
from bot.chat.planning import Turn
from bot.chat.references import CitedText
from bot.config.chat import REPLY_BUTTONS
from bot.core.formatting.code_blocks import close_fence
from bot.core.platform.protocol import Button
from bot.providers.errors import ModelErrorKind
from repositories.records import TurnState
from repositories.turns.swipe_requests import SwipeCounter
from repositories.turns.turns import ReplyDraft


async def final_text(turn: Turn, draft: ReplyDraft) -> str:
    part = part_to_post(turn, CitedText(draft.text, draft.citations))
    text = await CreditWriter(turn.room, turn.platform).with_credits(part.text, part.citations)
    texts, versions = turn.notice_texts, _versions(turn)
    notes = list(draft.marks) if part.text == draft.text else []  # or else they stand under the earlier part
    if draft.text and (redo := turn.record.redo) and redo.editor is not None:
        notes.append(texts("chat.versions.edited", name=name_as_text(redo.editor)))
    if draft.text and draft.ending is TurnState.STOPPED and not reply_buttons(turn):
        notes.append(texts("chat.versions.stopped"))
    if draft.failure and draft.failure != ModelErrorKind.OVER_BUDGET and not turn.record.is_unasked:
        notes.append(texts(f"chat.failed.{draft.failure}"))
    if versions.count > 1 and not (reply_buttons(turn) and (draft.text or notes)):
        notes.append(texts("chat.versions.in_words", number=versions.number, count=versions.count))
    notes = [each.replace("`/swipe", f"`{turn.platform.traits.command_prefix}swipe") for each in notes]
    return "\n\n".join(filter(None, [close_fence(text), *notes])) if notes else text


def reply_buttons(turn: Turn, draft: ReplyDraft | None = None) -> tuple[Button, ...]:
    """Return the buttons under a reply. They carry no message id, because a click tells which message it was on."""
    if not (turn.platform.traits.has_buttons and turn.room.settings[REPLY_BUTTONS]):
        return ()
    texts, versions = turn.notice_texts, _versions(turn)
    retry = Button(texts("chat.versions.retry"), "/retry")
    go_on = (Button(texts("chat.versions.continue"), "/swipe continue"),) if _is_cut_short(turn, draft) else ()
    if versions.count == 1:
        return (retry, *go_on)
    return (
        Button(texts("chat.versions.previous"), "/swipe previous", is_enabled=versions.number > 1),
        Button(texts("chat.versions.count", number=versions.number, count=versions.count), "/swipe", is_enabled=False),
        Button(texts("chat.versions.next"), "/swipe next", is_enabled=versions.number < versions.count),
        retry,
        *go_on,
    )


def _is_cut_short(turn: Turn, draft: ReplyDraft | None) -> bool:
    redo = turn.record.redo
    if redo and turn.is_swipe and not redo.is_edit:  # the draft may carry a later attempt's failure
        draft = redo.earlier
    return bool(draft and draft.is_cut_short)


def _versions(turn: Turn) -> SwipeCounter:
    return turn.record.redo.versions if turn.record.redo else SwipeCounter()
