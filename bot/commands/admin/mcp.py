"""`/mcp` adds, lists, switches and removes the MCP servers whose tools a group uses."""

from collections.abc import Mapping
from typing import Annotated

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from locales import Refusal, Texts
from repositories.records import Role
from tools.mcp.manager import McpServerStatus
from tools.mcp.requests import WAIT_MINUTES, AddMcpServerRequest


async def _names(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    servers = await call.room.store.mcp_servers.all()
    return [OptionSuggestion(each.name, each.name) for each in servers if typed["name"].casefold() in each.name]


Name = Annotated[str, Autocomplete(_names)]


@command("mcp add", role=Role.ADMIN)
async def add(call: Call, name: str, url: str, token: str | None = None, fetcher: bool = False) -> Reply:
    url, *rest = url.split(maxsplit=1)  # typed as text, the address takes the rest of the line
    token = token or "".join(rest)
    is_exposed = bool(token) and call.caller.is_visible_to_others
    try:
        request = AddMcpServerRequest(call.room.group.id, name.casefold(), url, fetcher)
    except Refusal:
        if is_exposed:  # that matters more than a slip in the name or the address
            raise Refusal("commands.mcp.token.overheard") from None
        raise
    if is_exposed:
        return _await_token(call, request, "commands.mcp.token.overheard")
    try:
        return await _add(call, request.with_token(token) if token else request)
    except Refusal as refusal:
        if refusal.key == "mcp.fault.unauthorised" and call.caller.is_visible_to_others:
            return _await_token(call, request, "commands.mcp.token.needed")
        raise


@command("mcp token", role=Role.ADMIN, of_place=True)
async def give_token(call: Call, token: str) -> Reply:
    """Take the token for an `/mcp add` that the caller began as an admin.

    It is given in a direct chat that is not in the group, where everyone is the admin.
    """
    if call.caller.is_visible_to_others:
        raise Refusal("commands.mcp.token.overheard")
    awaited, member_id = call.services.mcp.pending_requests, call.caller.member.id
    reply = await _add(call, awaited.request_of(member_id).with_token(token))
    awaited.finish(member_id)
    return reply


@command("mcp list", role=Role.ADMIN)
async def list_servers(call: Call) -> Reply:
    texts, lines = call.texts, []
    for server in await call.services.mcp.list_servers(call.room.group.id):
        stored = server.stored
        origin = "operator" if not stored else "fetcher" if stored.is_fetcher else "own"
        where = texts(f"commands.mcp.list.{origin}", host=stored and stored.host)
        lines.append(texts("commands.mcp.list.line", name=server.name, where=where, state=_state(server, texts)))
    return Reply("\n".join(lines) or texts("commands.mcp.list.none"))


@command("mcp enable", role=Role.ADMIN)
async def enable(call: Call, name: Name) -> Reply:
    return await _changed(call, name, "enable", await call.room.store.mcp_servers.switch(name.casefold(), True))


@command("mcp disable", role=Role.ADMIN)
async def disable(call: Call, name: Name) -> Reply:
    return await _changed(call, name, "disable", await call.room.store.mcp_servers.switch(name.casefold(), False))


@command("mcp remove", role=Role.ADMIN)
async def remove(call: Call, name: Name) -> Reply:
    return await _changed(call, name, "remove", await call.room.store.mcp_servers.remove(name.casefold()))


async def server_states(call: Call) -> list[str]:
    """Lines for `/status`. Any member may read them, so they name no host."""
    return [
        call.texts("commands.mcp.status", name=server.name, state=_state(server, call.texts))
        for server in await call.services.mcp.list_servers(call.room.group.id)
    ]


async def _add(call: Call, request: AddMcpServerRequest) -> Reply:
    listing = await call.services.mcp.add(request)
    lines = [call.texts("commands.mcp.add.done", name=request.name, tools=listing.describe(call.texts))]
    if request.is_fetcher and listing.fetcher:
        lines.append(call.texts("commands.mcp.add.fetcher", tool=listing.fetcher.spec.name))
    return Reply("\n".join(lines))


def _await_token(call: Call, request: AddMcpServerRequest, reason: str) -> Reply:
    call.services.mcp.pending_requests.expect(call.caller.member.id, request)
    how = call.texts("commands.mcp.token.how", minutes=WAIT_MINUTES)
    return Reply(f"{call.texts(reason)} {how}", is_error=True)


async def _changed(call: Call, name: str, action: str, was_found: bool) -> Reply:
    if not was_found:
        raise Refusal("commands.mcp.unknown")
    await call.services.mcp.reset(call.room.group.id, name.casefold())
    return Reply(call.texts(f"commands.mcp.{action}.done", name=name.casefold()))


def _state(server: McpServerStatus, texts: Texts) -> str:
    return server.connection.describe(texts) if server.connection else texts("mcp.state.disabled")


COMMANDS = (add, give_token, list_servers, enable, disable, remove)
