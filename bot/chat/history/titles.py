"""Keeps the title of a thread or forum post in its timeline."""

from dataclasses import dataclass

from bot.chat.admission.stage import Admission
from bot.chat.rooms import Room
from bot.core.clock import Clock
from bot.core.messages import ChannelInfo, IncomingMessage, MessageExtra, MessageExtraKind
from bot.core.transcript import one_line
from repositories.messages.thread_titles import TITLE_ID
from repositories.records import TITLE, AuthorKind, Member

STAND_IN_ID = "thread"  # the author of a title whose owner has yet to say anything


@dataclass(frozen=True)
class ThreadTitleRecorder:
    admission: Admission
    clock: Clock

    async def record(self, room: Room, place: ChannelInfo) -> None:
        """Store it, or its new wording. Does nothing for a place that is no thread."""
        if not place.thread or place.is_masked:
            return
        owner, extra = Member(place.thread.owner_id, ""), MessageExtra(MessageExtraKind.THREAD, one_line(place.name))
        message = IncomingMessage(place, TITLE_ID, owner, "", place.thread.created_at - 1, extras=(extra,))
        for title in await self.admission.to_past_records(room, [message], TITLE):
            if (stored := await room.store.thread_titles.text(room.id)) is None:
                await room.store.thread_titles.add(
                    title, Member(STAND_IN_ID, room.texts("history.thread"), AuthorKind.BOT)
                )
            elif stored != title.text:
                await room.store.timeline.edit(room.id, TITLE_ID, title.text, self.clock())
