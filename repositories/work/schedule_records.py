"""The records of schedules: their kinds, timing, recipients and quotas."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from repositories.records import Member


class ScheduleKind(StrEnum):
    """Whether a schedule posts its text, has the model answer it, or posts the news."""

    REMINDER = "reminder"  # its text is posted as it is
    PROMPT = "prompt"  # its text asks the model for a turn
    DIGEST = "digest"  # its text only names it
    POST = "post"  # one message of a plugin's, which is due at once


class ScheduleMissReason(StrEnum):
    """Why the last occurrence of a reminder or a scheduled prompt was not sent."""

    OUTAGE = "outage"
    REFUSED = "refused"
    UNCONFIRMED = "unconfirmed"
    WINDOW = "window"
    QUIET_HOURS = "quiet_hours"
    SILENCE = "silence"
    MISSED = "missed"
    NO_SUMMARY = "no_summary"


@dataclass(frozen=True, slots=True)
class ScheduleTiming:
    """When a schedule is next due, how it repeats, and when it ends."""

    due_at: int
    zone: str
    rule: str = ""
    gap: int = 0
    is_random: bool = False
    phrase: str = ""  # as it was asked for
    ends_at: int = 0  # nothing is due after it; 0 if there is no end

    @property
    def repeats(self) -> bool:
        return bool(self.rule or self.gap)


class Recipient(NamedTuple):
    """Whom a reminder is for: another member, everyone, or with neither the one who set it."""

    member: Member | None = None
    is_everyone: bool = False


THE_OWNER = Recipient()


@dataclass(frozen=True, slots=True)
class Schedule:
    """A stored reminder or prompt, with its owner, its timing and the state of its delivery."""

    id: str
    kind: ScheduleKind
    owner: Member
    miss_reason: ScheduleMissReason | None
    timing: ScheduleTiming
    recipient: Recipient
    conversation_id: str
    text: str
    attempts: int
    sending_since: int | None
    fired_at: int
    unheard: int  # firings in a row after which nobody spoke
    turn_id: str | None  # if the model set it

    @property
    def party_ids(self) -> tuple[str, ...]:
        """The ids of who set it and of the member whom it is for. They and admins may change it."""
        return (self.owner.id, self.recipient.member.id) if self.recipient.member else (self.owner.id,)

    def concerns(self, member: Member) -> bool:
        return self.recipient.is_everyone or member.id in self.party_ids

    @property
    def occurrence(self) -> str:
        """An id that is the same for every try at one firing, and for no other."""
        return f"{self.id}-{self.timing.due_at}"


class ScheduleQuota(NamedTuple):
    """How many schedules of one kind a member and a group may have."""

    of_a_member: int
    of_a_group: int
    for_another: int = 0  # from one member for one other, waiting or sent lately
    from_others: int = 0  # likewise for one member, from all the others


class DueSchedule(NamedTuple):
    """When and where a schedule has to be woken, which is all that the scheduler needs of it."""

    at: int
    group_id: str
    id: str
    conversation_id: str
    home_id: str
    is_direct: bool
