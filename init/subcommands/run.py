"""`kith run` runs every configured platform and the HTTP server, and shuts them down in order."""

import asyncio
import contextlib
import gc
from argparse import Namespace
from collections.abc import Awaitable, Callable

from bot.core.log import Log
from bot.providers.errors import ModelError
from bot.providers.model import LanguageModel
from init.environment import Environment
from init.platforms.supervisor import PlatformDependencies, PlatformSupervisor
from init.signals import on_signals
from init.wiring.assemble import Bot, assemble
from init.wiring.dependencies import BotDependencies
from init.wiring.models import open_models
from init.wiring.recall import open_recall
from init.wiring.web import serving_http
from locales import Catalog, SetupError
from repositories.db.folder_locks import run_lock
from repositories.storage import open_storage

log = Log(__name__)
DRAIN_SECONDS = 6
DISCONNECT_SECONDS = 2
OnReady = Callable[[BotDependencies, Bot], Awaitable[None]]


async def main(arguments: Namespace, environment: Environment, catalog: Catalog) -> int:
    return await run_until_stopped(environment, catalog)


async def run_until_stopped(environment: Environment, catalog: Catalog, on_ready: OnReady | None = None) -> int:
    serving = asyncio.create_task(_run(environment, catalog, on_ready))
    with on_signals(lambda _: serving.cancelling() or serving.cancel()), contextlib.suppress(asyncio.CancelledError):
        await serving
    log.info("stopped")
    return 0


async def _run(environment: Environment, catalog: Catalog, on_ready: OnReady | None) -> None:
    if not environment.has_a_platform:
        raise SetupError("platforms.none")
    async with (
        contextlib.nullcontext() if environment.postgres_url else run_lock(environment.data_dir),
        open_storage(environment.data_dir, environment.postgres_url) as storage,
        open_models(environment) as models,
        open_recall(environment) as recall,
    ):
        supervisor = PlatformSupervisor(PlatformDependencies(environment, catalog, storage), environment.platforms)
        await models.default.prepare()
        deps = BotDependencies(
            environment=environment,
            catalog=catalog,
            storage=storage,
            models=models,
            recall=recall,
            platforms=supervisor.platforms,
            plugins=environment.plugins,
        )
        bot = assemble(deps)
        gc.freeze()  # what exists by now stays for good, so the collector need not walk it again and again
        await serve(deps, bot, supervisor, DRAIN_SECONDS, on_ready)


async def serve(
    deps: BotDependencies,
    bot: Bot,
    supervisor: PlatformSupervisor,
    drain_seconds: float,
    on_ready: OnReady | None = None,
) -> None:
    """Run the bot until cancelled, or until no platform is left."""
    try:
        supervisor.keep_only([each.name for each in bot.additions.platforms])
        await bot.start()
        async with serving_http(deps, bot, supervisor):
            if on_ready:
                await on_ready(deps, bot)
            await _listen(deps, bot, supervisor, drain_seconds)
    finally:
        await bot.drain(0)
        await bot.close()


async def _listen(deps: BotDependencies, bot: Bot, supervisor: PlatformSupervisor, drain_seconds: float) -> None:
    listening = asyncio.create_task(supervisor.run(bot))
    background = [
        listening,
        asyncio.create_task(bot.run_background_work()),
        asyncio.create_task(_warn_if_unusable(deps.models.default, deps.catalog)),
    ]
    try:
        await asyncio.shield(listening)  # on shutdown it goes on storing messages while the turns drain
    finally:
        await bot.drain(drain_seconds)
        for task in background:
            task.cancel()
        await asyncio.wait(background, timeout=DISCONNECT_SECONDS)


async def _warn_if_unusable(model: LanguageModel, catalog: Catalog) -> None:
    """Log a model that does not answer. The bot runs on: it can still remember, and the model may come back."""
    try:
        await model.check()
    except ModelError as error:
        log.error("model_unusable", advice=error.advice(catalog.operator), fault=error.kind)
