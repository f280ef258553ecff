"""The `Platform` protocol on Discord's REST API."""

import contextlib
from collections.abc import AsyncGenerator, Iterator

import aiohttp
import discord

from bot.core.messages import Incoming
from bot.core.platform import MessageGone, PlatformRefused, PlatformUnavailable, Traits
from bot.core.tables import flatten_tables
from bot.platforms.discord.client import KithClient
from bot.platforms.discord.identity import NAME, snowflake, to_place
from repositories.conversations import Conversation

MESSAGE_LENGTH = 2000
UNKNOWN_MESSAGE, CANNOT_REPLY_WITHOUT_HISTORY = 10008, 160002
NOT_IN_THE_SERVER = (10004, 10007, 10013)  # unknown server, member or user
TRAITS = Traits(
    MESSAGE_LENGTH,
    edit_interval=1.3,  # with the final edit, this stays within five in five seconds
    typing_interval=8,
    sends_once_per_key=True,
    speaks_when_unmapped=True,
)


class DiscordPlatform:
    name = NAME

    def __init__(self, client: KithClient, traits: Traits = TRAITS) -> None:
        self._client, self.traits = client, traits

    def format(self, markdown: str) -> str:
        return flatten_tables(markdown)

    async def send(self, conversation_id: str, text: str, *, key: str, reply_to: str | None = None) -> str:
        channel = self._channel(conversation_id)
        with _translated_errors():
            try:
                message = await _post(channel, text, key, reply_to)
            except discord.HTTPException as error:
                if error.code != CANNOT_REPLY_WITHOUT_HISTORY:
                    raise
                message = await _post(channel, text, key, None)
        if message.content != text.strip():  # Discord knew the key, and has returned the earlier message
            await self.edit(conversation_id, str(message.id), text)
        return str(message.id)

    async def edit(self, conversation_id: str, message_id: str, text: str) -> None:
        with _translated_errors():
            message = self._channel(conversation_id).get_partial_message(int(message_id))
            await message.edit(content=text, allowed_mentions=discord.AllowedMentions.none())

    async def delete(self, conversation_id: str, message_id: str) -> None:
        with contextlib.suppress(MessageGone), _translated_errors():
            await self._channel(conversation_id).get_partial_message(int(message_id)).delete()

    async def show_typing(self, conversation_id: str) -> None:
        with _translated_errors():
            await self._channel(conversation_id).typing()

    async def has_member(self, home_id: str, member_id: str) -> bool:
        guild_id, user_id = snowflake(home_id), snowflake(member_id)
        with _translated_errors():
            try:
                await self._client.http.get_member(guild_id, user_id)
            except discord.HTTPException as error:
                if error.code in NOT_IN_THE_SERVER:
                    return False
                if not (guild := self._client.get_guild(guild_id)):
                    raise
                # The gateway knows too, though it allows far fewer requests.
                return any(each.id == user_id for each in await guild.query_members(user_ids=[user_id], cache=False))
        return True

    def link(self, conversation: Conversation, message_id: str) -> str:
        server = "@me" if conversation.is_direct else conversation.home_id.removeprefix(f"{NAME}:")
        return f"https://discord.com/channels/{server}/{conversation.id.removeprefix(f'{NAME}:')}/{message_id}"

    async def history(self, conversation_id: str) -> AsyncGenerator[Incoming]:
        channel_id = snowflake(conversation_id)
        with _translated_errors():
            channel = self._client.get_channel(channel_id) or await self._client.fetch_channel(channel_id)
            if not isinstance(channel, discord.abc.Messageable) or not _may_read_history(channel):
                return
            place = to_place(channel)
            async for message in channel.history(limit=None):
                if incoming := self._client.translator.incoming(message, place):
                    yield incoming

    def _channel(self, conversation_id: str) -> discord.PartialMessageable:
        return self._client.get_partial_messageable(snowflake(conversation_id))


async def _post(channel: discord.PartialMessageable, text: str, key: str, reply_to: str | None) -> discord.Message:
    nobody = discord.AllowedMentions.none()
    if not reply_to:
        return await channel.send(text, nonce=key, allowed_mentions=nobody)
    question = discord.MessageReference(message_id=int(reply_to), channel_id=channel.id, fail_if_not_exists=False)
    return await channel.send(text, nonce=key, allowed_mentions=nobody, reference=question)


def _may_read_history(channel: object) -> bool:
    """Refused requests count toward a ban, so those that are sure to be refused are not made."""
    if isinstance(channel, discord.Thread):
        channel = channel.parent
    if not isinstance(channel, discord.abc.GuildChannel) or not channel.guild.me:
        return True
    return channel.permissions_for(channel.guild.me).read_message_history


@contextlib.contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except discord.HTTPException as error:
        if error.code == UNKNOWN_MESSAGE:
            raise MessageGone(str(error)) from error
        raise (PlatformUnavailable if error.status >= 500 or error.status == 429 else PlatformRefused)(
            str(error)
        ) from error
    except (aiohttp.ClientError, OSError) as error:
        raise PlatformUnavailable(repr(error)) from error
