"""Joins the pieces of a question that someone sends as several messages, so that one reply answers them all.

A piece is stored as a trigger like any other. Only the knowledge of who may still add one is held in memory.
"""

import asyncio
import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from cachetools import LRUCache

from bot.chat.admission.naming import GREETING, any_name
from bot.chat.admission.recipients import ChatLine, author_of, member_names
from bot.chat.admission.wording import wording
from bot.chat.rooms import Room
from bot.core.messages import IncomingMessage, platform_of
from bot.core.platform.protocol import Platform
from repositories.names import fold_name
from repositories.records import HELP_DESK, SELF_ID, AdmissionVerdict, AuthorKind, Disposition, NewMessage
from repositories.turns.turn_records import MUST_ANSWER, PIECE, PROBABLY_ASKED, TurnRecord

MOST_PIECES = 3  # that may follow a question, besides an album's, since the turn may start over for each
OPEN_FOR = 30_000  # milliseconds from the first message
LOOKBACK = 20
REMEMBERED_CONVERSATIONS = 10_000
MAY_COME_IN_PIECES = MUST_ANSWER | PROBABLY_ASKED | {HELP_DESK}
OPENER = re.compile(
    rf"\W*{GREETING}(?:(?:i have|i've got|i got|got) )?(?:(?:a|one) )?"
    r"(?:(?:quick )?question|質問(?:です|がある|があります)?)\W*"
)
BREAKS_OFF = re.compile(r"(?:[,、:]|\b(?:and|but|or|because)(?:\.{3})?|けど)\Z")
EMOJI_AT_THE_END = re.compile(r":[\w+-]+:\Z")


class RunningReply(Protocol):
    """The reply that is being written to a question."""

    @property
    def can_start_over(self) -> bool: ...

    def start_over(self) -> None: ...


@dataclass
class _OpenQuestion:
    ids: list[str]  # of its messages
    asked_at: int
    lineup: tuple[str, ...]
    awaited_until: float  # by the event loop's clock; 0 if it is complete
    accepted_id: str | None = None  # of the message that was last judged to be a piece
    reply: RunningReply | None = None

    def is_open(self, at: int) -> bool:
        return 0 <= at - self.asked_at <= OPEN_FOR and (not self.reply or self.reply.can_start_over)

    def is_in(self, turn: TurnRecord) -> bool:
        return any(each.platform_id in self.ids for each in turn.questions)


@dataclass
class _Conversation:
    questions: dict[str, _OpenQuestion] = field(default_factory=dict)  # by member
    changed: asyncio.Event = field(default_factory=asyncio.Event)


class QuestionPieces:
    """Knows the questions of whose answer nothing has been shown, and starts a reply over when its question grows."""

    def __init__(self, platforms: Mapping[str, Platform], bot_name: str, wait_seconds: float) -> None:
        self._platforms, self._bot_name, self._wait_seconds = platforms, bot_name, wait_seconds
        self._conversations = LRUCache[str, _Conversation](REMEMBERED_CONVERSATIONS)

    async def judge(self, message: IncomingMessage, room: Room, verdict: AdmissionVerdict) -> AdmissionVerdict | None:
        """Return the verdict on a message that adds to its author's question, given that of addressing. Else None."""
        conversation = self._conversations.get(room.id)
        question = conversation.questions.get(message.author.id) if conversation else None
        if not question or not question.is_open(message.sent_at):
            return None
        if len(question.ids) > MOST_PIECES and message.left_in_album is None:
            return None
        if verdict.disposition is not Disposition.RUN or verdict.rule not in MUST_ANSWER:
            is_eligible = verdict.disposition is Disposition.RUN or verdict.rule == "not_addressed"
            if not is_eligible or message.is_from_our_side or not await _goes_on(message, question, room):
                return None
            verdict = AdmissionVerdict(Disposition.RUN, PIECE)
        question.accepted_id = message.id
        return verdict._replace(lineup=question.lineup)

    def note(self, message: NewMessage, room: Room) -> None:
        """Take note of a message that has just been queued."""
        if message.author.kind is not AuthorKind.PERSON:
            return
        if self._platforms[platform_of(room.id)].traits.has_whole_questions:
            return
        conversation = self._conversations.setdefault(room.id, _Conversation())
        conversation.questions = {
            key: each for key, each in conversation.questions.items() if each.is_open(message.sent_at)
        }
        question, verdict = conversation.questions.get(message.author.id), message.verdict
        is_incomplete = _is_incomplete(message, any_name(room, self._bot_name))
        until = asyncio.get_running_loop().time() + self._wait_seconds if is_incomplete else 0
        if question and (question.accepted_id, question.lineup) == (message.platform_id, verdict.lineup):
            question.ids.append(message.platform_id)
            question.awaited_until = until
            if question.reply:
                question.reply.start_over()
        elif not question and verdict.rule in MAY_COME_IN_PIECES:
            opened = _OpenQuestion([message.platform_id], message.sent_at, verdict.lineup, until)
            conversation.questions[message.author.id] = opened
        conversation.changed.set()

    async def wait_for_the_rest(self, conversation_id: str) -> None:
        """Wait briefly while every question that waits for a turn is plainly incomplete."""
        while conversation := self._conversations.get(conversation_id):
            waiting = (each.awaited_until for each in conversation.questions.values() if not each.reply)
            if (until := min(waiting, default=0)) <= asyncio.get_running_loop().time():
                return
            conversation.changed.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout_at(until):
                    await conversation.changed.wait()

    def begin(self, conversation_id: str, turn: TurnRecord, reply: RunningReply) -> None:
        """Tie a turn's questions to its reply, which starts over at once if a piece has come since it was planned."""
        planned = {each.platform_id for each in turn.questions}
        for _, question in self._questions_of(conversation_id, turn):
            question.reply = reply
            if question.ids[-1] not in planned:
                reply.start_over()

    def end(self, conversation_id: str, turn: TurnRecord, *, starts_over: bool) -> None:
        for member_id, question in list(self._questions_of(conversation_id, turn)):
            question.reply = None
            if not starts_over:
                del self._conversations[conversation_id].questions[member_id]

    def _questions_of(self, conversation_id: str, turn: TurnRecord) -> Iterator[tuple[str, _OpenQuestion]]:
        if conversation := self._conversations.get(conversation_id):
            yield from ((key, each) for key, each in conversation.questions.items() if each.is_in(turn))


def _is_incomplete(message: NewMessage, name: str) -> bool:
    """Whether it only calls the bot, only announces a question, or breaks off. A bare call may point at a message."""
    rest = re.sub(rf"@?{name}[,:、]?", "", text := fold_name(message.text), count=1).strip()
    if not rest or OPENER.fullmatch(rest):
        return not message.reply_to
    return bool(BREAKS_OFF.search(text)) and not EMOJI_AT_THE_END.search(text)


async def _goes_on(message: IncomingMessage, question: _OpenQuestion, room: Room) -> bool:
    """Whether the message adds something, and is not for another person."""
    words, author_id, text = wording(), message.author.id, message.text
    if not message.extras and (not any(map(str.isalnum, text)) or words.only_exclaims(text)):
        return False
    recent = (await room.store.timeline.latest(room.id, LOOKBACK))[::-1]
    since = [
        ChatLine(each.author.id, each.text, author_of(each.reply_to, recent))
        for each in recent
        if each.sent_at > question.asked_at and each.author.kind is AuthorKind.PERSON
        if each.disposition != Disposition.RUN or each.rule not in MUST_ANSWER
    ]
    names = await member_names(room)
    own = [each for each in since if each.author_id == author_id]
    own.append(ChatLine(author_id, text, author_of(message.reply_to, recent)))
    if words.to_everyone(text) or any(each.recipient_id != SELF_ID and names.is_for_another(each) for each in own):
        return False
    others = [each for each in since if each.author_id != author_id]
    may_answer_another = others and words.question(others[-1].text) and not words.continuation(text)
    return not (may_answer_another or any(names.involves(each, author_id) for each in others))
