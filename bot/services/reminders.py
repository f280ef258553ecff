"""Sets, moves and cancels reminders, digests and scheduled prompts, for commands and the model alike."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from zoneinfo import ZoneInfo

from bot.chat.rooms import Room, RoomService
from bot.config.chat import TIME_ZONE
from bot.config.schedules import QUIET_HOURS, is_quiet
from bot.config.setting import SettingOrigin
from bot.core.clock import DAY, HOUR, MINUTE, Clock, to_datetime
from bot.core.messages import platform_of
from bot.core.platform.protocol import Platform
from bot.core.timeparse.future import ParsedTime, parse_future_time
from bot.core.timeparse.moving import parse_moved_time
from bot.core.timeparse.recurrence import JITTER, next_due
from bot.core.transcript import plain_name
from bot.services.reminder_recipients import find_recipient
from locales import Refusal, Texts
from repositories.db.database import storable
from repositories.names import fold_name
from repositories.provenance import Provenance
from repositories.records import Member, Role
from repositories.work.schedule_records import Recipient, Schedule, ScheduleKind, ScheduleQuota, ScheduleTiming
from tools.context import TurnContext

LONGEST_TEXT = 500  # so that a reminder is one message on every platform
QUOTAS = {
    ScheduleKind.REMINDER: ScheduleQuota(of_a_member=25, of_a_group=250, for_another=5, from_others=15),
    ScheduleKind.PROMPT: ScheduleQuota(of_a_member=5, of_a_group=5),
    ScheduleKind.DIGEST: ScheduleQuota(of_a_member=5, of_a_group=5),
}
SHORTEST_GAP = {ScheduleKind.REMINDER: 10 * MINUTE, ScheduleKind.PROMPT: HOUR, ScheduleKind.DIGEST: HOUR}
ALIKE = 0.6  # the share of their characters that two wordings of one reminder have in common
OCCURRENCES_TRIED = 24  # for one outside the quiet hours


@dataclass(frozen=True)
class ReminderService:
    """Adds, moves and cancels schedules of every kind, within their quotas, and tells the scheduler."""

    rooms: RoomService
    platforms: Mapping[str, Platform]
    clock: Clock
    watchers: list[Callable[[], None]] = field(default_factory=list)  # each is told of every change

    async def add(
        self,
        room: Room,
        kind: ScheduleKind,
        when: str,
        text: str,
        provenance: Provenance,
        texts: Texts,
        who: str = "",
        request: str = "",
    ) -> str:
        """Parse the time, store the schedule, and return the confirmation. Raises `Refusal`.

        `request` is the message in which it was asked for, if the model has read `who` from that.
        """
        text, own_zone = storable(text).strip(), await room.store.members.zone(provenance.author)
        if not 0 < len(text) <= LONGEST_TEXT:
            raise Refusal("reminders.bad_text", longest=LONGEST_TEXT)
        # "In ten minutes" counts from when it was said.
        parsed = parse_future_time(storable(when), provenance.at, ZoneInfo(own_zone) if own_zone else room.zone)
        platform = self.platforms[platform_of(room.id)]
        recipient = await find_recipient(self.rooms, platform, room, provenance.author, storable(who), request or who)
        _check(room, kind, parsed.timing, recipient)
        schedule_id = await room.store.schedules.add(kind, text, parsed.timing, provenance, QUOTAS[kind], recipient)
        self.notify()
        said = describe(parsed.timing, texts)
        # What stands under a reply outlives an erasure, so it leaves the text out.
        wording = "by_tool" if provenance.turn_id and kind is ScheduleKind.REMINDER else kind
        lines = [texts(f"reminders.set.{wording}", id=schedule_id, when=said, text=text)]
        lines += await _recipient_lines(room, recipient, parsed.timing, texts)
        lines += self._caveats(room, kind, parsed, texts, has_own_zone=bool(own_zone))
        if wording == "by_tool" and (twin := await _earlier_alike(room, text, recipient, provenance)):
            lines.append(texts("reminders.twin", id=twin.id, when=describe(twin.timing, texts)))
        if kind is ScheduleKind.DIGEST:
            others = [each for each in await _digests_in(room) if each.id != schedule_id]
            lines += [texts("digest.another", id=each.id, when=describe(each.timing, texts)) for each in others]
        return "\n".join(lines)

    async def move(self, room: Room, old: Schedule, when: str, by: Provenance, texts: Texts) -> str:
        """Give a schedule another time, and return the confirmation. Raises `Refusal`."""
        # Its owner may have named a zone, and still means that one.
        zone = None if by.author.id == old.owner.id else await room.store.members.zone(by.author)
        parsed = parse_moved_time(storable(when), old.timing, by.at, ZoneInfo(zone or old.timing.zone))
        _check(room, old.kind, parsed.timing, old.recipient)
        new_id = await room.store.schedules.move(old, parsed.timing, by, QUOTAS[old.kind])
        self.notify()
        moved = texts("reminders.move.done", old=old.id, id=new_id, when=describe(parsed.timing, texts))
        return "\n".join([moved, *self._caveats(room, old.kind, parsed, texts, has_own_zone=True)])

    async def cancel(self, room: Room, schedule: Schedule, by: Provenance) -> None:
        await room.store.schedules.cancel(schedule, by)
        self.notify()

    async def remind(self, turn: TurnContext, member: Member, when: str, text: str, who: str) -> str:
        """Add a reminder for the model's tool. It has no source message, so editing the request does not lose it."""
        return await self._add_in_turn(turn, member, ScheduleKind.REMINDER, when, text, who)

    async def schedule_digest(self, turn: TurnContext, when: str) -> str:
        return await self._add_in_turn(turn, turn.member, ScheduleKind.DIGEST, when, turn.texts("digest.name"))

    async def _add_in_turn(
        self, turn: TurnContext, member: Member, kind: ScheduleKind, when: str, text: str, who: str = ""
    ) -> str:
        room = await self._room_of(turn)
        provenance = Provenance(room.id, member, self.clock(), turn_id=turn.turn_id)
        return await self.add(room, kind, when, text, provenance, room.texts_for(member), who, turn.question)

    async def change(self, turn: TurnContext, reminder_id: str, when: str | None) -> str:
        """Move a reminder for the model's tool, or with no time cancel it."""
        room = await self._room_of(turn)
        pending = await room.store.schedules.pending_reminders(room.audience)
        reminder = changeable(pending, reminder_id, turn.askers, turn.role)
        return await self._change_in_turn(turn, room, reminder, when)

    async def change_digest(self, turn: TurnContext, when: str | None) -> str:
        room = await self._room_of(turn)
        if len(here := await _digests_in(room)) != 1:
            raise Refusal("digest.not_one", count=len(here))
        return await self._change_in_turn(turn, room, here[0], when)

    async def _change_in_turn(self, turn: TurnContext, room: Room, schedule: Schedule, when: str | None) -> str:
        by, texts = Provenance(room.id, turn.member, self.clock(), turn_id=turn.turn_id), room.texts_for(turn.member)
        if when is not None:
            return await self.move(room, schedule, when, by, texts)
        await self.cancel(room, schedule, by)
        key = "digest.cancelled" if schedule.kind is ScheduleKind.DIGEST else "reminders.cancelled"
        return texts(key, id=schedule.id, when=describe(schedule.timing, texts))

    async def _room_of(self, turn: TurnContext) -> Room:
        room = await self.rooms.find(turn.conversation_id)
        if not room or room.group.id != turn.group_id:
            raise Refusal("chat.unmapped")
        return room

    def notify(self) -> None:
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


def shortest_gap(kind: ScheduleKind, is_for_another: bool, is_for_everyone: bool) -> int:
    return DAY if is_for_another else HOUR if is_for_everyone else SHORTEST_GAP[kind]


def changeable(schedules: Sequence[Schedule], typed_id: str, askers: Sequence[Member], role: Role) -> Schedule:
    """The schedule with this id. Raises `Refusal` unless each of those who ask may change it."""
    for each in schedules:
        if each.id == typed_id.strip(" `()").casefold():
            if role >= Role.ADMIN or all(asker.id in each.party_ids for asker in askers):
                return each
            if any(map(each.concerns, askers)):
                raise Refusal("reminders.not_yours")
    raise Refusal("reminders.unknown")


async def _digests_in(room: Room) -> list[Schedule]:
    shown = await room.store.schedules.shown(room.audience)
    return [each for each in shown if each.kind is ScheduleKind.DIGEST and each.conversation_id == room.id]


async def _recipient_lines(room: Room, recipient: Recipient, timing: ScheduleTiming, texts: Texts) -> list[str]:
    if not (member := recipient.member):
        return [texts("reminders.who.for_everyone")] if recipient.is_everyone else []
    lines = [texts("reminders.who.for_member", name=plain_name(member.name))]
    if (zone := await room.store.members.zone(member)) and zone != timing.zone:
        lines.append(texts("reminders.who.their_time", when=moment(timing.due_at, zone, texts)))
    return lines


async def _earlier_alike(room: Room, text: str, recipient: Recipient, provenance: Provenance) -> Schedule | None:
    """Find an earlier reminder of the same thing. The model may have meant to move it, but two may be wanted."""
    for each in await room.store.schedules.pending_reminders(room.audience):
        is_earlier = each.turn_id != provenance.turn_id and each.concerns(provenance.author)
        is_for_the_same = _target(each.recipient, each.owner) == _target(recipient, provenance.author)
        if (
            is_earlier
            and is_for_the_same
            and SequenceMatcher(None, fold_name(text), fold_name(each.text)).ratio() >= ALIKE
        ):
            return each
    return None


def _target(recipient: Recipient, owner: Member) -> str | None:
    return None if recipient.is_everyone else (recipient.member or owner).id


def _check(room: Room, kind: ScheduleKind, timing: ScheduleTiming, recipient: Recipient) -> None:
    if timing.is_random and kind is not ScheduleKind.PROMPT:
        raise Refusal("reminders.not_at_random")
    least = shortest_gap(kind, bool(recipient.member), recipient.is_everyone)
    least = round(least / (1 - JITTER)) if timing.is_random else least
    if 0 < timing.gap < least:
        raise Refusal("reminders.who.too_often" if recipient.member else "reminders.too_often", minutes=least // MINUTE)
    if kind is ScheduleKind.PROMPT and not timing.is_random:
        coming = itertools.islice(_occurrences(timing), OCCURRENCES_TRIED)
        if all(is_quiet(room.settings, at) for at in coming):
            raise Refusal("reminders.in_quiet_hours", hours=room.settings[QUIET_HOURS], zone=room.zone.key)


def _occurrences(timing: ScheduleTiming) -> Iterator[int]:
    at: int | None = timing.due_at
    while at:
        yield at
        at = next_due(replace(timing, due_at=at), at)
