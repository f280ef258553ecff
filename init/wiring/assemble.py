"""Puts the bot together from its parts."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass

from bot.chat.intake.intake import Intake
from bot.chat.pipeline import Pipeline
from bot.commands.framework.router import CommandRouter
from bot.commands.framework.text_inbox import TextPlatformInbox
from bot.core.log import Log
from bot.core.tasks import BackgroundTasks
from bot.jobs.periodic import ContinuousTask, PeriodicTask
from bot.jobs.scheduler import TaskScheduler
from bot.plugins.installer import InstalledPlugins
from bot.plugins.plugin import Plugin
from bot.services.container import Services
from bot.services.welcome import WelcomeService
from bot.web.metrics import PrometheusMetrics
from init.wiring.built_ins import install_plugins
from init.wiring.components import SharedComponents
from init.wiring.dependencies import BotDependencies
from init.wiring.periodic import build_periodic_tasks
from init.wiring.pipeline import build_intake, build_pipeline
from init.wiring.services import build_services
from locales import SetupError

log = Log(__name__)
START_SECONDS, STOP_SECONDS = 30, 5  # for each of the plugins' hooks


@dataclass(frozen=True)
class Bot:
    """The assembled bot: the entry points that platforms call, its background work, and its shutdown."""

    services: Services
    pipeline: Pipeline
    intake: Intake
    router: CommandRouter
    text_inbox: TextPlatformInbox
    scheduler: TaskScheduler
    periodic_tasks: Sequence[PeriodicTask]
    revision_follower: ContinuousTask  # takes in what other processes change
    tasks: BackgroundTasks
    exit_stack: AsyncExitStack  # what the parts have opened, such as HTTP clients
    additions: Plugin  # all that the plugins bring
    metrics: PrometheusMetrics | None  # only if there is a server to show them

    async def start(self) -> None:
        """Run the plugins' start hooks. `close` then runs their stop hooks, the last declared first."""
        for hook in self.additions.stop_hooks:
            self.exit_stack.push_async_callback(hook.call, None, STOP_SECONDS)
        for hook in self.additions.start_hooks:
            await hook.call(None, START_SECONDS)

    async def run_background_work(self) -> None:
        """Run the periodic tasks and follow other processes' changes, until cancelled."""
        async with asyncio.TaskGroup() as group:
            group.create_task(self.revision_follower.run_forever())
            group.create_task(self.scheduler.run(self.periodic_tasks))

    async def drain(self, seconds: float) -> None:
        """Let running turns end if they can. Those that cannot are on disk, and the next start finishes them."""
        self.pipeline.planner.close()
        await self.tasks.drain(seconds)

    async def close(self) -> None:
        await self.exit_stack.aclose()


def assemble(deps: BotDependencies) -> Bot:
    """Build the bot. Nothing runs or connects yet."""
    shared, bot_name = SharedComponents(deps), deps.environment.bot_name
    installed = install_plugins(deps, shared)
    for broken in installed.broken:
        log.error("plugin_left_out", plugin=broken.name, cause=broken.cause)
    _require_providers(deps, installed)
    shared.models.own.offer(installed.additions.providers)

    metrics = PrometheusMetrics() if deps.environment.http_port else None
    pipeline = build_pipeline(deps, shared, installed.additions, metrics)
    intake = build_intake(deps, shared, pipeline)
    services = build_services(deps, shared, installed, intake)
    router = CommandRouter(installed.additions.commands, services, deps.catalog)
    welcome = WelcomeService(
        rooms=shared.rooms, chats=deps.storage.unmapped_chats, message_sender=shared.message_sender, bot_name=bot_name
    )
    text_inbox = TextPlatformInbox(
        intake=intake,
        router=router,
        message_sender=shared.message_sender,
        welcome=welcome,
        model_accounts=shared.model_accounts,
        storage=deps.storage,
        bot_name=bot_name,
    )
    scheduler = TaskScheduler()
    return Bot(
        services=services,
        pipeline=pipeline,
        intake=intake,
        router=router,
        text_inbox=text_inbox,
        scheduler=scheduler,
        periodic_tasks=build_periodic_tasks(
            deps,
            shared,
            services=services,
            welcome=welcome,
            text_inbox=text_inbox,
            scheduler=scheduler,
            plugin_schedules=installed.additions.schedules,
        ),
        revision_follower=ContinuousTask("revisions", deps.storage.directory.follow),
        tasks=shared.tasks,
        exit_stack=shared.exit_stack,
        additions=installed.additions,
        metrics=metrics,
    )


def _require_providers(deps: BotDependencies, installed: InstalledPlugins) -> None:
    """Refuse to start on a model whose plugin is left out. The models are opened before that is known."""
    names = {each.name for each in installed.additions.providers}
    for account in deps.models.accounts.values():
        if account.provider.name not in names:
            causes = " ".join(f"{each.name}: {each.cause}" for each in installed.broken)
            raise SetupError("plugins.no_provider", name=account.provider.name, causes=causes)
