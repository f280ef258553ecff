"""API routes that read and change the group's notes and each conversation's working memory."""

import contextlib
import json
from typing import Any

import orjson
from pydantic import field_validator

from bot.memory.editor import MemoryEditor
from bot.web.api.declaration import route
from bot.web.api.models import ApiModel, Text
from bot.web.group_access import GroupAccess

WORKING_MEMORY = "/groups/{group}/conversations/{conversation}/working-memory"


class NoteValue(ApiModel):
    """The request body that sets one of the group's notes."""

    value: Any

    @field_validator("value")
    @classmethod
    def _can_be_kept(cls, value: object) -> object:
        with contextlib.suppress(orjson.JSONEncodeError):
            if orjson.loads(orjson.dumps([value])) == [value]:
                return value
        raise ValueError("it has NaN, too large a number, or too deep a nesting")


class PartValue(ApiModel):
    """The request body that sets one part of a conversation's working memory."""

    value: Text


@route("GET /groups/{group}/notes")
async def get_notes(access: GroupAccess, seen_from: str | None = None) -> dict[str, Any]:
    # Not all that the owner could see, since a restricted conversation's value would hide the group's.
    audience = await (access.audience_at(seen_from) if seen_from else access.store.audiences.of_outsider())
    return dict(await access.store.notes.get(audience))


@route("PUT /groups/{group}/notes/{key}")
async def set_note(access: GroupAccess, key: str, body: NoteValue, seen_from: str | None = None) -> None:
    await (await access.memory_editor_at(seen_from)).set_note(key, json.dumps(body.value))


@route("DELETE /groups/{group}/notes/{key}")
async def remove_note(access: GroupAccess, key: str, seen_from: str | None = None) -> None:
    await (await access.memory_editor_at(seen_from)).set_note(key, None)


@route(f"GET {WORKING_MEMORY}")
async def get_working_memory(access: GroupAccess, conversation: str) -> dict[str, str]:
    audience = await access.audience_at(conversation)
    access.require_mapped(conversation)
    return dict(await access.store.working_memory.load(audience, conversation))


@route(f"PUT {WORKING_MEMORY}/{{part}}")
async def set_part(access: GroupAccess, conversation: str, part: str, body: PartValue) -> None:
    await (await _editor_in(access, conversation)).set_part(part, body.value)


@route(f"DELETE {WORKING_MEMORY}/{{part}}")
async def clear_part(access: GroupAccess, conversation: str, part: str) -> None:
    await (await _editor_in(access, conversation)).set_part(part, None)


async def _editor_in(access: GroupAccess, conversation_id: str) -> MemoryEditor:
    conversation = await access.conversation(conversation_id)
    access.require_mapped(conversation_id)
    return await access.memory_editor(conversation)


ROUTES = (get_notes, set_note, remove_note, get_working_memory, set_part, clear_part)
