"""`kith playground` is `kith run` with a port, a group to play in, and a link that signs the owner in."""

import threading
import webbrowser
from argparse import Namespace

from bot.core.platform.web_chat import web_home_id
from bot.services.login_links import LINK_MINUTES
from init.environment import Environment
from init.subcommands.run import run_until_stopped
from init.wiring.assemble import Bot
from init.wiring.dependencies import BotDependencies
from locales import Catalog, SetupError
from repositories.groups.group import Group

DEFAULT_PORT, PORTS = 8080, range(1, 65536)
GROUP_ID = "playground"


async def main(arguments: Namespace, environment: Environment, catalog: Catalog) -> int:
    port = (environment.http_port or DEFAULT_PORT) if arguments.port is None else arguments.port
    if port not in PORTS:
        raise SetupError("cli.playground.bad_port")

    async def invite(deps: BotDependencies, bot: Bot) -> None:
        links, group = bot.services.login_links, await _group(deps)

        def print_link() -> str:
            link = f"{links.link_for_owner()}&group={group.id}"
            print(catalog.operator("cli.playground.ready", link=link, minutes=LINK_MINUTES), flush=True)
            return link

        link, links.print_owners_link = print_link(), print_link
        if not arguments.no_browser:  # some browsers' commands return only when they are closed
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

    return await run_until_stopped(environment.model_copy(update={"http_port": port}), catalog, invite)


async def _group(deps: BotDependencies) -> Group:
    name = deps.catalog.default("cli.playground.group")
    return await deps.storage.group(GROUP_ID).profile.ensure(name, web_home_id(GROUP_ID), deps.clock())
