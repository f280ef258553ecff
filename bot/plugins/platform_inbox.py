"""Defines `PlatformInbox`, through which a platform tells the bot what has happened."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from bot.chat.intake.intake import Intake
from bot.commands.framework.call import Reply
from bot.commands.framework.router import CommandRouter
from bot.commands.framework.text_inbox import TextPlatformInbox
from bot.commands.general.help import about_topic, by_topic
from bot.core.messages import ChannelInfo, CommandCaller, IncomingMessage, platform_of
from bot.core.platform.protocol import Platform, TextCommandPlatform
from bot.core.uploads import Upload
from bot.memory.member_merging import merge_members
from locales import DEFAULT_LANGUAGE
from repositories.messages.reactions import ReactionChange
from repositories.records import Member, Role
from repositories.storage import Storage


class PlatformInbox:
    """Takes one platform's events. Nothing is kept of a chat that has not been enabled.

    Each call returns once its event is on disk, so confirm the event to the service after it. It raises `StorageError`
    otherwise. An event that comes again has no second effect.
    """

    def __init__(
        self,
        platform: Platform,
        text_inbox: TextPlatformInbox,
        intake: Intake,
        router: CommandRouter,
        storage: Storage,
        owner_ids: Collection[str],
    ) -> None:
        self._platform, self._text_inbox, self._intake = platform, text_inbox, intake
        self._router, self._storage, self._owner_ids = router, storage, owner_ids

    def connected(self) -> None:
        """Finish the replies that a restart interrupted, and let reminders fire. Kith calls it after `connect`."""
        self._intake.connected(self._platform.name)

    async def message(self, message: IncomingMessage, file: Upload | None = None) -> None:
        """Run a command, or store a message and answer it if it is for the bot. Only a command reads `file`."""
        assert isinstance(self._platform, TextCommandPlatform)
        await self._text_inbox.message(self._platform, self._checked(message), file)

    async def edited(self, message: IncomingMessage) -> None:
        """Apply an edit, which has the id of the original and an `edited_at`."""
        await self._text_inbox.edited(self._checked(message))

    async def deleted(self, conversation_id: str, message_ids: Sequence[str]) -> None:
        """Forget these messages, and all that was derived from them."""
        await self._text_inbox.deleted(self._own(conversation_id), list(message_ids))

    async def reacted(self, conversation_id: str, change: ReactionChange) -> None:
        """Apply a change in someone's reactions to a message, or in their votes in its poll."""
        await self._text_inbox.reacted(self._own(conversation_id), change)

    async def poll_closed(self, conversation_id: str, message_id: str) -> None:
        """Take no more votes in this message's poll."""
        await self._text_inbox.poll_closed(self._own(conversation_id), message_id)

    async def seen(self, channel: ChannelInfo) -> None:
        """Note that the bot is in this chat, or is back in it, or that the chat has a new name."""
        self._own(channel.id)
        await self._intake.rooms.update_channel(channel)
        await self._text_inbox.seen(channel)

    async def left(self, workspace_id: str) -> None:
        """Archive a chat that has removed the bot. Nothing is deleted."""
        self._own(workspace_id)
        await self._intake.rooms.leave_homes(lambda home_id: home_id == workspace_id)

    async def same_person(self, earlier_id: str, member_id: str) -> None:
        """Make one member of two ids that have turned out to be one person's."""
        await merge_members(self._storage, self._own(earlier_id), self._own(member_id))

    async def run_command(self, caller: CommandCaller, line: str) -> Reply:
        """Run a pressed button's `line`, or a command whose answer the platform shows in a way of its own.

        Show a reply that `is_private` only to the caller, and one that `is_receipt` not at all. A repeat runs again.
        """
        role = self._role(caller.channel, caller.member, caller.role)
        return await self._router.run_line(replace(caller, role=role), line)

    def command_menu(self, language: str = DEFAULT_LANGUAGE) -> dict[str, str]:
        """Describe each top-level command, by its name, for the service's own menu."""
        texts = self._router.catalog.preferred([language]) or self._router.catalog.default
        return {topic: about_topic(commands, texts) for topic, commands in by_topic(self._router.commands).items()}

    def _checked(self, message: IncomingMessage) -> IncomingMessage:
        return replace(message, role=self._role(message.channel, message.author, message.role))

    def _role(self, channel: ChannelInfo, member: Member, stated: Role) -> Role:
        for each in (channel.id, channel.workspace.id, member.id):
            self._own(each)
        if member.id in self._owner_ids:
            return Role.OWNER
        return Role.ADMIN if channel.is_direct else min(stated, Role.ADMIN)

    def _own(self, qualified_id: str) -> str:
        """Refuse another platform's id, which could map itself or pass for somebody there."""
        if platform_of(qualified_id) != self._platform.name:
            raise ValueError(f"the id {qualified_id!r} must begin with '{self._platform.name}:'")
        return qualified_id
