"""Defines the messages, channels and command callers that platforms hand to the bot, in platform-neutral terms.

Ids of conversations, workspaces and people begin with the platform's name and a colon, as in `discord:1234`.
A second way into the same network is a platform of its own, named as in `whatsapp-cloud`. Its conversations and
workspaces are its own, and its people are the network's: a member id that begins `whatsapp:` is one person on both.
"""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Self
from urllib.parse import unquote, unquote_plus

from bot.core.clock import SECOND
from repositories.groups.conversations import Conversation
from repositories.records import Member, Poll, ReactionCount, Role

BY_TIME = "e"  # begins an id that `id_by_time` has made


def id_by_time(sent_at: int, author_id: str, place: int) -> str:
    """Name an exported message whose number differs for each account. `place` is among its author's of that second."""
    return f"{BY_TIME}{sent_at // SECOND}-{author_id.partition(':')[2]}-{place}"


def platform_of(qualified_id: str) -> str:
    return qualified_id.partition(":")[0]


def message_id_in(link_or_id: str) -> str:
    """Return the id of the message that a link names: the inspector's in its query, and a platform's at its end."""
    inspected = re.search(r"[?&]message=([^&#\s>]+)", link_or_id)
    if inspected:
        return unquote_plus(inspected[1]).replace("\0", "")
    if link := re.fullmatch(r"<?https?://[^?>]*/([^/?>]+)/?(?:\?[^>]*)?>?", link_or_id):  # Matrix's have a query
        return unquote(link[1]).replace("\0", "")
    return link_or_id.rstrip("/").rpartition("/")[2]


def network_of(platform: str) -> str:
    return platform.partition("-")[0]


@dataclass(frozen=True, slots=True)
class ChatWorkspace:
    """The server that a channel belongs to, or the chat itself where it stands alone.

    Its id and name are stored as `home_id` and `home_name`.
    """

    id: str
    name: str


@dataclass(frozen=True, slots=True)
class ThreadInfo:
    """The owner, times and tags of a thread or a forum post. Its title is the channel's name."""

    owner_id: str
    created_at: int
    archived_at: int = 0  # 0 while it is active
    tags: tuple[str, ...] = ()  # their names


@dataclass(frozen=True, slots=True)
class ChannelInfo:
    """A conversation, as its platform describes it now."""

    id: str
    name: str
    workspace: ChatWorkspace
    is_public: bool | None  # whether everyone in its workspace can read it. None: its permissions decide
    is_direct: bool = False
    follows_id: str | None = None  # the conversation whose visibility this one shares
    parent_id: str | None = None  # the conversation that this one is a thread of
    thread: ThreadInfo | None = None
    last_message_at: int = 0  # 0 if unknown
    is_masked: bool = False  # its present name is unknown, as when the bot may not view it, so a stored one stays

    @classmethod
    def of(cls, stored: Conversation) -> Self:
        """Rebuild it from the stored conversation, as it was last described. Saving it again changes nothing."""
        workspace = ChatWorkspace(stored.home_id, stored.home_name)
        return cls(stored.id, stored.name, workspace, None, stored.is_direct, stored.follows_id, stored.parent_id)


class BotAddressedBy(StrEnum):
    """The way in which a message points at the bot, as its platform saw it."""

    MENTION = "mention"
    ROLE = "role"
    REPLY = "reply"


class MessageExtraKind(StrEnum):
    """The kinds of content that a message can carry besides its text."""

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
    TAGS = "tags"  # of a forum post


@dataclass(frozen=True, slots=True)
class MessageExtra:
    """An attachment, embed, poll or the like that came with a message, and the text that stands for it."""

    kind: MessageExtraKind
    text: str

    @property
    def line(self) -> str:
        return f"[{self.kind}] {self.text.strip()}"


def poll_extra(poll: Poll) -> MessageExtra:
    return MessageExtra(
        MessageExtraKind.POLL, " ".join(f"{poll.question} ({' / '.join(poll.options.values())})".split())
    )


@dataclass(frozen=True, slots=True)
class IncomingMessage:
    """A message as a platform delivers it, live or from a history or an export, before it is stored."""

    channel: ChannelInfo
    id: str
    author: Member
    text: str
    sent_at: int
    role: Role = Role.MEMBER  # in the channel's workspace
    addressing: BotAddressedBy | None = None
    extras: tuple[MessageExtra, ...] = ()
    reply_to: str | None = None
    quoted: "IncomingMessage | None" = None  # the message replied to, if the platform sent it along
    edited_at: int = 0
    is_from_our_side: bool = False  # a person who shares the bot's account wrote it, to somebody else
    is_background: bool = False  # said before the bot was there, or a copy of what was said elsewhere
    role_ids: frozenset[str] | None = None  # the author's, in the channel's workspace; None if the platform did not say
    via: str | None = None  # for a webhook's post: the id of the application that owns the webhook, or else its own
    file_source: str | None = None  # where its file is to be had, on a platform that cannot be asked that later
    addressee_id: str | None = None  # of a message of the bot's: the member whom it answers, if the platform says
    expires_at: int | None = None  # of a disappearing message
    poll: Poll | None = None  # while it is open. One of the extras describes it
    counts: tuple[ReactionCount, ...] = ()  # of its reactions and votes, if it comes from a history
    is_filtered: bool = False  # plugins' filters have seen it already, before it crossed a bridge
    has_local_id: bool = False  # each account has its own id for it, so an import knows it by `id_by_time`
    username: str | None = None  # its author's, without the @, on a platform where people mention each other by it
    left_in_album: int | None = None  # for one of several files that were sent together: how many come after it

    @property
    def full_text(self) -> str:
        """The text, followed by a line for each extra."""
        lines = [self.text.strip(), *(extra.line for extra in self.extras)]
        return "\n".join(filter(None, lines))


@dataclass(frozen=True, slots=True)
class CommandCaller:
    """The member who gives a command, with where and when, and what their client can show."""

    channel: ChannelInfo
    member: Member
    role: Role  # in the channel's workspace
    at: int
    message_id: str | None = None  # that the command points at: by its button, by its menu, or as a reply to it
    largest_file: int = 0  # in bytes, of one that goes with the answer
    is_visible_to_others: bool = False  # the command was typed as a message that others can read
    role_ids: frozenset[str] | None = None  # in the channel's workspace; None if the platform did not say
    show_progress: Callable[[str], Awaitable[None]] | None = None  # ahead of the answer. It never raises
    languages: tuple[str, ...] = ()  # those that their client asks for, as tags, the most wanted first
    message_author_id: str | None = None  # of `message_id`, if the platform vouches for it
