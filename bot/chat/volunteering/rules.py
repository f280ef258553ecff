"""The rules by which the bot answers a stored message that was not put to it. Each verdict names its rule."""

import random
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.chat.admission.addressing import stale_before
from bot.chat.admission.stage import Admission
from bot.chat.rooms import Room
from bot.chat.volunteering import talk as reading
from bot.chat.volunteering.knowledge import KnowledgeSearch, Question
from bot.chat.volunteering.solved import is_marked_solved
from bot.config.chat import OPEN_QUESTION_SECONDS, REPLY_CHANCE, REPLY_MODE, ReplyMode
from bot.core.clock import HOUR, Clock
from bot.core.locks import KeyedLocks
from bot.core.messages import IncomingMessage, MessageExtraKind
from bot.memory.recall.cues import cues_of
from repositories.records import (
    BY_CHANCE,
    HELP_DESK,
    OPEN_QUESTION,
    TITLE,
    VOLUNTEERED,
    AdmissionVerdict,
    AuthorKind,
    Disposition,
    Message,
)
from repositories.search.language import SearchLanguage
from repositories.search.terms import name_terms

LOOKBACK = 60  # messages
TURNS_AN_HOUR = {ReplyMode.SOMETIMES.value: 6, ReplyMode.HELP_DESK.value: 20}  # in a channel, with its threads
MEMBER_TURNS_AN_HOUR = 4
LEADING_NAME = re.compile(r"([^\s,:、]{2,32})[,:、]")


class _Volunteered(NamedTuple):
    at: int
    channel_id: str
    member_id: str


class _Candidate(NamedTuple):
    room: Room
    message: Message
    question: Question
    rule: str


@dataclass(frozen=True)
class Volunteer:
    """Judges a message again once it is stored, so that its search holds up no other message.

    The hourly limits are counted here and not in the timeline, where deleting a question would free its turn.
    """

    admission: Admission
    knowledge: KnowledgeSearch
    clock: Clock
    _locks: KeyedLocks = field(default_factory=KeyedLocks)
    _last_hour: list[_Volunteered] = field(default_factory=list)

    async def seconds_to_wait(self, message: IncomingMessage) -> int | None:
        """Return how long members get to answer it first, or None if it is not to be considered."""
        room = await self.admission.rooms.find(message.channel.id)
        if not room or room.settings[REPLY_MODE] not in TURNS_AN_HOUR or message.author.kind is not AuthorKind.PERSON:
            return None
        if message.is_background or message.is_from_our_side or message.sent_at < stale_before(room, self.clock()):
            return None
        if any(each.kind in (MessageExtraKind.POLL, MessageExtraKind.POLL_RESULT) for each in message.extras):
            return None
        if room.settings[REPLY_MODE] == ReplyMode.HELP_DESK:
            return 0
        is_question = reading.is_question(message.text, await room.store.index.language())
        return room.settings[OPEN_QUESTION_SECONDS] if is_question else 0

    async def consider(
        self, message: IncomingMessage, in_order: Callable[[], AbstractAsyncContextManager[None]]
    ) -> bool:
        """Store a new verdict on the message, and return whether it now waits for a turn."""
        async with in_order():  # after downtime, its answer may be among the messages that are still being stored
            pass
        async with self._locks.hold(message.channel.parent_id or message.channel.id):
            if not (candidate := await self._judge_by_talk(message)):
                return False
            rule = await self._search(candidate) if candidate.rule in (OPEN_QUESTION, HELP_DESK) else candidate.rule
            async with in_order():
                if rule in VOLUNTEERED:  # somebody may have answered during the search
                    if not (candidate := await self._judge_by_talk(message)):
                        return False
                    rule = rule if candidate.rule in VOLUNTEERED else candidate.rule
                verdict = AdmissionVerdict(Disposition.RUN if rule in VOLUNTEERED else Disposition.NOT_ADDRESSED, rule)
                if await self.admission.reconsider(message, candidate.message.seq, verdict) is not Disposition.RUN:
                    return False
                self._last_hour.append(_Volunteered(self.clock(), _channel_id(candidate.room), message.author.id))
                return True

    async def _judge_by_talk(self, incoming: IncomingMessage) -> _Candidate | None:
        """Return None if the message is gone, or has been dealt with."""
        room = await self.admission.rooms.find(incoming.channel.id)
        if not room or (mode := room.settings[REPLY_MODE]) not in TURNS_AN_HOUR:
            return None
        message = await room.store.timeline.find(room.id, incoming.id)
        if not message or message.disposition != Disposition.NOT_ADDRESSED:
            return None
        talk = (await room.store.timeline.latest(room.id, LOOKBACK))[::-1]
        language = await room.store.index.language()
        if mode == ReplyMode.SOMETIMES:
            rule = await _judge_for_sometimes(room, message, talk, language, self.clock())
        elif room.conversation.parent_id:
            rule = await _judge_post(room, message, talk, language)
        else:
            rule = await _judge_request(room, message, talk, language)
        if rule in VOLUNTEERED and self._is_at_limit(room, message):
            rule = "hourly_limit"
        return _Candidate(room, message, Question.ending_in(message, talk), rule)

    async def _search(self, candidate: _Candidate) -> str:
        if candidate.rule == HELP_DESK:
            return HELP_DESK if await self.knowledge.has_sources(candidate.room, candidate.question) else "no_source"
        if await self.knowledge.can_answer(candidate.room, candidate.question):
            return OPEN_QUESTION
        return BY_CHANCE if _is_drawn(candidate.room, candidate.message) else "not_in_memory"

    def _is_at_limit(self, room: Room, message: Message) -> bool:
        since = self.clock() - HOUR
        self._last_hour[:] = [each for each in self._last_hour if each.at > since]
        askers = [each.member_id for each in self._last_hour if each.channel_id == _channel_id(room)]
        most = TURNS_AN_HOUR[room.settings[REPLY_MODE]]
        return len(askers) >= most or askers.count(message.author.id) >= MEMBER_TURNS_AN_HOUR


async def _judge_for_sometimes(
    room: Room, message: Message, talk: Sequence[Message], language: SearchLanguage, now: int
) -> str:
    is_question = reading.is_question(reading.words_of(message), language)
    if not is_question and not _is_drawn(room, message):
        return "nothing_to_add"
    if await _is_for_a_member(room, message, talk, language):
        return "for_a_member"
    if is_question and reading.is_answered(message, talk, language):
        return "already_answered"
    goes_on = cues_of(language).refers_back(message.text) and reading.is_under_way(message, talk, language)
    if goes_on or reading.is_in_a_dialogue(message, talk):
        return "under_way"
    if reading.has_high_share(talk, now):
        return "high_share"
    return OPEN_QUESTION if is_question else BY_CHANCE


async def _judge_request(room: Room, message: Message, talk: Sequence[Message], language: SearchLanguage) -> str:
    """A help desk in a channel or a chat."""
    if not reading.asks_for_help(reading.words_of(message), language):
        return "no_new_question"
    if await _is_for_a_member(room, message, talk, language):
        return "for_a_member"
    if reading.is_under_way(message, talk, language):
        return "under_way"
    return "already_answered" if reading.is_answered(message, talk, language) else HELP_DESK


async def _judge_post(room: Room, message: Message, talk: Sequence[Message], language: SearchLanguage) -> str:
    """A help desk's post or thread. It is a question however it is worded, until somebody takes it up."""
    said = [each for each in talk if each.rule != TITLE and each.author.kind is not AuthorKind.BOT]
    is_taken_up = any(each.author.id != message.author.id or each.disposition == Disposition.RUN for each in said)
    if is_taken_up or not said or len(talk) == LOOKBACK:
        return "under_way"
    # A thread that was started from a message begins with a copy of it.
    starter = await room.store.timeline.find(_channel_id(room), said[0].platform_id)
    is_solved = any(is_marked_solved(each.text) for each in talk if each.rule == TITLE)
    if is_solved or (starter and starter.disposition == Disposition.RUN):
        return "already_answered"
    is_closing = message != said[0] and reading.closes(message.text)
    has_subject = reading.has_a_subject(Question.ending_in(message, talk).text, language)
    return HELP_DESK if has_subject and not is_closing else "no_new_question"


async def _is_for_a_member(room: Room, message: Message, talk: Sequence[Message], language: SearchLanguage) -> bool:
    """Whether a message is meant for another member, even one who is only named and has not spoken lately.

    Saying "you" counts, except at a help desk, where it means the staff.
    """
    says_you = room.settings[REPLY_MODE] == ReplyMode.SOMETIMES and reading.says_you(message.text)
    if says_you or reading.is_for_a_member(message, talk):
        return True
    terms = name_terms(leading[1], language) if (leading := LEADING_NAME.match(message.text)) else []
    return bool(terms) and all((await room.store.search.frequencies(terms)).spoken.values())


def _is_drawn(room: Room, message: Message) -> bool:
    """Seeded, so that a message has one chance however often it is judged."""
    return random.Random(message.platform_id).randrange(100) < room.settings[REPLY_CHANCE]


def _channel_id(room: Room) -> str:
    return room.conversation.parent_id or room.id
