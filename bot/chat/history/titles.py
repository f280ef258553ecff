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
    """Stores a thread's title and tags as its first message, so that it is searched and shown with the rest."""

    admission: Admission
    clock: Clock

    async def record(self, room: Room, channel: ChannelInfo) -> None:
        """Store the title, or its new wording. Does nothing for a channel that is no thread."""
        if not channel.thread or channel.is_masked:
            return
        owner = Member(channel.thread.owner_id, "")
        lines = {MessageExtraKind.THREAD: channel.name, MessageExtraKind.TAGS: ", ".join(channel.thread.tags)}
        extras = tuple(MessageExtra(kind, one_line(text)) for kind, text in lines.items() if text)
        message = IncomingMessage(channel, TITLE_ID, owner, "", channel.thread.created_at - 1, extras=extras)
        for title in await self.admission.to_past_records(room, [message], TITLE):
            if (stored := await room.store.thread_titles.text(room.id)) is None:
                await room.store.thread_titles.add(
                    title, Member(STAND_IN_ID, room.texts("history.thread"), AuthorKind.BOT)
                )
            elif stored != title.text:
                await room.store.timeline.edit(room.id, TITLE_ID, title.text, self.clock())
