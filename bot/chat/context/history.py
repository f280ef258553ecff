"""Puts the conversation's own messages into the prompt."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from bot.chat.context.scene_recaps import SceneRecapService
from bot.chat.context.source import Material
from bot.config.chat import HISTORY_MESSAGES
from bot.core.prompt import PromptMessage, estimate_tokens
from repositories.messages.timeline import HistoryWindow
from repositories.records import AuthorKind, Message
from repositories.turns.turn_records import TurnRecord

KEPT_AFTER_A_STEP = 0.5  # of what fits
NEARLY_FULL = 0.8
LARGEST_MESSAGE = 0.4  # of the history's tokens
SMALLEST_MESSAGE_TOKENS = 40


@dataclass(frozen=True)
class ChatHistorySource:
    """Adds the messages before the question, and asks for a recap of those that no longer fit.

    The window grows until it is full and then jumps ahead, so that most prompts begin like the one before.
    """

    scene_recap_service: SceneRecapService
    name = "history"
    share = None

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        room, messages, longest = material.turn.room, material.earlier, int(tokens * LARGEST_MESSAGE)
        rendered = _render(material, messages, None, longest)
        if dropped := _to_drop(material, rendered, tokens):
            await room.store.conversations.move_window(room.id, messages[dropped - 1].position)
            rendered = _render(material, messages[dropped:], None, longest)
        if not material.turn.record.redo and room.shows_history:
            leaving_soon = 0 if dropped else _to_drop(material, rendered, tokens, full_at=NEARLY_FULL)
            await self.scene_recap_service.request_if_needed(room, material.window.messages, dropped, leaving_soon)
        material.history_shown.extend(messages[dropped:])
        if rendered and rendered[0].role == "assistant":  # strict back ends want a user to begin
            rendered.insert(0, PromptMessage("user", room.texts("prompt.transcript.earlier")))
        return rendered


class CurrentMessagesSource:
    """Adds the messages that the turn answers, with what was said between them if that fits."""

    name = "question"
    share = 0.4

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        messages = material.current
        if len(messages) * SMALLEST_MESSAGE_TOKENS > tokens:  # the questions matter more than the chatter between
            messages = material.turn.record.questions
        previous = material.earlier[-1] if material.earlier else None
        longest = max(fair_share([estimate_tokens(each.text) for each in messages], tokens), SMALLEST_MESSAGE_TOKENS)
        return _render(material, messages, previous, longest)


def split_window(window: HistoryWindow, turn: TurnRecord) -> tuple[tuple[Message, ...], tuple[Message, ...]]:
    """Split the window into earlier messages and those to answer now.

    The latter hold every question, and no reply unless the turn follows on from what other personas have said.
    """
    questions = turn.questions
    asked = {question.seq for question in questions}
    own = (message.position for message in window.messages if message.author.kind is AuthorKind.SELF)
    border = max([questions[0].position, *(() if turn.follows_on else own)])
    others = [message for message in window.messages if message.seq not in asked]
    current = [*questions, *(message for message in others if message.position > border)]
    earlier = tuple(message for message in others if message.position <= border)
    return earlier, tuple(sorted(current, key=lambda message: message.position))


def messages_to_drop(material: Material, tokens: int) -> int:
    """Count the messages that will leave the window if the history gets this many tokens."""
    return _to_drop(material, _render(material, material.earlier, None, int(tokens * LARGEST_MESSAGE)), tokens)


def _to_drop(material: Material, rendered: Sequence[PromptMessage], tokens: int, full_at: float = 1) -> int:
    most_messages = material.turn.room.settings[HISTORY_MESSAGES]
    sizes = [estimate_tokens(each.text) for each in rendered]
    if sum(sizes) <= tokens * full_at and len(material.window.messages) <= most_messages * full_at:
        return 0
    fitting = sum(total <= tokens * KEPT_AFTER_A_STEP for total in itertools.accumulate(reversed(sizes)))
    return len(sizes) - min(fitting, int(most_messages * KEPT_AFTER_A_STEP))


def _render(
    material: Material, messages: Sequence[Message], first_after: Message | None, longest: int
) -> list[PromptMessage]:
    return [
        material.transcript.render(message, previous, material.window.replied_to, longest)
        for previous, message in zip((first_after, *messages), messages, strict=False)
    ]


def fair_share(sizes: list[int], total: int) -> int:
    """Return the largest cap under which the sizes add up to `total` at most."""
    for fitted, size in enumerate(sorted(sizes)):
        if size > (share := total // (len(sizes) - fitted)):
            return share
        total -= size
    return max(sizes)
