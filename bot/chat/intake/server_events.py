"""Applies a chat server's events other than new messages: edits, deletions, reactions, and changes to its channels."""

from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from bot.chat.intake.intake import Intake
from bot.core.messages import ChannelInfo, IncomingMessage
from repositories.messages.reactions import ReactionChange


class ServerEventHandler:
    """Takes the events of a platform that never repeats one. Each call returns at once, and is retried if need be."""

    def __init__(self, intake: Intake) -> None:
        self._intake, self._rooms, self._defer = intake, intake.rooms, intake.deferred.run

    def message_edited(self, message: IncomingMessage) -> None:
        self._defer_in_order(message.channel.id, partial(self._intake.updater.edit, message))

    def messages_deleted(self, conversation_id: str, message_ids: list[str]) -> None:
        self._defer_in_order(conversation_id, partial(self._intake.updater.delete, conversation_id, message_ids))

    def reaction_changed(self, conversation_id: str, change: ReactionChange) -> None:
        react = partial(self._intake.updater.react, conversation_id, change)
        self._defer(partial(self._intake.apply_after_earlier, conversation_id, react))

    def reactions_cleared(self, conversation_id: str, message_id: str, emoji: str | None = None) -> None:
        clear = partial(self._intake.updater.clear_reactions, conversation_id, message_id, emoji)
        self._defer(partial(self._intake.apply_after_earlier, conversation_id, clear))

    def channel_changed(self, channel: ChannelInfo) -> None:
        self._defer(partial(self._rooms.update_channel, channel))

    def channels_unmasked(self, channels: Iterable[ChannelInfo]) -> None:
        """Catch up on channels that the bot can view again."""
        for channel in channels:
            self._intake.mark_out_of_date(channel.id)
            self._defer(partial(self._resume, channel))

    def channel_deleted(self, conversation_id: str) -> None:
        self._defer(partial(self._intake.reader.forget_deleted, conversation_id))

    def thread_retitled(self, thread: ChannelInfo) -> None:
        """Store a thread's new name or tags."""
        self._defer(partial(self._save_channel, thread))

    def permissions_changed(self, workspace_id: str) -> None:
        """Store the new permissions for the API, the dashboard and other processes. Turns check them by themselves."""
        self._defer(partial(self._rooms.sync_access, workspace_id))

    def workspace_available(self, workspace_id: str, channels: Iterable[ChannelInfo]) -> None:
        """Serve a workspace that has come into view, and catch up on its channels."""
        self._intake.serve_workspace(workspace_id)
        self._defer(partial(self._catch_up_workspace, workspace_id, list(channels)))

    def workspaces_left(self, is_left: Callable[[str], bool]) -> None:
        """Leave the workspaces whose ids pass this test."""
        self._intake.stop_serving(is_left)
        self._defer(partial(self._rooms.leave_homes, is_left))

    def _defer_in_order(self, conversation_id: str, change: Callable[[], Awaitable[object]]) -> None:
        self._defer(partial(self._intake.apply_in_order, conversation_id, change))

    async def _resume(self, channel: ChannelInfo) -> None:
        await self._save_channel(channel)
        await self._intake.catch_up_when_free(channel.id)

    async def _save_channel(self, channel: ChannelInfo) -> None:
        await self._rooms.update_channel(channel)
        if room := await self._rooms.find(channel.id):
            await self._intake.titles.record(room, channel)

    async def _catch_up_workspace(self, workspace_id: str, channels: list[ChannelInfo]) -> None:
        intake = self._intake
        await self._rooms.sync_channels(workspace_id, channels)
        await intake.missed.note_absence(workspace_id)
        for owed in await intake.backlog.unanswered():
            if owed.home_id == workspace_id:
                intake.tasks.spawn(intake.catch_up_when_free(owed.id))
        for channel in channels:
            if await intake.missed.has_news(channel):
                self._defer(partial(intake.catch_up_channel, channel))
