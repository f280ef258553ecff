"""What someone who chats over HTTP is told, as it happens."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Protocol

from bot.core.messages import ChannelInfo, Workspace
from bot.core.platform.protocol import Button
from repositories.groups.group import Group
from repositories.records import Disposition, Role, TurnState
from tools import OutgoingFile

WEB = "web"


def web_home_id(group_id: str) -> str:
    return f"{WEB}:{group_id}"


def web_channel(group: Group, name: str) -> ChannelInfo:
    """It is open only in a group that began on the web. In any other it is a chat that was linked in."""
    workspace = Workspace(web_home_id(group.id), group.name)
    return ChannelInfo(f"{workspace.id}:{name}", name, workspace, is_public=True)


@dataclass(frozen=True, slots=True)
class WebReplyUpdate:
    """All of one of the bot's messages so far. It replaces what was shown under this id; empty, it takes it back."""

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
class WebChatEnd:
    """Always the last."""

    message_id: str | None = None  # of what was said; a command has none
    disposition: Disposition | None = None
    state: TurnState | None = None  # None if it got no turn, or shared that of an earlier message
    failure: str | None = None


WebChatEvent = WebReplyUpdate | WebCommandAnswer | WebChatEnd


class WebChatBackend(Protocol):
    def say(
        self,
        channel: ChannelInfo,
        speaker: str,
        text: str,
        *,
        role: Role = Role.MEMBER,
        to_bot: bool = True,
        languages: tuple[str, ...] = (),
    ) -> AsyncGenerator[WebChatEvent]:
        """A message or a `/command`. Once begun, it runs to its end even if nobody listens any more."""
