"""API routes that manage a group's tokens. Only the owner may use them, so a leaked token cannot make more."""

from datetime import datetime
from http import HTTPStatus

from bot.web.api.declaration import route
from bot.web.api.models import ApiModel, Name, moment
from bot.web.group_access import GroupAccess
from locales import Refusal
from repositories.groups.api_tokens import ApiToken


class NewToken(ApiModel):
    """The request body that creates an API token."""

    name: Name
    read_only: bool = False


class Token(ApiModel):
    """An API token as it is listed, without its secret."""

    id: str
    name: str
    read_only: bool
    created_at: datetime


class IssuedToken(Token):
    """A new API token with its secret, which is shown only this once."""

    token: str


@route("GET /groups/{group}/tokens", owner_only=True)
async def list_tokens(access: GroupAccess) -> list[Token]:
    return [describe(each) for each in await access.store.api_tokens.all()]


@route("POST /groups/{group}/tokens", owner_only=True, status=HTTPStatus.CREATED)
async def create_token(access: GroupAccess, body: NewToken) -> IssuedToken:
    token, secret = await access.store.api_tokens.issue(body.name, body.read_only, access.clock())
    return IssuedToken(**dict(describe(token)), token=secret)


@route("DELETE /groups/{group}/tokens/{token_id}", owner_only=True)
async def revoke_token(access: GroupAccess, token_id: str) -> None:
    if not await access.store.api_tokens.revoke(token_id):
        raise Refusal("api.errors.no_such_token")


def describe(token: ApiToken) -> Token:
    return Token(id=token.id, name=token.name, read_only=token.is_read_only, created_at=moment(token.created_at))


ROUTES = (list_tokens, create_token, revoke_token)
