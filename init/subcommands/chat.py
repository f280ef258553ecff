"""`kith chat` talks to the bot in the terminal, in a group that it creates if need be."""

import asyncio
import contextlib
import signal
import sys
from argparse import Namespace
from urllib.parse import quote

from rich.console import Console

from bot.core.clock import system_clock
from bot.core.messages import ChannelInfo
from bot.platforms.terminal.platform import TerminalPlatform
from bot.platforms.terminal.session import TerminalSession, terminal_channel, terminal_member
from init.environment import Environment
from init.signals import on_signals
from init.subcommands.group_option import find_group
from init.wiring.assemble import assemble
from init.wiring.dependencies import BotDependencies
from init.wiring.models import open_models
from init.wiring.recall import open_recall
from locales import Catalog
from repositories.groups.group import new_group_id
from repositories.storage import Storage, open_storage


async def main(arguments: Namespace, environment: Environment, catalog: Catalog) -> int:
    terminal = TerminalPlatform(Console(highlight=False), environment.bot_name, environment.data_dir / "downloads")
    async with (
        open_storage(environment.data_dir, environment.postgres_url) as storage,
        open_models(environment) as models,
        open_recall(environment) as recall,
    ):
        plugins = environment.plugins
        bot = assemble(
            BotDependencies(
                environment=environment,
                catalog=catalog,
                storage=storage,
                models=models,
                recall=recall,
                platforms={terminal.name: terminal},
                plugins=plugins,
            )
        )
        channel = await _map_terminal(storage, arguments.group)
        bot.intake.serve_workspace(channel.workspace.id)
        member = terminal_member(arguments.speaker)
        lock_file = environment.data_dir / "locks" / quote(channel.id, safe="")
        model = models.default
        session = TerminalSession(
            channel=channel,
            member=member,
            platform=terminal,
            intake=bot.intake,
            router=bot.router,
            model=model,
            clock=system_clock,
            lock_file=lock_file,
        )
        is_interactive = sys.stdin.isatty()
        if is_interactive:
            values = {"name": environment.bot_name, "group": channel.workspace.name, "model": model.name}
            terminal.show(catalog.operator("operator.chat.welcome", **values))
        if environment.uses_local_model and not environment.model_fields_set & {"llm_provider", "local_model"}:
            print(catalog.operator("cli.chat.trial_model"), file=sys.stderr)
        await bot.start()
        bot.tasks.spawn(bot.run_background_work())
        try:
            went_well = await _converse(session, is_interactive)
        finally:
            terminal.finish_live_reply()
            if is_interactive:
                terminal.console.line()
            await bot.drain(0)
            await bot.close()
    return 0 if went_well or is_interactive else 1


async def _converse(session: TerminalSession, is_interactive: bool) -> bool:
    talking = asyncio.create_task(session.run())

    def interrupt(number: int) -> None:
        """Ctrl+C stops the reply that is being written, or else the chat."""
        if not (number == signal.SIGINT and is_interactive and session.interrupt()):
            talking.cancel()

    with on_signals(interrupt), contextlib.suppress(asyncio.CancelledError):
        return await talking
    return False


async def _map_terminal(storage: Storage, id_or_name: str) -> ChannelInfo:
    now = system_clock()
    if not (group := await find_group(storage, id_or_name)):
        group_id = new_group_id()
        workspace = terminal_channel(group_id, id_or_name).workspace
        group = await storage.group(group_id).profile.ensure(id_or_name, workspace.id, now)
    channel = terminal_channel(group.id, group.name)
    await storage.directory.map(channel.id, group, now)
    return channel
