"""Posts a turn's poll, and takes it down when its reply is swiped away."""

from collections.abc import Sequence
from dataclasses import replace

from bot.chat.delivery.side_posts import POLL_MARK, SidePost, send_once
from bot.chat.planning import Turn
from bot.core.log import Log
from bot.core.messages import poll_extra
from bot.core.platform.errors import PlatformError, PlatformRefused
from repositories.records import Poll

log = Log(__name__)


async def post_poll(
    turn: Turn, question: str, options: Sequence[str], may_be_native: bool, retry_seconds: Sequence[float]
) -> None:
    """Post the platform's own kind of poll, or numbered text if it refuses that. Raises `PlatformError`."""
    room, platform, actions = turn.room, turn.platform, turn.platform.actions
    numbered = Poll(question, {str(number): each for number, each in enumerate(options, 1)}, is_numbered=True)
    post = SidePost(poll_extra(numbered).line, poll=numbered)
    if turn.record.redo and await room.store.reactions.keep_poll(room.id, post.text, turn.record.horizon.seq):
        return
    if may_be_native:
        poll = Poll(question, {actions.option_key(number, each): each for number, each in enumerate(options, 1)})
        native = replace(post, poll=poll)
        try:
            await send_once(turn, "poll", native, lambda key: actions.send_poll(room.id, poll, key=key), retry_seconds)
            return
        except PlatformRefused as error:
            log.info("poll_sent_as_text", conversation=room.id, cause=error)
    text = platform.format(f"{POLL_MARK} {numbered.as_list()}\n\n{room.texts('polls.how_to_vote')}")
    await send_once(turn, "poll", post, lambda key: platform.send(room.id, text, key=key), retry_seconds)


async def take_down_swiped_polls(turn: Turn) -> None:
    """Delete the polls that a swipe has hidden. Where the platform refuses, they only stay out of the memory."""
    if not (reply := turn.record.redo and turn.record.redo.reply):
        return
    room = turn.room
    for message_id in await room.store.reactions.swiped_polls(room.id, reply):
        try:
            await turn.platform.delete(room.id, message_id)
        except PlatformError as error:
            log.info("poll_not_deleted", conversation=room.id, cause=error)
        else:
            await room.store.timeline.delete(room.id, [message_id])
