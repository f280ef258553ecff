"""Builds what is shown with a reply: its sources, tool marks, failure notices, and the buttons for other versions."""

from bot.chat.credits import CreditWriter
from bot.chat.planning import Turn
from bot.config.chat import REPLY_BUTTONS
from bot.core.formatting.code_blocks import close_fence
from bot.core.platform.protocol import Button
from bot.providers.errors import ModelErrorKind
from repositories.turns.swipe_requests import SwipeCounter
from repositories.turns.turns import ReplyDraft


async def final_text(turn: Turn, draft: ReplyDraft) -> str:
    text = await CreditWriter(turn.room, turn.platform).with_credits(draft.text, draft.citations)
    texts, versions = turn.notice_texts, _versions(turn)
    notes = list(draft.marks)
    if draft.failure and draft.failure != ModelErrorKind.OVER_BUDGET and not turn.record.is_unasked:
        notes.append(texts(f"chat.failed.{draft.failure}"))
    if versions.count > 1 and not (reply_buttons(turn) and (draft.text or notes)):
        notes.append(texts("chat.versions.in_words", number=versions.number, count=versions.count))
    return "\n\n".join(filter(None, [close_fence(text), *notes])) if notes else text


def reply_buttons(turn: Turn) -> tuple[Button, ...]:
    """Return the retry and swipe buttons. They carry no message id, because a click tells which message it was on."""
    if not (turn.platform.traits.has_buttons and turn.room.settings[REPLY_BUTTONS]):
        return ()
    texts, versions = turn.notice_texts, _versions(turn)
    retry = Button(texts("chat.versions.retry"), "/retry")
    if versions.count == 1:
        return (retry,)
    return (
        Button(texts("chat.versions.previous"), "/swipe previous", is_enabled=versions.number > 1),
        Button(texts("chat.versions.count", number=versions.number, count=versions.count), "/swipe", is_enabled=False),
        Button(texts("chat.versions.next"), "/swipe next", is_enabled=versions.number < versions.count),
        retry,
    )


def _versions(turn: Turn) -> SwipeCounter:
    return turn.record.redo.versions if turn.record.redo else SwipeCounter()
