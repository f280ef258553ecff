"""The API route that says something in one of a group's web chats, and streams the answer."""

import base64
import contextlib
from collections.abc import AsyncGenerator
from typing import Annotated, Literal

from pydantic import Field

from bot.core.platform.web_chat import WebChatEvent, WebCommandAnswer, WebReplyUpdate, WebUtterance
from bot.web.api.declaration import route
from bot.web.api.models import LONGEST_TEXT, ApiModel, Name
from bot.web.backend import WebBackend
from bot.web.group_access import GroupAccess
from repositories.records import Disposition, Role, TurnState
from tools import OutgoingFile

ChatName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,40}$")]


class Utterance(ApiModel):
    """What a named speaker says in a chat request: a message or a command."""

    speaker: Name
    text: Annotated[str, Field(pattern=r"\S", max_length=LONGEST_TEXT)]
    to_bot: bool = True


class File(ApiModel):
    """The name and type of a file that the bot sent."""

    name: str
    media_type: str
    base64: str


class MessageEvent(ApiModel):
    """A streamed event with the present text of one of the bot's messages."""

    type: Literal["message"] = "message"
    id: str
    text: str
    file: File | None


class AnswerEvent(ApiModel):
    """A streamed event with the answer to a command."""

    type: Literal["answer"] = "answer"
    text: str
    error: bool
    buttons: dict[str, str]
    file: File | None


class EndEvent(ApiModel):
    """The last streamed event, which says what admission decided and how the turn ended."""

    type: Literal["end"] = "end"
    conversation: str
    id: str | None
    disposition: Disposition | None
    state: TurnState | None
    failure: str | None


ChatEvent = MessageEvent | AnswerEvent | EndEvent


@route("POST /groups/{group}/chats/{chat}")
async def say(access: GroupAccess, backend: WebBackend, chat: ChatName, body: Utterance) -> AsyncGenerator[ChatEvent]:
    channel = await access.open_web_chat(chat)
    # Those who speak through a group's token are plain members.
    role = Role.OWNER if access.principal.is_owner else Role.MEMBER

    async def stream() -> AsyncGenerator[ChatEvent]:
        said = backend.chat.say(WebUtterance(channel, body.speaker, body.text, role, body.to_bot))
        async with contextlib.aclosing(said):
            async for event in said:
                yield _event(event, channel.id)

    return stream()


def _event(event: WebChatEvent, conversation_id: str) -> ChatEvent:
    if isinstance(event, WebReplyUpdate):
        return MessageEvent(id=event.message_id, text=event.text, file=_file(event.file))
    if isinstance(event, WebCommandAnswer):
        buttons = {button.label: button.line for button in event.buttons}
        return AnswerEvent(text=event.text, error=event.is_error, buttons=buttons, file=_file(event.file))
    return EndEvent(
        conversation=conversation_id,
        id=event.message_id,
        disposition=event.disposition,
        state=event.state,
        failure=event.failure and str(event.failure),
    )


def _file(file: OutgoingFile | None) -> File | None:
    if not file:
        return None
    return File(name=file.name, media_type=file.media_type, base64=base64.b64encode(file.data).decode())


ROUTES = (say,)
