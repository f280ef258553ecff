"""Defines the chat over HTTP: its channels, and the events that a client is streamed."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Protocol

from bot.core.messages import ChannelInfo, ChatWorkspace
from bot.core.platform.protocol import Button
from repositories.groups.group import Group
from repositories.records import Disposition, Role, TurnState
from repositories.storage import GroupStore
from tools import OutgoingFile

WEB = "web"
LOCAL_PLATFORMS = (WEB, "terminal")


def web_home_id(group_id: str) -> str:
    return f"{WEB}:{group_id}"


def is_api_origin(conversation_id: str) -> bool:
    """Whether it is the conversation that group-wide changes are credited to, in which nobody speaks.

    An import by an earlier release may have brought another group's along.
    """
    platform, _, rest = conversation_id.partition(":")
    return platform.partition("-")[0] == WEB and ":" not in rest


def web_channel(group: Group, name: str) -> ChannelInfo:
    """A group's web chat of this name. It is open only in a group that began on the web, and else a linked chat."""
    workspace = ChatWorkspace(web_home_id(group.id), group.name)
    return ChannelInfo(f"{workspace.id}:{name}", name, workspace, is_public=True)


@dataclass(frozen=True, slots=True)
class WebUtterance:
    """A message or a `/command`, with who says it and in which web chat."""

    channel: ChannelInfo
    speaker: str
    text: str
    role: Role
    to_bot: bool
    languages: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class WebReplyUpdate:
    """A stream event with the full text so far of one of the bot's messages.

    It replaces the previous event with the same id. An empty one deletes the message.
    """

    message_id: str
    text: str
    file: OutgoingFile | None = None


@dataclass(frozen=True, slots=True)
class WebCommandAnswer:
    """A command's answer, which is no part of the timeline."""

    text: str
    is_error: bool
    buttons: tuple[Button, ...] = ()
    file: OutgoingFile | None = None


@dataclass(frozen=True, slots=True)
class CommandUse:
    """One use of a command in the playground, and its answer once it has one."""

    conversation_id: str
    id: str
    viewer_id: str  # who was signed in
    speaker: str  # in whose name it was given, and so are its answer's buttons
    command: str  # without its options, which may hold a secret
    asked_at: int
    answer: WebCommandAnswer | None = None
    is_private: bool = True
    valid_through: int | None = None  # the group's last retraction when it was answered. None: it quotes nothing
    is_withdrawn: bool = False


@dataclass(frozen=True, slots=True)
class WebChatEndEvent:
    """The last event of every stream, which says what became of the message."""

    message_id: str | None = None  # of what was said; a command has none
    disposition: Disposition | None = None
    state: TurnState | None = None  # None if it got no turn, or shared that of an earlier message
    failure: str | None = None


WebChatEvent = WebReplyUpdate | WebCommandAnswer | WebChatEndEvent


class WebChatBackend(Protocol):
    """Takes messages and commands from the API and the dashboard, and tells what the bot does with them."""

    def say(self, said: WebUtterance) -> AsyncGenerator[WebChatEvent]:
        """Stream the answer to this utterance alone. Once begun, it runs to its end even if nobody listens any more."""

    async def submit(self, said: WebUtterance, key: str, viewer_id: str) -> Disposition | None:
        """Store a message and start its turn, or run a command and keep its answer for the viewer.

        `key` becomes its id, and a second call with the same one does nothing. A command has no disposition.
        """

    async def command_uses(self, store: GroupStore, conversation_id: str, viewer_id: str) -> list[CommandUse]:
        """The chat's latest commands that this viewer may see."""

    async def wait_for_replies(self, conversation_id: str) -> None:
        """Return once the turns that the chat is owed now have ended."""

    def text_so_far(self, conversation_id: str) -> tuple[str, str] | None:
        """The id of the turn that is being written there, and what it has shown."""

    def watch(self, conversation_id: str) -> AsyncGenerator[None]:
        """Yield whenever the chat may have changed, until the server shuts down."""
