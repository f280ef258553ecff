"""A bridge with both its ends at hand, and how a message of one side looks on the other."""

import hashlib
import re
from dataclasses import dataclass, replace

from bot.chat.rooms import Room
from bot.core.bridging import COPY_MARK, FAR_PLATFORM, FarEnd
from bot.core.messages import Home, Incoming, Place, platform_of
from bot.core.platform import Platform
from bot.core.splitting import split_message
from bot.core.transcript import plain_name
from repositories.bridges import Bridge
from repositories.crossings import Crossings
from repositories.records import Member, Role

MARKUP = re.compile(r"[*_~`|\\<>]")
STARTS_A_BLOCK = re.compile(r"```|~~~|[>#]|[-*+] |\d+\. |\|")


@dataclass(frozen=True)
class Span:
    bridge: Bridge
    room: Room  # the conversation
    near: Platform
    far: FarEnd

    @property
    def crossings(self) -> Crossings:
        return self.room.store.crossings(self.bridge)

    def side(self, is_inbound: bool) -> tuple[Platform, str]:
        """The platform and the conversation in which such copies are posted."""
        return (self.near, self.room.id) if is_inbound else (self.far, self.bridge.room_id)

    def key(self, *parts: object) -> str:
        return hashlib.sha256(repr((self.bridge.room_id, *parts)).encode()).hexdigest()[:24]

    def copy_texts(self, author: Member, text: str, is_inbound: bool) -> list[str]:
        """What somebody said, under their name, in as many messages as it takes."""
        name = MARKUP.sub("", plain_name(author.name)).strip() or "?"
        label = self.room.texts("bridge.label.inbound" if is_inbound else "bridge.label.outbound", name=name)
        platform, gap = self.side(is_inbound)[0], "\n" if STARTS_A_BLOCK.match(text) else " "
        parts = split_message(platform.format(f"{label}{gap}{text}"), platform.traits.message_length - 2)
        mark = mark_for(platform)
        # A fence is one only at the start of a line.
        return [mark + ("\n" if mark and STARTS_A_BLOCK.match(part) else "") + part for part in parts]

    async def as_said_here(self, message: Incoming) -> Incoming:
        """Whatever people are in the Matrix room, in the conversation they are members without a role."""
        here = self.room.conversation
        place = Place(here.id, here.name, Home(here.home_id, here.home_name), here.is_open, follows_id=here.follows_id)
        reply_to = await self.crossings.id_in_timeline(message.reply_to) if message.reply_to else None
        return replace(message, place=place, role=Role.MEMBER, role_ids=frozenset(), reply_to=reply_to)


def mark_for(platform: Platform) -> str:
    """A platform that takes no keys never hands our own messages back, and the mark could spoil its markup."""
    return COPY_MARK if platform.traits.sends_once_per_key else ""


def is_from_afar(member: Member) -> bool:
    return platform_of(member.id) == FAR_PLATFORM
