"""Gathers what was said in a period, for `/catchup` and digests. Each conversation is summarised by itself."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from bot.chat.history.period_summaries import MOST_REQUESTS, PeriodSummary, PeriodSummaryService, SummaryFailure
from bot.chat.rooms import Room
from bot.core.clock import MINUTE, Clock
from bot.core.platform.history import END_OF_TIME
from bot.core.rate_limiter import RateLimiter
from bot.memory.periods.outline import SummaryPoint, interleaved
from locales import Refusal
from repositories.audience.predicate import Audience
from repositories.groups.conversations import Conversation
from repositories.messages.audience_filtered import HistoryRange
from repositories.records import Member, Message

MOST_SECTIONS = MOST_REQUESTS
CATCHUPS_OF_A_MEMBER, CATCHUP_MINUTES = 5, 10
OF_EVERYONE = 1000


@dataclass(frozen=True)
class CatchupSection:
    """What a member missed in one conversation: the messages, and the summary of as many as have one."""

    conversation: Conversation
    count: int
    messages: Sequence[Message]  # those that may be quoted, oldest first
    points: Sequence[SummaryPoint]  # the most important first
    summarised: int  # how many messages the points stand for
    others: Sequence[Message]  # of `messages`, those that they do not


@dataclass(frozen=True)
class CatchupReport:
    """All that a member missed, with a section for each of the busiest conversations."""

    sections: Sequence[CatchupSection]
    left_out: Sequence[Conversation]  # the further ones with news
    failure: SummaryFailure | None = None  # why a summary is missing

    def cut_to(self, most: int) -> "CatchupReport":
        further = [each.conversation for each in self.sections[most:]]
        return replace(self, sections=self.sections[:most], left_out=[*further, *self.left_out])


class CatchupService:
    """Builds reports from what their readers may see. It limits how often a member may ask."""

    def __init__(self, summaries: PeriodSummaryService, clock: Clock) -> None:
        self._summaries, self._clock = summaries, clock
        self._requests = RateLimiter(CATCHUPS_OF_A_MEMBER, OF_EVERYONE, CATCHUP_MINUTES * MINUTE)

    async def report(
        self, room: Room, member: Member, audience: Audience, since: int, only: Collection[str] = ()
    ) -> CatchupReport:
        """Gather what was said since then: in this conversation first, and then in the busiest."""
        if not self._requests.take(f"{room.group.id}/{member.id}", self._clock()):
            raise Refusal("commands.catchup.too_often", count=CATCHUPS_OF_A_MEMBER, minutes=CATCHUP_MINUTES)
        ids = only or await room.store.conversations.readable_by(audience)
        wanted = HistoryRange.of_times(audience, since + 1, END_OF_TIME, ids)
        return await self._gather(room, wanted, MOST_SECTIONS, member, first=room.id)

    async def digest(self, room: Room, start: int, end: int, most_sections: int) -> CatchupReport:
        """Gather what all the room's readers may see of a period, the busiest conversation first. The group pays."""
        ids = await room.store.conversations.readable_by(room.readers)
        return await self._gather(room, HistoryRange.of_times(room.readers, start, end, ids), most_sections)

    async def _gather(
        self, room: Room, wanted: HistoryRange, most_sections: int, member: Member | None = None, first: str = ""
    ) -> CatchupReport:
        conversations = {each.id: each for each in await room.store.conversations.all()}
        counts = await room.store.missed_messages.counts(wanted)
        active = sorted(filter(counts.get, counts), key=lambda key: (key != first, -counts[key], key))
        if not active:
            return CatchupReport([], [])
        summary = await self._summaries.summarise(
            room, replace(wanted, conversation_ids=active[:most_sections]), member
        )
        counts = await room.store.missed_messages.counts(replace(wanted, conversation_ids=active))  # some may have gone
        return CatchupReport(
            [_section(summary, conversations[key], counts[key]) for key in active if key in summary.sections],
            [conversations[key] for key in active if counts[key] and key not in summary.sections],
            summary.failure,
        )


def _section(summary: PeriodSummary, conversation: Conversation, count: int) -> CatchupSection:
    sections = summary.sections[conversation.id]
    return CatchupSection(
        conversation,
        count,
        messages=[message for each in sections for message in summary.quotable(each)],
        points=interleaved([each.points for each in reversed(sections)]),
        summarised=sum(len(each.messages) for each in sections if each.points),
        others=[message for each in sections if not each.points for message in summary.quotable(each)],
    )
