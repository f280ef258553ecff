"""API routes that read a group's conversations: their messages, their recaps, and search."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from bot.config.chat import zone_of
from bot.memory.recall.service import RecallRequest, RecallService
from bot.web.api.declaration import route
from bot.web.api.models import ApiModel, moment
from bot.web.group_access import GroupAccess
from repositories import records
from repositories.memory.story import NO_END
from repositories.records import TimelinePosition

LONGEST_QUERY = 500  # percent-encoded in any script, it still fits in a request line
Cursor = Annotated[str, Field(pattern=r"^-?[0-9]{1,18}_[0-9]{1,18}$")]


class Conversation(ApiModel):
    """One of a group's conversations, as the API lists it."""

    id: str
    name: str
    open: bool
    direct: bool
    mapped: bool


class Message(ApiModel):
    """A stored message, as the API returns it."""

    id: str
    conversation: str
    author: str
    author_id: str
    author_kind: Literal["person", "bot", "self", "system"]
    text: str
    sent_at: datetime
    reply_to: str | None


class MessagePage(ApiModel):
    """A page of messages, with the cursor of the next page if there is one."""

    messages: list[Message]
    next: str | None


class SceneRecap(ApiModel):
    """One scene of a conversation, with its recap."""

    number: int
    name: str
    open: bool
    text: str


class Recaps(ApiModel):
    """A conversation's story so far, and the recap of each scene."""

    story_so_far: str | None
    scenes: list[SceneRecap]


@route("GET /groups/{group}/conversations")
async def list_conversations(access: GroupAccess) -> list[Conversation]:
    mapped = access.storage.directory.conversations(access.group.id)
    shared = await access.store.conversations.readable_by(await access.store.audiences.of_outsider())
    return [
        Conversation(
            id=each.id, name=each.name, open=each.id in shared, direct=each.is_direct, mapped=each.id in mapped
        )
        for each in await access.conversations()
    ]


@route("GET /groups/{group}/conversations/{conversation}/messages")
async def list_messages(
    access: GroupAccess,
    conversation: str,
    before: Cursor | None = None,
    limit: Annotated[int, Field(ge=1, le=200)] = 50,
) -> MessagePage:
    end = TimelinePosition(*map(int, before.split("_"))) if before else NO_END
    found = await access.store.filtered_messages.page(
        conversation, await access.audience_at(conversation), end, limit + 1
    )
    cursor = "{}_{}".format(*found[limit - 1].position) if len(found) > limit else None
    return MessagePage(messages=[_message(each) for each in found[:limit]], next=cursor)


@route("GET /groups/{group}/recall")
async def recall(
    access: GroupAccess,
    service: RecallService,
    query: Annotated[str, Field(min_length=1, max_length=LONGEST_QUERY)],
    limit: Annotated[int, Field(ge=1, le=100)] = 10,
    seen_from: str | None = None,
) -> list[Message]:
    audience, zone = await access.audience_at(seen_from), zone_of(await access.settings())
    found = await service.search(access.store, audience, RecallRequest(query, access.clock(), zone), limit)
    return [_message(each) for each in found]


@route("GET /groups/{group}/conversations/{conversation}/recaps")
async def get_recaps(access: GroupAccess, conversation: str) -> Recaps:
    story, withheld = await access.story(await access.conversation(conversation))
    scenes = [
        SceneRecap(number=scene.number, name=scene.name, open=scene.is_open, text=text)
        for scene in story.scenes
        if not scene.is_hidden and not any(map(scene.stretch.overlaps, withheld))
        if (text := "\n\n".join(recap.text for recap in story.current_recaps(scene)))
    ]
    so_far = "" if withheld else "\n\n".join(recap.text for recap in story.before(NO_END))
    return Recaps(story_so_far=so_far or None, scenes=scenes)


def _message(message: records.Message) -> Message:
    return Message(
        id=message.platform_id,
        conversation=message.conversation_id,
        author=message.author.name,
        author_id=message.author.id,
        author_kind=message.author.kind.value,
        text=message.text,
        sent_at=moment(message.sent_at),
        reply_to=message.reply_to,
    )


ROUTES = (list_conversations, list_messages, recall, get_recaps)
