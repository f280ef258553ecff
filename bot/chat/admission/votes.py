"""Recognises a message that votes in a numbered poll."""

import re
from collections.abc import Sequence

from bot.chat.rooms import Room
from bot.core.clock import DAY
from bot.core.messages import IncomingMessage
from repositories.messages.reactions import ReactionAction, ReactionChange
from repositories.records import AdmissionVerdict, AuthorKind, Disposition, Message, ReactionKind

VOTED = AdmissionVerdict(Disposition.NOT_ADDRESSED, "vote")
NUMBER = re.compile(r"\s*(?:@\S+\s+)?(\d{1,2})[.)!。]?\s*")
LOOKBACK, MOST_MESSAGES_BETWEEN = 200, 20  # the first counts votes too, and the second does not


async def vote_in(message: IncomingMessage, room: Room) -> ReactionChange | None:
    """Return the vote that a message casts: a number in reply to a poll, or by itself while the poll is recent."""
    if not (number := NUMBER.fullmatch(message.text)) or message.author.kind is not AuthorKind.PERSON:
        return None
    timeline, choice = room.store.timeline, str(int(number[1]))
    parent = await timeline.find(room.id, message.reply_to) if message.reply_to else None
    recent = _recent(await timeline.latest(room.id, LOOKBACK), message)
    candidates = [parent, *recent] if parent else recent
    polls = await room.store.reactions.numbered_polls(room.id, [each.seq for each in candidates])
    if not (poll := next((polls[each.seq] for each in candidates if each.seq in polls), None)):
        return None
    answered = parent if message.reply_to else recent[0]
    is_about_the_poll = answered and (answered.seq in polls or answered.seq == poll.reply_seq)
    answers_another = message.reply_to or (answered and answered.text.rstrip().endswith(("?", "？")))
    if choice not in poll.numbers or (answers_another and not is_about_the_poll):
        return None
    at = message.edited_at or message.sent_at
    return ReactionChange(
        poll.message_id, message.author.id, ReactionKind.VOTE, ReactionAction.REPLACE, [choice], at, message.id
    )


def _recent(latest: Sequence[Message], message: IncomingMessage) -> list[Message]:
    others = (each for each in latest if each.rule != VOTED.rule and each.platform_id != message.id)
    return [each for each in others if message.sent_at - DAY <= each.sent_at <= message.sent_at][:MOST_MESSAGES_BETWEEN]
