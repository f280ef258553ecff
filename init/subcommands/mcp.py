"""`kith mcp` serves one group's memory, read-only, to an MCP client on standard input and output."""

import asyncio
import signal
from argparse import Namespace

from bot.core.clock import system_clock
from bot.web.authentication import OWNER_ID, Principal, token_principal
from bot.web.group_access import GroupAccess
from bot.web.mcp.loading import load_server
from init.environment import Environment
from init.subcommands.group_option import find_group
from init.wiring.recall import open_recall
from locales import Catalog, Refusal, SetupError
from repositories.records import Member
from repositories.storage import Storage, open_storage


async def main(arguments: Namespace, environment: Environment, catalog: Catalog) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # it only reads, and the library waits for input on a thread
    async with (
        open_storage(environment.data_dir, environment.postgres_url) as storage,
        open_recall(environment) as recall,
    ):

        async def access() -> GroupAccess:
            await storage.directory.refresh()  # the bot writes in another process
            return await _group_access(arguments, environment, storage)

        store = (await access()).store
        await asyncio.gather(load_server(), recall.load_vectors(store))
        from mcp.server.stdio import stdio_server

        from bot.web.mcp.server import GroupMcpTools

        server = GroupMcpTools(access, recall, catalog.default).server()
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
    return 0


async def _group_access(arguments: Namespace, environment: Environment, storage: Storage) -> GroupAccess:
    """Open the group of `--group` or `API_TOKEN`. Naming one takes no token: whoever runs this holds the database."""
    if arguments.group:
        if not (group := await find_group(storage, arguments.group)):
            raise SetupError("operator.group.unknown", name=arguments.group)
        principal = Principal(Member(OWNER_ID, ""), None if arguments.restricted else group.id, is_read_only=True)
        return await GroupAccess.begin(principal, group.id, storage, system_clock)
    secret = environment.api_token.get_secret_value() if environment.api_token else ""
    holder = await token_principal(secret, storage.api_tokens)
    if arguments.restricted or not (holder and holder.group_id):
        raise Refusal("cli.mcp.no_group")
    return await GroupAccess.begin(holder, holder.group_id, storage, system_clock)
