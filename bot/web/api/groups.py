"""API routes that list and create groups, and map conversations to them."""

from datetime import datetime
from http import HTTPStatus
from typing import Annotated

from pydantic import Field

from bot.services.owner_linking import OwnerLinkService
from bot.web.api.declaration import route
from bot.web.api.models import ApiModel, Name, moment
from bot.web.authentication import Principal
from bot.web.backend import WebBackend
from bot.web.group_access import GroupAccess
from locales import Refusal
from repositories.groups import group as groups
from repositories.installation import directory

QualifiedId = Annotated[str, Field(pattern=r"^[a-z-]+:[!-~]+$", max_length=200)]


class Group(ApiModel):
    """A group, as the API lists it."""

    id: str
    name: str
    archived: bool


class NewGroup(ApiModel):
    """The request body that creates a group."""

    name: Name


class Mapping(ApiModel):
    """The link from a conversation to its group, as the API returns it."""

    conversation: str
    group_id: str
    group_name: str
    mapped_at: datetime


class NewMapping(ApiModel):
    """The request body that links a conversation to a group."""

    group_id: Name
    open: bool | None = None


@route("GET /groups")
async def list_groups(backend: WebBackend, principal: Principal) -> list[Group]:
    return [_group(each) for each in await backend.storage.directory.groups() if principal.group_id in (None, each.id)]


@route("POST /groups", owner_only=True, status=HTTPStatus.CREATED)
async def create_group(backend: WebBackend, body: NewGroup) -> Group:
    return _group(await backend.create_group(body.name))


@route("GET /groups/{group}")
async def get_group(access: GroupAccess) -> Group:
    return _group(access.group)


@route("GET /groups/{group}/mappings")
async def list_mappings(access: GroupAccess) -> list[Mapping]:
    mappings = access.storage.directory
    readable = {each.id for each in await access.conversations()}
    shown = [each for each in mappings.conversations(access.group.id) if access.principal.is_owner or each in readable]
    return [_mapping(mappings.mapping(each)) for each in shown]


@route("GET /mappings/{conversation}")
async def get_mapping(backend: WebBackend, principal: Principal, conversation: str) -> Mapping:
    if principal.group_id:
        access = await backend.group_access(principal, principal.group_id)
        access.require_mapped((await access.conversation(conversation)).id)
    return _mapping(backend.storage.directory.mapping(conversation))


@route("PUT /mappings/{conversation}", owner_only=True)
async def set_mapping(
    backend: WebBackend, principal: Principal, conversation: QualifiedId, body: NewMapping
) -> Mapping:
    access = await backend.group_access(principal, body.group_id)
    await OwnerLinkService(backend.storage).assign(conversation, access.group, access.clock())
    if body.open is not None:
        await access.store.conversations.declare(conversation, body.open, access.clock())
    return _mapping(backend.storage.directory.mapping(conversation))


@route("DELETE /mappings/{conversation}", owner_only=True)
async def remove_mapping(backend: WebBackend, conversation: str) -> None:
    mappings = backend.storage.directory
    await mappings.unlink(_mapping(mappings.mapping(conversation)).conversation)


def _group(group: groups.Group) -> Group:
    return Group(id=group.id, name=group.name, archived=group.is_archived)


def _mapping(mapping: directory.ConversationMapping | None) -> Mapping:
    if not mapping:
        raise Refusal("api.errors.group_selection_required")
    return Mapping(
        conversation=mapping.conversation_id,
        group_id=mapping.group_id,
        group_name=mapping.group_name,
        mapped_at=moment(mapping.mapped_at),
    )


ROUTES = (list_groups, create_group, get_group, list_mappings, get_mapping, set_mapping, remove_mapping)
