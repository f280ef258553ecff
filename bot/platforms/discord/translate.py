"""Converts Discord's messages to `IncomingMessage`, with their markup made readable."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

import discord

from bot.core.clock import to_milliseconds
from bot.core.formatting.discord_content import Component, layout_extras, poll_result, text_with_layout
from bot.core.formatting.discord_markup import readable
from bot.core.messages import BotAddressedBy, ChannelInfo, IncomingMessage, MessageExtra, MessageExtraKind, poll_extra
from bot.platforms.discord.identity import User, qualified, role_ids, time_of, to_channel_info, to_member
from bot.platforms.discord.permissions import may_be_named
from repositories.records import SELF_ID, AuthorKind, Member, Poll, ReactionCount, ReactionKind, Role

UNKNOWN_PERSONA = "unknown"  # only a turn knows whose post it is, and has written that down if it was ours
NO_PERMISSIONS = discord.Permissions.none()
SPOKEN_TYPES = frozenset(
    {
        discord.MessageType.default,
        discord.MessageType.reply,
        discord.MessageType.chat_input_command,
        discord.MessageType.context_menu_command,
        discord.MessageType.poll_result,
    }
)


@dataclass(frozen=True)
class DiscordMessageTranslator:
    """Works out a Discord message's author, role, text and extras, and whether it addresses the bot."""

    bot_id: int
    bot_name: str
    owner_ids: Collection[str]
    application_id: int
    webhook_ids: Collection[int]

    def is_own(self, message: discord.Message) -> bool:
        return message.author.id == self.bot_id or self._is_persona_post(message)

    def is_answer(self, message: discord.Message) -> bool:
        """Whether it is the bot's answer to a command."""
        return message.author.id == self.bot_id and bool(message.webhook_id)

    def _is_persona_post(self, message: discord.Message) -> bool:
        """Whether one of our webhooks posted it. The application's id tells even after the webhook is deleted."""
        is_ours = message.webhook_id in self.webhook_ids or message.application_id == self.application_id
        return is_ours and _is_webhook_post(message) and message.author.id != self.bot_id

    def role(self, user: User, permissions: discord.Permissions | None = None) -> Role:
        if qualified(user.id) in self.owner_ids:
            return Role.OWNER
        if permissions is None:  # everyone is the admin of their own DM
            return Role.ADMIN
        return Role.ADMIN if permissions.manage_guild or permissions.administrator else Role.MEMBER

    def incoming(self, message: discord.Message, channel_info: ChannelInfo | None = None) -> IncomingMessage | None:
        """Convert a message. None for Discord's notices, and for our answers to commands that have no picture."""
        channel_info = channel_info or to_channel_info(message.channel, message.author)
        if message.type is discord.MessageType.thread_starter_message:
            return self._thread_starter(message, channel_info)
        is_answer = self.is_answer(message)  # it may repeat the caller's words, which are not ours
        if message.type not in SPOKEN_TYPES or (is_answer and not _shows_a_picture(message)):
            return None
        if message.type is discord.MessageType.poll_result and self.is_own(message):
            return None  # it would pass for a reply, and the closed poll says as much
        joined_at = message.guild and message.guild.me and message.guild.me.joined_at
        reference = message.reference if message.type is discord.MessageType.reply else None
        parent = reference.resolved if reference and isinstance(reference.resolved, discord.Message) else None
        permissions = getattr(message.author, "guild_permissions", NO_PERMISSIONS)
        is_foreign_post = _is_webhook_post(message) and not self._is_persona_post(message)
        return IncomingMessage(
            channel_info,
            str(message.id),
            self._author(message),
            "" if is_answer else self._readable(_text(message), message),
            time_of(message.id),
            self.role(message.author, None if channel_info.is_direct else permissions),
            self._addressing(message, parent),
            tuple(self._extras(message)),
            reply_to=str(reference.message_id) if reference else None,
            quoted=self.incoming(parent, channel_info) if parent else None,
            edited_at=to_milliseconds(message.edited_at) if message.edited_at else 0,
            is_background=bool(joined_at and time_of(message.id) < to_milliseconds(joined_at)),
            role_ids=role_ids(message.author),
            via=qualified(message.application_id or message.author.id) if is_foreign_post else None,
            addressee_id=_addressee_id(message, parent) if self.is_own(message) else None,
            poll=_open_poll(message.poll) if message.poll else None,
            counts=tuple(_counts(message)),
        )

    def _thread_starter(self, notice: discord.Message, thread: ChannelInfo) -> IncomingMessage | None:
        original = notice.reference and notice.reference.resolved
        copy = self.incoming(original, thread) if isinstance(original, discord.Message) else None
        return copy and replace(copy, reply_to=None, quoted=None, is_background=True)

    def _author(self, message: discord.Message) -> Member:
        author = message.author
        if self._is_persona_post(message):
            return Member(SELF_ID, author.name, AuthorKind.SELF, UNKNOWN_PERSONA)
        if self.is_own(message):
            return Member(SELF_ID, self.bot_name, AuthorKind.SELF)
        if _is_webhook_post(message):  # one webhook speaks under many names
            return Member(qualified(f"{author.id}/{author.name}"), author.name, AuthorKind.BOT)
        return Member(qualified(author.id), author.display_name, AuthorKind.BOT) if author.bot else to_member(author)

    def _addressing(self, message: discord.Message, parent: discord.Message | None) -> BotAddressedBy | None:
        if "<@" in (text := _text(message)):
            if f"<@{self.bot_id}>" in text or f"<@!{self.bot_id}>" in text:
                return BotAddressedBy.MENTION
            if message.guild and (role := message.guild.self_role) and role.mention in text:
                return BotAddressedBy.ROLE
        return BotAddressedBy.REPLY if parent and self.is_own(parent) else None

    def _extras(self, message: discord.Message) -> Iterator[MessageExtra]:
        if message.type is discord.MessageType.poll_result:
            yield poll_result({each.name or "": each.value or "" for embed in message.embeds for each in embed.fields})
            return
        for snapshot in message.message_snapshots:
            yield MessageExtra(MessageExtraKind.FORWARD, self._readable(_text(snapshot), message))
        holders: list[discord.Message | discord.MessageSnapshot] = [message, *message.message_snapshots]
        for holder in holders:
            yield from (
                MessageExtra(MessageExtraKind.EMBED, self._readable(text, message))
                for text in map(_embed_text, holder.embeds)
                if text
            )
            yield from (MessageExtra(MessageExtraKind.ATTACHMENT, each.filename) for each in holder.attachments)
            yield from (MessageExtra(MessageExtraKind.STICKER, each.name) for each in holder.stickers)
            if (components := _components(holder)) and not self.is_own(message):
                yield from layout_extras(components)
        if message.poll:
            yield _poll(message.poll)

    def _readable(self, text: str, message: discord.Message) -> str:
        return readable(text, lambda sigil, target: self._name(sigil, target, message))

    def _name(self, sigil: str, target: int, message: discord.Message) -> str | None:
        guild = message.guild
        if sigil == "#":
            channel = guild and guild.get_channel_or_thread(target)
            return channel.name if channel and may_be_named(channel, message.channel.id) else None
        if sigil == "@&":
            role = guild and guild.get_role(target)
            return (self.bot_name if role and guild and role == guild.self_role else role.name) if role else None
        if target == self.bot_id:
            return self.bot_name
        return next((user.display_name for user in message.mentions if user.id == target), None)


def with_forwarded_mentions(payload: Any) -> Any:
    """Add the users that a message's forwards mention to its own mentions. discord.py would drop them."""
    if snapshots := payload.get("message_snapshots"):
        forwarded = [user for each in snapshots for user in each["message"].get("mentions", ())]
        payload = payload | {"mentions": [*payload.get("mentions", ()), *forwarded]}
    if parent := payload.get("referenced_message"):
        payload = payload | {"referenced_message": with_forwarded_mentions(parent)}
    return payload


def _text(message: discord.Message | discord.MessageSnapshot) -> str:
    components = _components(message)
    return text_with_layout(message.content, components) if components else message.content


def _components(message: discord.Message | discord.MessageSnapshot) -> list[Component]:
    """Return the components as JSON. discord.py leaves the attribute unset if the payload lacks the field."""
    return [each.to_dict() for each in getattr(message, "components", ())]


def emoji_text(emoji: discord.PartialEmoji | discord.Emoji | str) -> str:
    """Return an emoji as its character, or a custom one as its name. A deleted one has none."""
    return emoji if isinstance(emoji, str) else f":{emoji.name or 'emoji'}:" if emoji.id else emoji.name


def _counts(message: discord.Message) -> Iterator[ReactionCount]:
    """Count the reactions, without the bot's own, and the votes if Discord has sent any."""
    for each in message.reactions:
        yield ReactionCount(ReactionKind.EMOJI, emoji_text(each.emoji), each.count - each.me)
    if (poll := message.poll) and poll.total_votes and not poll.is_finalized():
        yield from (ReactionCount(ReactionKind.VOTE, str(each.id), each.vote_count) for each in poll.answers)


def _open_poll(poll: discord.Poll) -> Poll | None:
    options = {str(each.id): each.text for each in poll.answers}
    return None if poll.is_finalized() else Poll(poll.question, options, len(options) if poll.multiple else 1)


def _poll(poll: discord.Poll) -> MessageExtra:
    """Describe a poll. The counts of an open one are kept apart, since they change with every vote."""
    if still_open := _open_poll(poll):
        return poll_extra(still_open)
    counts = " / ".join(f"{answer.text}: {answer.vote_count}" for answer in poll.answers)
    return MessageExtra(MessageExtraKind.CLOSED_POLL, f"{poll.question} ({counts})")


def _addressee_id(own: discord.Message, parent: discord.Message | None) -> str | None:
    asker = own.interaction_metadata.user if own.interaction_metadata else parent.author if parent else None
    return qualified(asker.id) if asker and not asker.bot else None


def _is_webhook_post(message: discord.Message) -> bool:
    return bool(message.webhook_id) and not message.interaction_metadata


def _shows_a_picture(message: discord.Message) -> bool:
    is_public = not message.flags.ephemeral
    return is_public and any((each.content_type or "").startswith("image/") for each in message.attachments)


def _embed_text(embed: discord.Embed) -> str:
    fields = (f"{field.name}: {field.value}" for field in embed.fields)
    return "\n".join(filter(None, (embed.author.name, embed.title, embed.description, *fields, embed.footer.text)))
