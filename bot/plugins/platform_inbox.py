"""Defines `PlatformInbox`, through which a platform tells the bot what has happened."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import replace

from bot.chat.intake.intake import Intake
from bot.commands.framework.call import Reply
from bot.commands.framework.router import CommandRouter
from bot.commands.framework.text_inbox import TextPlatformInbox
from bot.commands.general.help import about_topic, by_topic
from bot.core.messages import ChannelInfo, IncomingMessage, platform_of
from bot.core.platform.protocol import Platform, TextCommandPlatform
from bot.core.uploads import Upload
from bot.memory.member_merging import merge_members
from locales import DEFAULT_LANGUAGE
from repositories.messages.reactions import ReactionChange
from repositories.records import Role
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
        """Apply a change in someone's reactions to a message, or in their votes in its poll.

        For a message in a topic, the id of its chat will do.
        """
        room = await self._intake.rooms.find(self._own(conversation_id))
        topic_id = await room.store.timeline.thread_with(room.id, change.message_id) if room else None
        await self._text_inbox.reacted(topic_id or conversation_id, change)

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

    async def moved(self, earlier_id: str, chat_id: str) -> None:
        """Carry a chat's mapping and all its memory over to its new id. Its messages' ids must not be used again."""
        intake = self._intake
        async with intake.in_order(self._own(earlier_id)), intake.pipeline.channel_locks.hold(earlier_id):
            await self._storage.directory.move(earlier_id, self._own(chat_id))
        await intake.catch_up(chat_id)

    async def enabled_chats(self) -> list[str]:
        """The ids of this platform's shared chats that are enabled."""
        return [each for each in await self._storage.directory.homes() if platform_of(each) == self._platform.name]

    async def same_person(self, earlier_id: str, member_id: str) -> None:
        """Make one member of two ids that have turned out to be one person's."""
        await merge_members(self._storage, self._own(earlier_id), self._own(member_id))

    async def pressed(self, press: IncomingMessage, acknowledge: Callable[[Reply], Awaitable[bool]]) -> None:
        """Run a pressed button. `press` has an id of its own, the button's line as text, and its message as `reply_to`.

        `acknowledge` gets the answer first. Kith posts it, unless that has shown it to the presser and returns true.
        """
        assert isinstance(self._platform, TextCommandPlatform)
        await self._text_inbox.pressed(self._platform, self._checked(press), acknowledge)

    def command_menus(self, role: Role) -> dict[str | None, dict[str, str]]:
        """Describe each top-level command that this role may use, by language code and name. None is the default."""
        catalog = self._router.catalog
        topics = by_topic([each for each in self._router.commands if each.is_listed and each.role <= role])
        return {
            None if tag == DEFAULT_LANGUAGE else tag.partition("-")[0]: {
                topic: about_topic(commands, catalog.texts(tag)) for topic, commands in topics.items()
            }
            for tag in catalog.languages
        }

    def _checked(self, message: IncomingMessage) -> IncomingMessage:
        for each in (message.channel.id, message.channel.workspace.id, message.author.id):
            self._own(each)
        if message.author.id in self._owner_ids:
            return replace(message, role=Role.OWNER)
        return replace(message, role=Role.ADMIN if message.channel.is_direct else min(message.role, Role.ADMIN))

    def _own(self, qualified_id: str) -> str:
        """Refuse another platform's id, which could map itself or pass for somebody there."""
        if platform_of(qualified_id) != self._platform.name:
            raise ValueError(f"the id {qualified_id!r} must begin with '{self._platform.name}:'")
        return qualified_id
