"""Queues long posts for a recap, where a group has asked for that."""

from bot.chat.generation.run import Outcome
from bot.chat.rooms import Room
from bot.core.clock import MINUTE, Clock
from bot.core.rate_limiter import RateLimiter
from bot.memory.message_recaps import wants_recap
from locales import Refusal
from repositories.records import PAST_RULES, Member, Message, NewMessage

REDOS_OF_A_MEMBER, REDOS_OF_EVERYONE, REDO_PERIOD = 10, 1000, 10 * MINUTE


class MessageRecapEnqueuer:
    """Adds long messages and replies to the recap queue, and limits how often members can ask for a new recap."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._redo_limiter = RateLimiter(REDOS_OF_A_MEMBER, REDOS_OF_EVERYONE, REDO_PERIOD)

    async def enqueue_message(self, room: Room, stored: NewMessage) -> None:
        """Queue a message that is new or has been edited, if it needs a recap."""
        if not wants_recap(room.settings, stored.author, stored.text):
            return
        if (message := await room.store.timeline.find(room.id, stored.platform_id)) and message.rule not in PAST_RULES:
            await room.store.message_recap_queue.add(message, self._clock())

    async def enqueue_reply(self, outcome: Outcome) -> None:
        turn, room = outcome.turn, outcome.turn.room
        if wants_recap(room.settings, turn.author, outcome.draft.text) and (
            reply := await room.store.message_recap_queue.reply_of(turn.id)
        ):
            await room.store.message_recap_queue.add(reply, self._clock())

    async def redo(self, room: Room, message: Message, asker: Member) -> None:
        """Queue the message again. Its present recap stays until the new one is written."""
        if not self._redo_limiter.take(asker.id, self._clock()):
            raise Refusal("commands.recap.redo.too_often")
        await room.store.message_recap_queue.add(message, self._clock(), replacing=True)
