"""Plans and starts a backfill, which reads a server's past. The reading itself is a job."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.chat.admission.stage import retained_from
from bot.chat.delivery.message_sender import StandaloneMessageSender
from bot.chat.history.reader import HistoryReader
from bot.chat.rooms import Room
from bot.core.clock import Clock, to_datetime, to_milliseconds
from bot.core.log import Log
from bot.core.messages import ChannelInfo
from bot.core.platform.errors import PlatformError
from bot.core.platform.history import ListedChannel, PlatformHistory
from bot.core.timeparse.past import parse_past_time
from bot.core.transcript import NOTICE_MARK
from locales import Refusal
from repositories.installation.directory import InstallationGroupDirectory
from repositories.messages.backfills import BackfillScope, BackfillStage, BackfillTarget

log = Log(__name__)


@dataclass(frozen=True)
class BackfillPlan:
    """The channels that a backfill would read or leave out, for an admin to confirm."""

    scope: BackfillScope
    readable: Sequence[ChannelInfo]
    unreadable: Sequence[str]  # ids, as are the following
    left_out: Sequence[str]  # they are unlinked, or in another group
    cut_short: Sequence[str]  # their earlier past was purged, or is not this group's
    retained_from: int
    notice_in: str | None  # None: the server has been told before


@dataclass(frozen=True)
class BackfillPlanner:
    """Plans the reading of a server's past messages, and queues it for the backfill job."""

    reader: HistoryReader
    directory: InstallationGroupDirectory
    message_sender: StandaloneMessageSender
    bot_name: str
    clock: Clock

    def history(self, room: Room) -> PlatformHistory:
        if room.conversation.is_direct or not (history := self.reader.history(room.id)):
            raise Refusal("history.no_server")
        return history

    async def plan(self, room: Room, channel_id: str, since: int) -> BackfillPlan:
        """Work out what would be read, and store nothing. `channel_id` may be a category's, or empty for all."""
        history, home_id = self.history(room), room.conversation.home_id
        try:
            channels = history.channels(home_id)
        except PlatformError as error:
            raise Refusal("history.unavailable") from error
        chosen = [each for each in channels if channel_id in ("", each.info.id, each.category_id)]
        if not chosen:
            raise Refusal("history.not_a_channel")
        ours = [each for each in chosen if self.reader.rooms.belongs_to(each.info, room.group)]
        readable = [each.info for each in ours if each.is_readable]
        mappings = filter(None, (self.directory.mapping(channel.id) for channel in readable))
        is_told = await room.store.backfills.progress() is not None
        return BackfillPlan(
            BackfillScope(home_id, channel_id, since),
            readable,
            unreadable=[each.info.id for each in ours if not each.is_readable],
            left_out=[each.info.id for each in chosen if each not in ours],
            cut_short=[each.conversation_id for each in mappings if each.history_from > since],
            retained_from=retained_from(room.settings, self.clock()),
            notice_in=None if is_told or not readable else self._notice_channel(room, channels),
        )

    async def start(self, room: Room, plan: BackfillPlan) -> None:
        """Announce the backfill in the server, and then queue it. Without the announcement nothing is read."""
        now, since = self.clock(), plan.scope.since
        if plan.notice_in:
            notice = f"{NOTICE_MARK} {room.texts('history.notice', name=self.bot_name)}"
            try:
                await self.message_sender.post(plan.notice_in, notice, key=f"backfill-{room.mapping.mapped_at}")
            except PlatformError as error:
                log.warning("backfill_not_announced", conversation=plan.notice_in, cause=error)
                raise Refusal("history.cannot_announce") from error
        targets = [BackfillTarget(each, BackfillStage.UNREADABLE, since, now) for each in plan.unreadable]
        for channel in plan.readable:
            if entered := await self.reader.rooms.resolve_or_map(channel):
                limit = max(since, entered.mapping.history_from)
                targets.append(BackfillTarget(channel.id, BackfillStage.LISTING, limit, channel.last_message_at or now))
        await room.store.backfills.start(plan.scope, targets, now)

    def _notice_channel(self, room: Room, channels: Sequence[ListedChannel]) -> str:
        others = [each.info.id for each in channels if self.reader.rooms.belongs_to(each.info, room.group)]
        if not (found := self.history(room).notice_channel([room.id, *others])):
            raise Refusal("history.cannot_announce")
        return found


def parse_since(typed: str, room: Room, now: int) -> int:
    """Parse a time to the start of its day, so that a preview, its button and a resumption mean the same moment."""
    if not typed:
        return 0
    if (moment := parse_past_time(typed, now, room.zone)) is None:
        raise Refusal("commands.group.backfill.bad_time")
    day = to_datetime(moment, room.zone).replace(hour=0, minute=0, second=0, microsecond=0)
    return max(to_milliseconds(day), 0)
