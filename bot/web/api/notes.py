"""The group's notes, and each conversation's working memory."""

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
    value: Any

    @field_validator("value")
    @classmethod
    def _can_be_kept(cls, value: object) -> object:
        with contextlib.suppress(orjson.JSONEncodeError):
            if orjson.loads(orjson.dumps([value])) == [value]:
                return value
        raise ValueError("it has NaN, too large a number, or too deep a nesting")


class PartValue(ApiModel):
    value: Text


@route("GET /groups/{group}/notes")
async def get_notes(visit: GroupAccess, seen_from: str | None = None) -> dict[str, Any]:
    # Not all that the owner could see, since a restricted conversation's value would hide the group's.
    audience = await (visit.audience_at(seen_from) if seen_from else visit.store.audiences.of_outsider())
    return dict(await visit.store.notes.get(audience))


@route("PUT /groups/{group}/notes/{key}")
async def set_note(visit: GroupAccess, key: str, body: NoteValue, seen_from: str | None = None) -> None:
    await (await visit.keeper_at(seen_from)).set_note(key, json.dumps(body.value))


@route("DELETE /groups/{group}/notes/{key}")
async def remove_note(visit: GroupAccess, key: str, seen_from: str | None = None) -> None:
    await (await visit.keeper_at(seen_from)).set_note(key, None)


@route(f"GET {WORKING_MEMORY}")
async def get_working_memory(visit: GroupAccess, conversation: str) -> dict[str, str]:
    audience = await visit.audience_at(conversation)
    visit.require_mapped(conversation)
    return dict(await visit.store.working_memory.load(audience, conversation))


@route(f"PUT {WORKING_MEMORY}/{{part}}")
async def set_part(visit: GroupAccess, conversation: str, part: str, body: PartValue) -> None:
    await (await _keeper_in(visit, conversation)).set_part(part, body.value)


@route(f"DELETE {WORKING_MEMORY}/{{part}}")
async def clear_part(visit: GroupAccess, conversation: str, part: str) -> None:
    await (await _keeper_in(visit, conversation)).set_part(part, None)


async def _keeper_in(visit: GroupAccess, conversation_id: str) -> MemoryEditor:
    conversation = await visit.conversation(conversation_id)
    visit.require_mapped(conversation_id)
    return await visit.keeper(conversation)
