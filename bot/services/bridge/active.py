"""Holds a bridge's two connected ends, and decides how a message from one side looks on the other."""

import hashlib
import re
from dataclasses import dataclass, replace

from bot.chat.rooms import Room
from bot.core.formatting.splitting import split_message
from bot.core.messages import ChannelInfo, IncomingMessage, platform_of
from bot.core.platform.bridge import BRIDGED_PLATFORM, COPY_MARK, BridgeablePlatform
from bot.core.platform.protocol import Platform
from bot.core.platform.senders import (
    BLOCK_MARKDOWN,
    NamePrefixSender,
    PlatformMessageSender,
    SenderProfile,
    sender_with_profile,
)
from bot.core.transcript import plain_name
from repositories.messages.bridged_messages import BridgedMessageRepository
from repositories.messages.bridges import MatrixBridge
from repositories.records import AuthorKind, Member, Role

MARKUP = re.compile(r"[*_~`|\\<>]")


@dataclass(frozen=True)
class BridgeCopyPoster:
    """Posts copies of one author's messages on one side of a bridge, under their name or after a label."""

    platform: Platform
    where: str
    sender: PlatformMessageSender
    mark: str = ""
    label: str = ""
    profile_name: str = ""

    def texts(self, text: str) -> list[str]:
        """Split the text into marked messages. A code fence works only at the start of a line, so it gets a new one."""
        parts = split_message(self.platform.format(text), self.sender.traits.message_length - 2)
        return [self.mark + ("\n" if self.mark and BLOCK_MARKDOWN.match(part) else "") + part for part in parts]

    def is_its_own(self, post: IncomingMessage) -> bool:
        return post.author.name == self.profile_name or post.text.startswith(self.mark + self.label)


@dataclass(frozen=True)
class ActiveBridge:
    """A bridge whose two platforms are both running here: `near` has the conversation, `far` the Matrix room."""

    bridge: MatrixBridge
    room: Room  # the conversation
    near: Platform
    far: BridgeablePlatform

    @property
    def bridged_messages(self) -> BridgedMessageRepository:
        return self.room.store.bridged_messages(self.bridge)

    def key(self, *parts: object) -> str:
        return hashlib.sha256(repr((self.bridge.room_id, *parts)).encode()).hexdigest()[:24]

    def poster(self, author: Member, is_inbound: bool, *, is_reply: bool = False) -> BridgeCopyPoster:
        """Choose how this author's copies are posted.

        A reply gets a label, since a post under their name cannot quote.
        """
        platform, where = (self.near, self.room.id) if is_inbound else (self.far, self.bridge.room_id)
        if author.kind is AuthorKind.SELF and not author.persona_id:
            return BridgeCopyPoster(platform, where, platform)
        name, texts = MARKUP.sub("", plain_name(author.name)).strip() or "?", self.room.texts
        label = texts("bridge.label.inbound" if is_inbound else "bridge.label.outbound", name=name)
        mark = "" if author.persona_id else _mark_for(platform)  # a reply to a persona's copy is for the bot
        sender, profile = NamePrefixSender(platform, label, mark), SenderProfile(texts("bridge.label.face", name=name))
        shown = sender if is_reply else sender_with_profile(profile, sender, platform, where)
        return BridgeCopyPoster(platform, where, shown, mark, label, profile.name)

    async def as_said_here(self, message: IncomingMessage) -> IncomingMessage:
        """Recast a Matrix message as one of the conversation. Its author is a plain member, whatever they are there."""
        reply_to = await self.bridged_messages.id_in_timeline(message.reply_to) if message.reply_to else None
        channel = ChannelInfo.of(self.room.conversation)
        return replace(message, channel=channel, role=Role.MEMBER, role_ids=frozenset(), reply_to=reply_to)


def _mark_for(platform: Platform) -> str:
    """The mark that tells our copies from other messages.

    A platform that takes no keys gets none: it never hands our messages back, and the mark could spoil its markup.
    """
    return COPY_MARK if platform.traits.sends_once_per_key else ""


def is_from_matrix(member: Member) -> bool:
    return platform_of(member.id) == BRIDGED_PLATFORM
