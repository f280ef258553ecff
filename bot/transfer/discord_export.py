"""Reads DiscordChatExporter's JSON into the messages that the live bot would have seen, under the same ids."""

import re
import reprlib
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import BinaryIO, TypeVar

from pydantic import ValidationError

from bot.core.formatting.discord_content import layout_extras, poll_result, text_with_layout
from bot.core.formatting.discord_markup import readable
from bot.core.messages import ChannelInfo, ChatWorkspace, IncomingMessage, MessageExtra, MessageExtraKind
from bot.transfer.discord_schema import (
    DiscordExportModel,
    ExportedChannel,
    ExportedEmbed,
    ExportedGuild,
    ExportedMessage,
    ExportedMessageBody,
)
from bot.transfer.json_stream import JsonStream
from bot.transfer.reader import ImportItem, ImportNotice
from locales import Refusal
from repositories.records import AuthorKind, Member
from tools.decoding import peek_text

P = TypeVar("P", bound=DiscordExportModel)
SIGNATURE = re.compile(r'\s*\{.*?"(?:guild|timestampEdited)"\s*:', re.DOTALL)
# The exporter writes a type's name, or its number if it has no name for it. 20 and 23 are answers to commands.
SPOKEN_TYPES = frozenset({"default", "0", "reply", "19", "chatinputcommand", "20", "contextmenucommand", "23"})
POLL_RESULTS = frozenset({"pollresult", "46"})
DIRECT = frozenset({"DirectTextChat", "1"})
OUTSIDE_SERVERS = DIRECT | {"DirectGroupTextChat", "3"}
PUBLIC_THREADS = frozenset({"GuildNewsThread", "10", "GuildPublicThread", "11"})
SHARED = PUBLIC_THREADS | {"GuildTextChat", "0", "GuildVoiceChat", "2", "GuildNews", "5", "GuildStageVoice", "13"}
WEBHOOK_DISCRIMINATOR = "0000"


class DiscordExportReader:
    """Reads one channel's JSON file from DiscordChatExporter, a message at a time."""

    def recognises(self, head: bytes) -> bool:
        return bool(SIGNATURE.match(peek_text(head)))

    def read(self, file: BinaryIO) -> Iterator[ImportItem]:
        yield (channel := _read_channel(JsonStream(file)))
        stream, stated, total, notices = JsonStream(file), None, None, Counter[str]()
        names: dict[str, str] = {}  # by id, of all who were seen so far: a forward does not list its mentions
        for key in stream.keys():  # noqa: SIM118
            if key == "messages" and stream.is_at_array:
                total = 0
                for total, raw in enumerate(stream.items(), 1):
                    message = _parse(ExportedMessage, raw, f"messages[{total - 1}]")
                    names.update((each.id, each.display_name) for each in (message.author, *(message.mentions or ())))
                    if (kind := message.type.strip().casefold()) in SPOKEN_TYPES:
                        yield _incoming(message, channel, names)
                    elif kind in POLL_RESULTS and (result := _poll_result(message)):
                        yield IncomingMessage(
                            channel, message.id, _author(message), "", message.timestamp, extras=(result,)
                        )
                    else:
                        notices[message.type] += 1
            elif key == "messageCount":
                stated = stream.value()
            else:
                stream.skip()
        stream.finish()
        if total is None:
            raise Refusal("transfer.discord.incomplete", part="messages")
        if notices:
            types = ", ".join(f"{name} ({count})" for name, count in notices.most_common())
            yield ImportNotice("notices", {"types": types})
        if isinstance(stated, int) and stated != total:
            yield ImportNotice("miscounted", {"stated": stated, "found": total})


def _read_channel(stream: JsonStream) -> ChannelInfo:
    """Read the server and the channel in a first pass, which is short unless some tool put the messages first."""
    guild = channel = None
    for key in stream.keys():  # noqa: SIM118
        if key == "guild":
            guild = _parse(ExportedGuild, stream.value(), key)
        elif key == "channel":
            channel = _parse(ExportedChannel, stream.value(), key)
        else:
            stream.skip()
        if guild and channel:
            return _channel_info(guild, channel)
    raise Refusal("transfer.discord.incomplete", part="channel" if guild else "guild")


def _parse(model: type[P], raw: object, path: str) -> P:
    try:
        return model.model_validate(raw)
    except ValidationError as error:
        fault = error.errors()[0]
        path += "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in fault["loc"])
        cause = {"missing": "missing", "value_error": fault.get("ctx", {}).get("error")}.get(fault["type"], "type")
        raise Refusal(f"transfer.field.{cause}", path=path, value=reprlib.repr(fault["input"])) from None


def _qualified(snowflake: str) -> str:
    return f"discord:{snowflake}"


def _channel_info(guild: ExportedGuild, channel: ExportedChannel) -> ChannelInfo:
    channel_id, name = _qualified(channel.id), channel.name or channel.id
    if channel.type in OUTSIDE_SERVERS:
        return ChannelInfo(
            channel_id, name, ChatWorkspace(channel_id, name), is_public=False, is_direct=channel.type in DIRECT
        )
    parent = channel.category_id if channel.type in PUBLIC_THREADS else None
    workspace = ChatWorkspace(_qualified(guild.id), guild.name or guild.id)
    return ChannelInfo(
        channel_id, name, workspace, is_public=channel.type in SHARED, follows_id=parent and _qualified(parent)
    )


def _incoming(message: ExportedMessage, channel: ChannelInfo, names: Mapping[str, str]) -> IncomingMessage:
    return IncomingMessage(
        channel,
        message.id,
        _author(message),
        _text(message, names),
        message.timestamp,
        extras=tuple(_extras(message, names)),
        reply_to=_replied_to(message, channel),
        edited_at=message.timestamp_edited or 0,
    )


def _author(message: ExportedMessage) -> Member:
    author = message.author
    if author.is_bot and author.discriminator == WEBHOOK_DISCRIMINATOR and not message.interaction:
        return Member(_qualified(f"{author.id}/{author.name}"), author.name, AuthorKind.BOT)
    return Member(_qualified(author.id), author.display_name, AuthorKind.BOT if author.is_bot else AuthorKind.PERSON)


def _replied_to(message: ExportedMessage, channel: ChannelInfo) -> str | None:
    """Return the id of the message that this one replies to.

    Forwards and crossposts have a reference too, and old exports give a reply the type Default.
    """
    if not (reference := message.reference) or reference.type == "Forward":
        return None
    is_here = not reference.channel_id or _qualified(reference.channel_id) == channel.id
    return reference.message_id if is_here else None


def _extras(message: ExportedMessage, names: Mapping[str, str]) -> Iterator[MessageExtra]:
    if forwarded := message.forwarded_message:
        yield MessageExtra(MessageExtraKind.FORWARD, _text(forwarded, names))
    for body in filter(None, (message, forwarded)):
        for text in filter(None, map(_embed_text, body.embeds or ())):
            yield MessageExtra(MessageExtraKind.EMBED, _readable(text, names))
        for attachment in body.attachments or ():
            yield MessageExtra(MessageExtraKind.ATTACHMENT, attachment.file_name)
        for sticker in body.stickers or ():
            yield MessageExtra(MessageExtraKind.STICKER, sticker.name or "")
        yield from layout_extras(body.components or ())


def _poll_result(message: ExportedMessage) -> MessageExtra | None:
    fields = {each.name: each.value for embed in message.embeds or () for each in embed.fields or ()}
    return poll_result(fields) if fields else None


def _text(body: ExportedMessageBody, names: Mapping[str, str]) -> str:
    return _readable(text_with_layout(body.content or "", body.components or ()), names)


def _embed_text(embed: ExportedEmbed) -> str:
    author, footer = embed.author.name if embed.author else None, embed.footer.text if embed.footer else None
    fields = (f"{field.name}: {field.value}" for field in embed.fields or ())
    return "\n".join(filter(None, (author, embed.title, embed.description, *fields, footer)))


def _readable(text: str, names: Mapping[str, str]) -> str:
    """Spell out Discord's markup. The exporter has done so already, unless it ran with `--markdown false`."""
    return readable(text, lambda sigil, target: names.get(str(target)))
