"""The record types and constants that several repositories, and the layers above them, share."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import NamedTuple

SELF_ID = "self"  # the bot's own member id, in every group
SYSTEM_ID = "system"  # the author of scheduled notes
DEFAULT_PERSONA = "default"  # the id of the persona that the bot is by itself
IMPORTED = "imported"  # the rule of a message that came from a file, and that its platform may no longer have
BACKFILLED, TITLE = "backfilled", "title"  # the rules of one from a backfill, and of a thread's title
PAST_RULES = (IMPORTED, BACKFILLED, TITLE)  # these did not arrive live, and no job processes them
OWN_MESSAGE, FAILED_REPLY, EDITED_REPLY = "own_message", "failed_reply", "edited_reply"  # the rules of the bot's own
SIDE_POST, REMINDER, DIGEST = "aside", "reminder", "digest"  # and of those among them that the model did not write
PLUGIN_POST = "plugin_post"  # likewise
VETOED = "vetoed"  # the rule of the empty row that stands for a message which a plugin kept out
BY_CHANCE, OPEN_QUESTION, HELP_DESK = "chance", "open_question", "help_desk"
VOLUNTEERED = (BY_CHANCE, OPEN_QUESTION, HELP_DESK)  # the rules by which the bot answers what was not put to it


class Role(IntEnum):
    """A member's level of rights: member, admin of the group, or owner of the installation."""

    MEMBER = 0
    ADMIN = 1
    OWNER = 2


class AuthorKind(StrEnum):
    """Who wrote a message: a person, another bot, this bot, or the scheduler."""

    PERSON = "person"
    BOT = "bot"
    SELF = "self"
    SYSTEM = "system"  # its messages are notes for the model, which no platform has seen


class Disposition(StrEnum):
    """What admission decided about a trigger."""

    RUN = "RUN"
    NOT_ADDRESSED = "NOT_ADDRESSED"
    FROM_BOT = "FROM_BOT"
    TOO_OLD = "TOO_OLD"
    BLOCKED = "BLOCKED"
    NOT_ALLOWED = "NOT_ALLOWED"
    COOLDOWN = "COOLDOWN"
    OVER_BUDGET = "OVER_BUDGET"
    REPOSTED = "REPOSTED"
    QUEUE_FULL = "QUEUE_FULL"
    DUPLICATE = "DUPLICATE"
    OPTED_OUT = "OPTED_OUT"
    GROUP_SELECTION_REQUIRED = "GROUP_SELECTION_REQUIRED"


# How far a turn has come, or how it ended. A docstring would be published in the OpenAPI document.
class TurnState(StrEnum):
    PENDING = "pending"
    GENERATING = "generating"
    DELIVERING = "delivering"
    DONE = "done"
    SILENT = "silent"  # the model chose to write nothing
    STOPPED = "stopped"
    FAILED = "failed"


class FollowUpRule(StrEnum):
    """The rules that admit a message without a mention, from someone who was just answered."""

    QUESTION = "follow_up_question"
    REQUEST = "follow_up_request"
    OBJECTION = "follow_up_objection"
    ANSWER = "follow_up_answer"  # to the bot's own question


class AdmissionVerdict(NamedTuple):
    """Admission's decision on a trigger: the disposition, and the name of the rule that led to it."""

    disposition: Disposition
    rule: str
    lineup: tuple[str, ...] = ()  # the personas that are to answer, in order; none: the bot by itself


class TimelinePosition(NamedTuple):
    """A place in a timeline. Positions sort in reading order."""

    sent_at: int
    seq: int


@dataclass(frozen=True, slots=True)
class Member:
    """A platform identity inside one group, or the bot speaking as one of its personas."""

    id: str
    name: str
    kind: AuthorKind = AuthorKind.PERSON
    persona_id: str | None = None  # of the bot, where it speaks as another than itself


class ReactionKind(StrEnum):
    """What a member can put on a message: an emoji, or a vote in its poll."""

    EMOJI = "emoji"
    VOTE = "vote"


class ReactionCount(NamedTuple):
    """How many have chosen an emoji or a poll's option, as a platform reports it without their names."""

    kind: ReactionKind
    choice: str
    total: int


@dataclass(frozen=True, slots=True)
class Poll:
    """A question that is open for votes."""

    question: str
    options: Mapping[str, str]  # each label, by the key that a vote names
    most_choices: int = 1
    is_numbered: bool = False  # it is plain text, and people answer with a number
    is_secret: bool = False  # nobody may see its counts until it closes

    def as_list(self) -> str:
        return "\n".join([self.question, *(f"{at}. {label}" for at, label in enumerate(self.options.values(), 1))])


@dataclass(frozen=True, slots=True)
class NewMessage:
    """A message that is about to be stored, with admission's verdict on it."""

    conversation_id: str
    platform_id: str
    author: Member
    text: str
    sent_at: int
    verdict: AdmissionVerdict
    reply_to: str | None = None
    edited_at: int = 0
    file_source: str | None = None
    addressee_ids: tuple[str, ...] = ()  # the members for whom Kith wrote it
    expires_at: int | None = None
    poll: Poll | None = None
    counts: tuple[ReactionCount, ...] = ()
    is_received: bool = False  # from a platform, which may deliver it late


@dataclass(frozen=True, slots=True)
class Message:
    """A stored message of a timeline, at its current revision and active swipe."""

    seq: int  # its number in Kith's database
    conversation_id: str
    platform_id: str  # its id on the platform
    author: Member
    text: str
    sent_at: int  # in milliseconds since 1970, UTC
    reply_to: str | None  # the platform's id of the message that it replies to
    revision: int  # rises with each edit
    edited_at: int  # 0 if it was never edited
    disposition: str  # what admission decided, as `/why` shows it
    rule: str  # and why
    swipe: int = 0  # the active version of a reply, counted from 0
    has_reactions: int = 0  # or votes; or it once had

    @property
    def position(self) -> TimelinePosition:
        """Its place in the timeline."""
        return TimelinePosition(self.sent_at, self.seq)
