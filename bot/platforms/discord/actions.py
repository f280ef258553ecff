"""Carries out the chat actions of tools on Discord: files, stickers, polls, reactions, pins and threads."""

import contextlib
import io
from collections.abc import Collection, Sequence
from datetime import timedelta
from functools import partial
from typing import Any

import discord

from bot.core.formatting.splitting import utf16_length
from bot.core.messages import platform_of
from bot.core.platform.actions import LARGEST_PICTURE, MOST_PICTURES, Capabilities, PlatformActions
from bot.core.platform.bridge import BRIDGED_PLATFORM
from bot.core.platform.errors import PlatformError, PlatformRefused
from bot.core.uploads import Upload
from bot.platforms.discord.client import DiscordClient
from bot.platforms.discord.identity import snowflake
from bot.platforms.discord.rest import NO_PINGS, request
from repositories.groups.conversations import Conversation
from repositories.messages.media import MediaRepository
from repositories.records import Poll, Role
from tools import Ability, OutgoingFile

UPLOAD_SECONDS = 120
DEFAULT_UPLOAD_LIMIT = 20 << 20  # discord.py 2.7 still has 10 MiB
PICTURE_TYPES = ("image/png", "image/jpeg", "image/webp", "image/gif")
MOST_ANSWERS, LONGEST_ANSWER, POLL_DURATION = 10, 55, timedelta(hours=24)
OVER_A_BRIDGE = frozenset({Ability.FILE, Ability.VOICE})  # all that the asker would get to see
IN_A_DM = Capabilities(
    frozenset({Ability.FILE, Ability.VOICE, Ability.REACT, Ability.PIN, Ability.POLL}), DEFAULT_UPLOAD_LIMIT
)


class DiscordActions(PlatformActions):
    """Performs chat actions on Discord, and reports which ones both the bot and the askers are permitted."""

    def __init__(self, client: DiscordClient) -> None:
        self._client = client

    async def capabilities(self, conversation: Conversation, member_ids: Collection[str], role: Role) -> Capabilities:
        if conversation.is_direct:
            return IN_A_DM
        channel = self._channel(conversation.id)
        if not channel or not channel.guild.me or (isinstance(channel, discord.Thread) and not channel.parent):
            return Capabilities()
        guild = channel.guild
        abilities = _abilities(channel, guild.me)
        for member_id in member_ids:
            if platform_of(member_id) == BRIDGED_PLATFORM:
                abilities &= OVER_A_BRIDGE
                continue
            member = await self._member(guild, member_id)
            abilities &= _abilities(channel, member) if member else frozenset()
        stickers = tuple(sorted({each.name for each in guild.stickers if each.available}))
        largest_file = max(guild.filesize_limit, DEFAULT_UPLOAD_LIMIT)
        return Capabilities(abilities if stickers else abilities - {Ability.STICKER}, largest_file, stickers)

    async def send_file(
        self, conversation_id: str, file: OutgoingFile, caption: str, *, key: str, reply_to: str | None = None
    ) -> str:
        message: dict[str, Any] = {"content": caption or None, "file": to_attachment(file)}
        channel = self._channel(conversation_id)
        if reply_to and channel and channel.permissions_for(channel.guild.me).read_message_history:
            message["reference"] = self._message(conversation_id, reply_to).to_reference(fail_if_not_exists=False)
        return await self._post(conversation_id, key, **message)

    async def send_sticker(self, conversation_id: str, name: str, *, key: str) -> str:
        channel = self._channel(conversation_id)
        if not (sticker := channel and discord.utils.get(channel.guild.stickers, name=name, available=True)):
            raise PlatformRefused("the server has no such sticker")
        return await self._post(conversation_id, key, stickers=[sticker])

    async def send_poll(self, conversation_id: str, poll: Poll, *, key: str) -> str:
        labels = poll.options.values()
        if len(labels) > MOST_ANSWERS or max(map(utf16_length, labels)) > LONGEST_ANSWER:
            raise PlatformRefused("the poll has too many answers, or too long a one")
        native = discord.Poll(poll.question, POLL_DURATION)
        for label in labels:
            native.add_answer(text=label)
        return await self._post(conversation_id, key, poll=native)

    async def files(self, conversation_id: str, message_id: str, media: MediaRepository) -> Sequence[Upload]:
        attached = await self._attachments(conversation_id, message_id)
        return [Upload(each.filename, each.size, partial(_download, each)) for each in attached]

    async def pictures(self, conversation_id: str, message_id: str, media: MediaRepository) -> Sequence[bytes]:
        attached = await self._attachments(conversation_id, message_id)
        wanted = [each for each in attached if each.content_type in PICTURE_TYPES and each.size <= LARGEST_PICTURE]
        return [await _download(each) for each in wanted[:MOST_PICTURES]]

    async def react(self, conversation_id: str, message_id: str, author_id: str, emoji: str) -> None:
        await request(self._message(conversation_id, message_id).add_reaction(emoji))

    async def pin(self, conversation_id: str, message_id: str) -> None:
        await request(self._message(conversation_id, message_id).pin())

    async def create_thread(self, conversation_id: str, message_id: str, name: str) -> None:
        await request(
            self._client.http.start_thread_with_message(
                snowflake(conversation_id), message_id, name=name, auto_archive_duration=1440
            )
        )

    async def _attachments(self, conversation_id: str, message_id: str) -> list[discord.Attachment]:
        """Fetch the message again for its attachments, because their URLs expire."""
        message = await request(self._message(conversation_id, message_id).fetch())
        return [*message.attachments, *(each for copy in message.message_snapshots for each in copy.attachments)]

    async def _post(self, conversation_id: str, key: str, **message: Any) -> str:
        channel = self._client.get_partial_messageable(snowflake(conversation_id))
        sending = channel.send(**message, nonce=key, allowed_mentions=NO_PINGS)
        return str((await request(sending, UPLOAD_SECONDS)).id)

    async def _member(self, guild: discord.Guild, member_id: str) -> discord.Member | None:
        """Find a member in the cache that live messages fill, or else ask Discord."""
        with contextlib.suppress(ValueError, PlatformError):  # a webhook is no member, and its id no snowflake
            user_id = snowflake(member_id)
            return self._client.recent_members.get(guild.id, user_id) or await request(guild.fetch_member(user_id))
        return None

    def _channel(self, conversation_id: str) -> discord.abc.GuildChannel | discord.Thread | None:
        channel = self._client.get_channel(snowflake(conversation_id))
        return channel if isinstance(channel, discord.abc.GuildChannel | discord.Thread) else None

    def _message(self, conversation_id: str, message_id: str) -> discord.PartialMessage:
        return self._client.get_partial_messageable(snowflake(conversation_id)).get_partial_message(int(message_id))


async def _download(attachment: discord.Attachment) -> bytes:
    return await request(attachment.read())


def to_attachment(file: OutgoingFile) -> discord.File:
    return discord.File(io.BytesIO(file.data), file.name)


def _abilities(channel: discord.abc.GuildChannel | discord.Thread, member: discord.Member) -> frozenset[Ability]:
    may = channel.permissions_for(member)
    may_post = may.send_messages_in_threads if isinstance(channel, discord.Thread) else may.send_messages
    has_threads = isinstance(channel, discord.TextChannel)
    granted = {
        Ability.FILE: may_post and may.attach_files,
        Ability.VOICE: may_post and may.attach_files,
        Ability.STICKER: may_post,
        Ability.POLL: may_post and may.send_polls,
        Ability.REACT: may.read_message_history and may.add_reactions,
        Ability.PIN: may.read_message_history and may.pin_messages and not isinstance(channel, discord.VoiceChannel),
        Ability.THREAD: may.read_message_history and may.create_public_threads and has_threads,
    }
    return frozenset(ability for ability, is_granted in granted.items() if is_granted)
