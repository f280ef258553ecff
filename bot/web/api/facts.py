"""API routes that list, add, reword, forget and review a group's facts."""

from datetime import datetime
from http import HTTPStatus

from bot.memory.editor import MemoryEditor, find_fact
from bot.web.api.declaration import route
from bot.web.api.models import ApiModel, Name, Text, moment
from bot.web.group_access import GroupAccess
from repositories.memory import facts


class Fact(ApiModel):
    """A saved fact with its provenance, as the API returns it."""

    id: str
    text: str
    about: str | None
    said_by: str
    at: datetime
    conversation: str
    source_message: str | None
    extracted: bool


class Wording(ApiModel):
    """The request body that gives a fact a new text."""

    text: Text


class NewFact(Wording):
    """The request body that adds a fact, about the group or a member."""

    about: Name | None = None


@route("GET /groups/{group}/facts")
async def list_facts(access: GroupAccess, pending: bool = False, seen_from: str | None = None) -> list[Fact]:
    find = access.store.facts.pending if pending else access.store.facts.current
    return [_fact(each) for each in await find(await access.audience_at(seen_from))]


@route("POST /groups/{group}/facts", status=HTTPStatus.CREATED)
async def add_fact(access: GroupAccess, body: NewFact, seen_from: str | None = None) -> Fact:
    editor = await access.memory_editor_at(seen_from)
    return await _current(editor, await editor.remember(body.text, body.about or ""))


@route("PUT /groups/{group}/facts/{fact}")
async def reword_fact(access: GroupAccess, fact: str, body: Wording, seen_from: str | None = None) -> Fact:
    audience = await access.audience_at(seen_from)
    editor = await access.memory_editor_of(find_fact(await access.store.facts.current(audience), fact), audience)
    await editor.reword(fact, body.text)
    return _fact(find_fact(await access.store.facts.current(audience), fact))


@route("DELETE /groups/{group}/facts/{fact}")
async def forget_fact(access: GroupAccess, fact: str, seen_from: str | None = None) -> None:
    audience = await access.audience_at(seen_from)
    editor = await access.memory_editor_of(find_fact(await access.store.facts.current(audience), fact), audience)
    await editor.forget(fact)


@route("POST /groups/{group}/facts/{fact}/approve")
async def approve_fact(access: GroupAccess, fact: str, seen_from: str | None = None) -> None:
    await (await _editor_of_pending(access, fact, seen_from)).approve(fact)


@route("POST /groups/{group}/facts/{fact}/reject")
async def reject_fact(access: GroupAccess, fact: str, seen_from: str | None = None) -> None:
    await (await _editor_of_pending(access, fact, seen_from)).reject(fact)


async def _editor_of_pending(access: GroupAccess, fact_id: str, seen_from: str | None) -> MemoryEditor:
    audience = await access.audience_at(seen_from)
    return await access.memory_editor_of(find_fact(await access.store.facts.pending(audience), fact_id), audience)


async def _current(editor: MemoryEditor, fact_id: str) -> Fact:
    return _fact(find_fact(await editor.store.facts.current(editor.audience), fact_id))


def _fact(fact: facts.Fact) -> Fact:
    return Fact(
        id=fact.id,
        text=fact.text,
        about=fact.subject.name if fact.subject else None,
        said_by=fact.speaker.name,
        at=moment(fact.at),
        conversation=fact.conversation_id,
        source_message=fact.source_id,
        extracted=fact.is_extracted,
    )


ROUTES = (list_facts, add_fact, reword_fact, forget_fact, approve_fact, reject_fact)
