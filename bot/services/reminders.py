"""Sets reminders and scheduled prompts, for commands and for the model, and says what was understood."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from zoneinfo import ZoneInfo

from bot.chat.rooms import Room, RoomService
from bot.config.chat import TIME_ZONE
from bot.config.schedules import QUIET_HOURS, is_quiet
from bot.config.setting import SettingOrigin
from bot.core.clock import HOUR, MINUTE, Clock, to_datetime
from bot.core.messages import platform_of
from bot.core.platform.protocol import Platform
from bot.core.timeparse.future import ParsedTime, parse_future_time
from bot.core.timeparse.recurrence import JITTER, next_due
from locales import Refusal, Texts
from repositories.db.database import storable
from repositories.provenance import Provenance
from repositories.records import Member
from repositories.work.schedules import ScheduleKind, ScheduleQuota, ScheduleTiming
from tools.context import TurnContext

LONGEST_TEXT = 500  # so that a reminder is one message on every platform
QUOTAS = {
    ScheduleKind.REMINDER: ScheduleQuota(of_a_member=25, of_a_group=250),
    ScheduleKind.PROMPT: ScheduleQuota(of_a_member=5, of_a_group=5),
    ScheduleKind.DIGEST: ScheduleQuota(of_a_member=5, of_a_group=5),
}
SHORTEST_GAP = {ScheduleKind.REMINDER: 10 * MINUTE, ScheduleKind.PROMPT: HOUR, ScheduleKind.DIGEST: HOUR}
OCCURRENCES_TRIED = 24  # for one outside the quiet hours


@dataclass(frozen=True)
class ReminderService:
    """Adds and cancels reminders and scheduled prompts, within their quotas, and tells the scheduler of changes."""

    rooms: RoomService
    platforms: Mapping[str, Platform]
    clock: Clock
    watchers: list[Callable[[], None]] = field(default_factory=list)  # each is told of every change

    async def add(
        self, room: Room, kind: ScheduleKind, when: str, text: str, provenance: Provenance, texts: Texts
    ) -> str:
        """Parse the time, store the schedule, and return the confirmation. Raises `Refusal`."""
        text, own_zone = storable(text).strip(), await room.store.members.zone(provenance.author)
        if not 0 < len(text) <= LONGEST_TEXT:
            raise Refusal("reminders.bad_text", longest=LONGEST_TEXT)
        # "In ten minutes" counts from when it was said.
        parsed = parse_future_time(storable(when), provenance.at, ZoneInfo(own_zone) if own_zone else room.zone)
        _check(room, kind, parsed.timing)
        schedule_id = await room.store.schedules.add(kind, text, parsed.timing, provenance, QUOTAS[kind])
        self._changed()
        said = describe(parsed.timing, texts)
        # What stands under a reply outlives an erasure, so it leaves the text out.
        wording = "by_tool" if provenance.turn_id and kind is ScheduleKind.REMINDER else kind
        lines = [texts(f"reminders.set.{wording}", id=schedule_id, when=said, text=text)]
        return "\n".join([*lines, *self._caveats(room, kind, parsed, texts, has_own_zone=bool(own_zone))])

    async def remind(self, turn: TurnContext, member: Member, when: str, text: str) -> str:
        """Add a reminder for the model's tool. It has no source message, so editing the request does not lose it."""
        return await self._add_in_turn(turn, member, ScheduleKind.REMINDER, when, text)

    async def schedule_digest(self, turn: TurnContext, when: str) -> str:
        return await self._add_in_turn(turn, turn.member, ScheduleKind.DIGEST, when, turn.texts("digest.name"))

    async def _add_in_turn(self, turn: TurnContext, member: Member, kind: ScheduleKind, when: str, text: str) -> str:
        room = await self.rooms.find(turn.conversation_id)
        if not room or room.group.id != turn.group_id:
            raise Refusal("chat.unmapped")
        provenance = Provenance(room.id, member, self.clock(), turn_id=turn.turn_id)
        return await self.add(room, kind, when, text, provenance, room.texts_for(member))

    async def cancel(self, room: Room, schedule_id: str) -> None:
        await room.store.schedules.remove(schedule_id)
        self._changed()

    def _changed(self) -> None:
        for watcher in self.watchers:
            watcher()

    def _caveats(
        self, room: Room, kind: ScheduleKind, parsed: ParsedTime, texts: Texts, has_own_zone: bool
    ) -> Iterator[str]:
        timing, now = parsed.timing, self.clock()
        if not timing.is_random and (then := next_due(timing, now)):
            yield texts("reminders.then", when=moment(then, timing.zone, texts))
        yield from (texts(f"reminders.doubt.{doubt}") for doubt in parsed.assumptions)
        if parsed.depends_on_zone and not has_own_zone and room.settings.origin(TIME_ZONE) is SettingOrigin.DEFAULT:
            yield texts("reminders.no_zone")
        if kind is ScheduleKind.PROMPT and timing.repeats:
            yield texts("reminders.restraint", hours=room.settings[QUIET_HOURS])
        window = self.platforms[platform_of(room.id)].traits.reply_window
        if window and (timing.repeats or timing.due_at >= now + window - MINUTE):
            yield texts(f"reminders.window.{kind}", hours=window // HOUR)


async def zone_of(room: Room, member: Member) -> ZoneInfo:
    """The member's own time zone, or else the group's."""
    own = await room.store.members.zone(member)
    return ZoneInfo(own) if own else room.zone


def moment(at: int, zone: str, texts: Texts) -> str:
    return texts("reminders.moment", moment=to_datetime(at, ZoneInfo(zone)), zone=zone)


def describe(timing: ScheduleTiming, texts: Texts) -> str:
    if timing.is_random:
        least, most = (timing.gap * share / HOUR for share in (1 - JITTER, 1 + JITTER))
        said = texts("reminders.timing.random", least=least, most=most)
    else:
        due = moment(timing.due_at, timing.zone, texts)
        said = texts("reminders.timing.repeating", phrase=timing.phrase, when=due) if timing.repeats else due
    if not timing.ends_at:
        return said
    return texts("reminders.timing.ending", timing=said, last=moment(timing.ends_at, timing.zone, texts))


def _check(room: Room, kind: ScheduleKind, timing: ScheduleTiming) -> None:
    if timing.is_random and kind is not ScheduleKind.PROMPT:
        raise Refusal("reminders.not_at_random")
    least = round(SHORTEST_GAP[kind] / (1 - JITTER)) if timing.is_random else SHORTEST_GAP[kind]
    if 0 < timing.gap < least:
        raise Refusal("reminders.too_often", minutes=least // MINUTE)
    if kind is ScheduleKind.PROMPT and not timing.is_random:
        coming = itertools.islice(_occurrences(timing), OCCURRENCES_TRIED)
        if all(is_quiet(room.settings, at) for at in coming):
            raise Refusal("reminders.in_quiet_hours", hours=room.settings[QUIET_HOURS], zone=room.zone.key)


def _occurrences(timing: ScheduleTiming) -> Iterator[int]:
    at: int | None = timing.due_at
    while at:
        yield at
        at = next_due(replace(timing, due_at=at), at)
