"""The records of claimed turns, and the admission rules that say whether somebody waits for one."""

from dataclasses import dataclass, field
from typing import NamedTuple

from repositories.records import (
    HELP_DESK,
    VOLUNTEERED,
    AuthorKind,
    FollowUpRule,
    Message,
    Role,
    TimelinePosition,
)
from repositories.turns.rounds import PersonaRound
from repositories.turns.swipe_requests import SwipeCounter
from repositories.turns.turns import ReplyDraft

PIECE = "piece"  # the rule of a message that adds to its author's question
# How surely a message wants an answer, by the rule that admitted it. Under any other rule, nobody has asked.
MUST_ANSWER = frozenset(
    {"mention", "role", "reply", "direct", "name", "persona", "trigger_word", "reposted", "reminder"}
)
FOLLOW_UPS = frozenset[str](FollowUpRule)
PROBABLY_ASKED = frozenset({"named", "always", PIECE, *FOLLOW_UPS})


@dataclass(frozen=True, slots=True)
class SwipeTurnDetails:
    """The extra details of a turn that retries, continues, edits or swipes an earlier reply."""

    reply: int | None  # its seq; None if it has been deleted meanwhile
    versions: SwipeCounter
    asked_at: int
    window_start: TimelinePosition  # as it was for the first turn
    is_retry: bool  # whether the model writes. Otherwise the turn shows an edit or an existing version
    can_be_taken_back: bool
    is_continuation: bool = False
    direction: str = ""
    earlier: ReplyDraft | None = None  # the version that it starts from, or else the one that it shows
    was_edited: bool = False  # that version
    editor: str | None = None  # the name of whoever edited the version that it makes or shows

    @property
    def is_edit(self) -> bool:
        return self.can_be_taken_back and not self.is_retry


@dataclass(frozen=True, slots=True)
class TurnRecord:
    """A claimed turn: the questions that it answers, and how far it got before any restart."""

    id: str
    horizon: TimelinePosition  # the end of the timeline when the turn was planned
    questions: tuple[Message, ...]
    role: Role  # the lowest among those who asked, so that nobody can borrow another's rights
    attempt: int = 1
    parts: tuple[str, ...] = ()  # the platform ids of what it has sent
    sends_begun: int = 0
    draft: ReplyDraft | None = None  # set once nothing is left but to deliver it
    redo: SwipeTurnDetails | None = None
    round: PersonaRound = field(default_factory=PersonaRound)
    follows_on: bool = False  # another persona has answered its questions before it
    restarts: int = 0  # how often this process has begun it again, because a question grew

    @property
    def question_id(self) -> str | None:
        """The platform's id of the last question. A scheduled note has none."""
        last = self.questions[-1] if self.questions else None
        return last.platform_id if last and last.author.kind is not AuthorKind.SYSTEM else None

    @property
    def asker_ids(self) -> tuple[str, ...]:
        return tuple(sorted({question.author.id for question in self.questions}))

    @property
    def openings(self) -> tuple[Message, ...]:
        """Its questions without their later pieces, which want an answer just as much as the first one does."""
        return tuple(each for each in self.questions if each.rule != PIECE) or self.questions

    @property
    def has_follow_up(self) -> bool:
        return any(question.rule in FOLLOW_UPS for question in self.questions)

    @property
    def is_volunteered(self) -> bool:
        """Whether it answers only what was not put to the bot."""
        return bool(self.questions) and all(question.rule in VOLUNTEERED for question in self.openings)

    @property
    def is_for_help_desk(self) -> bool:
        return bool(self.questions) and all(question.rule == HELP_DESK for question in self.openings)

    @property
    def is_scheduled(self) -> bool:
        return not self.redo and bool(self.questions) and self.questions[-1].author.kind is AuthorKind.SYSTEM

    @property
    def may_stay_silent(self) -> bool:
        """Whether none of its messages clearly asked for an answer, so that the model may give none."""
        return not self.redo and bool(self.questions) and all(each.rule not in MUST_ANSWER for each in self.questions)

    @property
    def is_unasked(self) -> bool:
        """Whether nobody is waiting for the reply, so that it is not streamed and a failure gets no apology."""
        return not self.redo and bool(self.questions) and not any(map(awaits_an_answer, self.openings))


class InterruptedTurn(NamedTuple):
    """The id and horizon time of a turn that began to write and never ended."""

    id: str
    horizon_at: int


class AnswerToMember(NamedTuple):
    """A reply that a member got, or else the question for which they are still owed one."""

    message: Message
    at: int
    lineup: tuple[str, ...]  # who answered, or is to
    is_owed: bool


def awaits_an_answer(message: Message) -> bool:
    return message.author.kind is not AuthorKind.SYSTEM and (
        message.rule in MUST_ANSWER or message.rule in PROBABLY_ASKED
    )
