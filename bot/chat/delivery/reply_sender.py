"""Shows a reply on its platform, in as many messages as it takes, and records what was sent."""

from typing import NamedTuple

from bot.chat.delivery.footer import reply_buttons
from bot.chat.personas.sending import format_for_platform, sender_for_persona
from bot.chat.planning import Turn
from bot.core.formatting.splitting import split_message
from bot.core.platform.errors import MessageNotSent
from bot.core.platform.protocol import Button
from bot.core.prompt import ELLIPSIS
from repositories.turns.turns import ReplyDraft


class ReplyPart(NamedTuple):
    """Holds the text and buttons of one message of a reply."""

    text: str
    buttons: tuple[Button, ...]


class ReplySender:
    """Sends, edits and deletes the messages of one turn's reply until they show a given text.

    It starts from what the turn had sent before, so that recovery finishes in the same messages.
    """

    def __init__(self, turn: Turn) -> None:
        self._turn, self._platform, self._turns = turn, turn.platform, turn.room.store.turns
        self._sender = sender_for_persona(turn.persona, turn.room, turn.platform)
        self._ids = list(turn.record.parts)
        self._sends_begun = max(turn.record.sends_begun, len(self._ids))
        self._buttons = reply_buttons(turn)
        self._shown: dict[str, ReplyPart] = {}

    @property
    def first_id(self) -> str | None:
        return self._ids[0] if self._ids else None

    @property
    def is_in_doubt(self) -> bool:
        """Whether a send has begun whose outcome is unknown, and that cannot safely be repeated."""
        return not self._sender.traits.sends_once_per_key and self._sends_begun > len(self._ids)

    def choose_buttons(self, draft: ReplyDraft) -> None:
        """From now on, show the buttons that suit the way in which the reply has ended."""
        self._buttons = reply_buttons(self._turn, draft)

    async def show(self, markdown: str, *, is_final: bool = False) -> None:
        """Make the reply's messages show this text. Raises `PlatformError`, and may be called again after one."""
        traits = self._sender.traits
        texts = split_message(format_for_platform(markdown, self._turn.room, self._platform), traits.message_length)
        if texts and not is_final:  # what is left of a longer version must not pass for the rest of this one
            texts += [ELLIPSIS] * (len(self._ids) - len(texts))
        parts = [ReplyPart(text, self._buttons if number == len(texts) else ()) for number, text in enumerate(texts, 1)]
        for position, part in enumerate(parts):
            if position >= self._sends_begun:
                await self._send(position, part)
            elif traits.edit_interval is not None and position < len(self._ids):
                await self._edit(self._ids[position], part)
        while is_final and len(self._ids) > len(parts):
            await self._delete_last()

    async def add_notice(self, text: str) -> None:
        """Post a notice as a message of its own, after whatever has been sent."""
        # Skip a position, because the key of the next one may be spent.
        await self._send(self._sends_begun + 1, ReplyPart(text, self._buttons))

    async def _send(self, position: int, part: ReplyPart) -> None:
        turn = self._turn
        if not self._sender.traits.sends_once_per_key:  # then a send whose fate is unknown must never be repeated
            await self._platform.wait_to_send(turn.room.id)
            self._sends_begun = position + 1
            await self._turns.note_sends_begun(turn.id, self._sends_begun)
        reply_to = turn.record.question_id if position == 0 and not turn.room.conversation.is_direct else None
        try:
            message_id = await self._sender.send(
                turn.room.id, part.text, key=f"{turn.id}-{position}", reply_to=reply_to, buttons=part.buttons
            )
        except MessageNotSent:
            self._sends_begun = position
            await self._turns.note_sends_begun(turn.id, position)
            raise
        self._sends_begun = position + 1
        self._ids.append(message_id)
        self._shown[message_id] = part
        await self._turns.add_part(turn.id, message_id)

    async def _delete_last(self) -> None:
        turn, sends_begun = self._turn, self._sends_begun
        if not self._sender.traits.sends_once_per_key:  # or the missing part would count as a send in doubt
            sends_begun -= 1
            await self._turns.note_sends_begun(turn.id, sends_begun)
        # Forget the part first, or the platform's deletion event would delete the whole reply.
        await self._turns.drop_part(turn.id, self._ids[-1])
        await self._sender.delete(turn.room.id, self._ids[-1])
        self._ids.pop()
        self._sends_begun = sends_begun

    async def _edit(self, message_id: str, part: ReplyPart) -> None:
        if self._shown.get(message_id) != part:
            await self._sender.edit(self._turn.room.id, message_id, *part)
            self._shown[message_id] = part
