"""Finds a member's open exchange with the bot in the timeline, and judges their message against it."""

import itertools
from collections.abc import Sequence

from cachetools import LRUCache

from bot.chat.admission.follow_ups.rule import Exchange, follow_up_rule, rule_by_wording
from bot.chat.admission.recipients import ChatLine, author_of, member_names
from bot.chat.rooms import Room
from bot.core.clock import MINUTE
from bot.core.messages import IncomingMessage
from repositories.records import SELF_ID, AdmissionVerdict, AuthorKind, Disposition, Message
from repositories.turns.turn_records import AnswerToMember, awaits_an_answer

OPEN_FOR = 3 * MINUTE
MOST_REMARKS = 2  # after which the member has moved on
LOOKBACK = 40
REMEMBERED_MEMBERS = 20_000


class FollowUpFinder:
    """Admits the follow-ups of someone who was just answered.

    The timeline is the truth, so a restart loses nothing. To spare most messages a read of it, the finder remembers
    who has no open exchange, until they next get a turn.
    """

    def __init__(self) -> None:
        self._without_exchange = LRUCache[tuple[str, str], bool](REMEMBERED_MEMBERS)

    def note_turn(self, message: IncomingMessage) -> None:
        self._without_exchange.pop((message.channel.id, message.author.id), None)

    async def judge(self, message: IncomingMessage, room: Room) -> AdmissionVerdict | None:
        """Return the verdict on a follow-up, with the persona who answered as its lineup. None for anything else."""
        author_id = message.author.id
        if self._without_exchange.get((room.id, author_id)) or message.is_from_our_side or not message.text.strip():
            return None
        recent = (await room.store.timeline.latest(room.id, LOOKBACK))[::-1]
        earlier = list(itertools.takewhile(lambda each: each.platform_id != message.id, recent))
        last = await room.store.queue.last_answer(author_id, earlier)
        if not last or not (exchange := _exchange_after(last, earlier, message)):
            # A message that is delivered again says nothing of the present, and a running turn may yet answer.
            if len(earlier) == len(recent) and not (last and last.is_owed):
                self._without_exchange[room.id, author_id] = True
            return None
        line = ChatLine(author_id, message.text, author_of(message.reply_to, earlier))
        if not rule_by_wording(line, exchange):  # which spares reading the names
            return None
        rule = follow_up_rule(line, exchange, await member_names(room), await room.store.index.language())
        return AdmissionVerdict(Disposition.RUN, rule, last.lineup) if rule else None


def _exchange_after(answer: AnswerToMember, timeline: Sequence[Message], message: IncomingMessage) -> Exchange | None:
    """Return the talk since an answer, or None if that is too old or may never come, or its member has moved on."""
    if answer.is_owed and not awaits_an_answer(answer.message):
        return None
    since = [
        ChatLine(each.author.id, each.text, _recipient(each, timeline))
        for each in timeline[timeline.index(answer.message) + 1 :]
        if each.author.kind is AuthorKind.PERSON
    ]
    remarks = sum(each.author_id == message.author.id for each in since)
    if message.sent_at - answer.at > OPEN_FOR or remarks > MOST_REMARKS:
        return None
    return Exchange("" if answer.is_owed else answer.message.text, since)


def _recipient(message: Message, timeline: Sequence[Message]) -> str | None:
    return SELF_ID if message.disposition == Disposition.RUN else author_of(message.reply_to, timeline)
