"""What a platform tells the bot, in terms that belong to no platform.

Ids of conversations, homes and people begin with the platform's name and a colon, as in `discord:1234`.
A second way into the same network is a platform of its own, named as in `whatsapp-cloud`. Its conversations and homes
are its own, and its people are the network's: a member id that begins `whatsapp:` is one person on both.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from repositories.groups.conversations import Conversation
from repositories.records import Member, Role


def platform_of(qualified_id: str) -> str:
    return qualified_id.partition(":")[0]


def network_of(platform: str) -> str:
    return platform.partition("-")[0]


@dataclass(frozen=True, slots=True)
class Workspace:
    """What a place is part of: a server, or the chat itself where it stands alone."""

    id: str
    name: str


@dataclass(frozen=True, slots=True)
class ThreadInfo:
    """What a thread or a forum post has beyond other places. Its title is the place's name."""

    owner_id: str
    created_at: int
    archived_at: int = 0  # 0 while it is active


@dataclass(frozen=True, slots=True)
class ChannelInfo:
    """A conversation, as its platform describes it now."""

    id: str
    name: str
    workspace: Workspace
    is_public: bool | None  # whether everyone in its home can read it. None: its permissions decide
    is_direct: bool = False
    follows_id: str | None = None  # the conversation whose visibility this one shares
    parent_id: str | None = None  # the conversation that this one is a thread of
    thread: ThreadInfo | None = None
    last_message_at: int = 0  # 0 if unknown
    is_masked: bool = False  # the bot may not view it, so its name is unknown

    @classmethod
    def of(cls, stored: Conversation) -> Self:
        """As it was last described. Entering it changes nothing."""
        workspace = Workspace(stored.home_id, stored.home_name)
        return cls(stored.id, stored.name, workspace, None, stored.is_direct, stored.follows_id, stored.parent_id)


class BotAddressedBy(StrEnum):
    """How the platform saw a message point at the bot."""

    MENTION = "mention"
    ROLE = "role"
    REPLY = "reply"


class MessageExtraKind(StrEnum):
    FORWARD = "forward"
    EMBED = "embed"
    ATTACHMENT = "attachment"
    STICKER = "sticker"
    BUTTONS = "buttons"
    POLL = "poll"
    CLOSED_POLL = "closed poll"
    POLL_RESULT = "poll result"  # the platform posts it under the name of the poll's author
    LOCATION = "location"
    CONTACT = "contact"
    THREAD = "thread"  # its title


@dataclass(frozen=True, slots=True)
class MessageExtra:
    """Something that came with a message, and the text that stands for it."""

    kind: MessageExtraKind
    text: str


@dataclass(frozen=True, slots=True)
class IncomingMessage:
    channel: ChannelInfo
    id: str
    author: Member
    text: str
    sent_at: int
    role: Role = Role.MEMBER  # in the place's home
    addressing: BotAddressedBy | None = None
    extras: tuple[MessageExtra, ...] = ()
    reply_to: str | None = None
    quoted: "IncomingMessage | None" = None  # the message replied to, if the platform sent it along
    edited_at: int = 0
    is_from_our_side: bool = False  # a person who shares the bot's account wrote it, to somebody else
    is_background: bool = False  # said before the bot was there, or a copy of what was said elsewhere
    role_ids: frozenset[str] | None = None  # the author's, in the place's home; None if the platform did not say
    via: str | None = None  # for a webhook's post: the id of the application that owns the webhook, or else its own
    file_source: str | None = None  # where its file is to be had, on a platform that cannot be asked that later
    addressee_id: str | None = None  # of a message of the bot's: the member whom it answers, if the platform says
    expires_at: int | None = None  # of a disappearing message

    @property
    def full_text(self) -> str:
        """With all that came with it."""
        lines = [self.text.strip(), *(f"[{extra.kind}] {extra.text.strip()}" for extra in self.extras)]
        return "\n".join(filter(None, lines))


@dataclass(frozen=True, slots=True)
class CommandCaller:
    """Who gives a command, where and when."""

    channel: ChannelInfo
    member: Member
    role: Role  # in the place's home
    at: int
    message_id: str | None = None  # that the command points at: by its button, by its menu, or as a reply to it
    largest_file: int = 0  # in bytes, of one that goes with the answer
    is_overheard: bool = False  # the command was typed as a message that others can read
    role_ids: frozenset[str] | None = None  # in the place's home; None if the platform did not say
    show_progress: Callable[[str], Awaitable[None]] | None = None  # ahead of the answer. It never raises
    languages: tuple[str, ...] = ()  # those that their client asks for, as tags, the most wanted first
