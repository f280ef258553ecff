"""Lists the work that the bot repeats in the background, and the pause after each run."""

from collections.abc import Sequence

from bot.chat.intake.intake import Intake
from bot.chat.plugin_schedules import PluginSchedule
from bot.commands.framework.text_inbox import TextPlatformInbox
from bot.jobs.budget_alerts import BudgetAlertWorker
from bot.jobs.extraction import FactExtractionWorker
from bot.jobs.history import BackfillWorker, DowntimeCatchUpWorker, HistoryGapWorker, HistoryThrottle
from bot.jobs.housekeeping import ExpiredDataCleaner
from bot.jobs.indexing import SearchIndexWorker
from bot.jobs.message_recaps import MessageRecapWorker
from bot.jobs.periodic import PeriodicTask
from bot.jobs.scene_recaps import SceneRecapWorker
from bot.jobs.scheduler import TaskScheduler
from bot.jobs.schedules.digests import DigestSender
from bot.jobs.schedules.dispatch import ScheduleDispatcher, ScheduleHandler
from bot.jobs.schedules.plugins import PluginPostSender, PluginScheduleWorker
from bot.jobs.schedules.prompts import ScheduledPromptRunner
from bot.jobs.schedules.reminders import ReminderSender
from bot.jobs.videos import VideoJobWorker
from bot.services.container import Services
from bot.services.owners import OwnerResolver
from bot.services.welcome import WelcomeService
from init.wiring.components import SharedComponents
from init.wiring.dependencies import BotDependencies
from repositories.work.schedule_records import ScheduleKind


def build_periodic_tasks(
    deps: BotDependencies,
    shared: SharedComponents,
    *,
    services: Services,
    welcome: WelcomeService,
    text_inbox: TextPlatformInbox,
    scheduler: TaskScheduler,
    plugin_schedules: Sequence[PluginSchedule],
) -> list[PeriodicTask]:
    storage, rooms, clock, intake = deps.storage, shared.rooms, deps.clock, services.intake

    def is_busy() -> bool:
        return bool(intake.pipeline.channel_locks)

    extraction = FactExtractionWorker(
        storage=storage, rooms=rooms, models=shared.models, bot_name=deps.environment.bot_name, clock=clock
    )
    scene_recaps = SceneRecapWorker(storage=storage, rooms=rooms, scene_recap_service=shared.scene_recaps, clock=clock)
    message_recaps = MessageRecapWorker(storage=storage, rooms=rooms, models=shared.models, clock=clock)
    indexing = SearchIndexWorker(storage, deps.recall.semantic, is_busy, clock, shared.document_search.semantic)
    budget_alerts = BudgetAlertWorker(
        meter=shared.meter,
        storage=storage,
        owners=OwnerResolver(deps.environment.owners, deps.platforms),
        message_sender=shared.message_sender,
        texts=deps.catalog.operator,
    )
    return [
        PeriodicTask("extraction", extraction, pause_seconds=5),
        PeriodicTask("recaps", scene_recaps, pause_seconds=5),
        PeriodicTask("housekeeping", ExpiredDataCleaner(storage, clock), pause_seconds=600),
        PeriodicTask("models", shared.model_accounts.run_maintenance, pause_seconds=60),
        PeriodicTask("imports", storage.settle_imports, pause_seconds=10),
        PeriodicTask("mcp", shared.mcp.run_maintenance, pause_seconds=30),
        PeriodicTask("message_data", storage.data_buffer.flush, pause_seconds=1),
        PeriodicTask("charges", storage.ledger.charge_buffer.flush, pause_seconds=1),
        PeriodicTask("message_recaps", message_recaps, pause_seconds=5),
        *indexing.periodic_tasks(),
        *_history_tasks(deps, intake, HistoryThrottle(is_busy=is_busy)),
        _schedules_task(deps, shared, services, scheduler),
        PeriodicTask("plugin_schedules", PluginScheduleWorker(plugin_schedules, storage, intake), pause_seconds=5),
        *_video_tasks(deps, shared, intake),
        PeriodicTask("welcome", welcome.send_owed, pause_seconds=2),
        PeriodicTask("budget_alerts", budget_alerts, pause_seconds=5),
        PeriodicTask("erasures", services.eraser.finish, pause_seconds=10, longest_pause_seconds=600),
        PeriodicTask("front_door", text_inbox.sweep, pause_seconds=600),
    ]


def _history_tasks(deps: BotDependencies, intake: Intake, throttle: HistoryThrottle) -> list[PeriodicTask]:
    """Build the three workers that read past messages from a platform. They share one throttle."""
    parts = (deps.storage, intake, intake.reader, throttle, deps.clock)
    return [
        PeriodicTask("gaps", HistoryGapWorker(*parts), pause_seconds=2),
        PeriodicTask("absences", DowntimeCatchUpWorker(*parts), pause_seconds=5),
        PeriodicTask("backfill", BackfillWorker(*parts), pause_seconds=2),
    ]


def _video_tasks(deps: BotDependencies, shared: SharedComponents, intake: Intake) -> list[PeriodicTask]:
    if not (backend := shared.video_tool.backend):
        return []
    return [PeriodicTask("videos", VideoJobWorker(deps.storage, intake, backend, deps.environment.bot_name), 2)]


def _schedules_task(
    deps: BotDependencies, shared: SharedComponents, services: Services, scheduler: TaskScheduler
) -> PeriodicTask:
    """Build the task that fires schedules, and have every change to one wake it."""
    windows, intake = deps.storage.reply_windows, services.intake
    handlers: dict[ScheduleKind, ScheduleHandler] = {
        ScheduleKind.REMINDER: ReminderSender(
            platforms=deps.platforms, windows=windows, bot_name=deps.environment.bot_name, clock=deps.clock
        ),
        ScheduleKind.POST: PluginPostSender(deps.platforms, windows, deps.environment.bot_name, deps.clock),
        ScheduleKind.PROMPT: ScheduledPromptRunner(intake, windows),
        ScheduleKind.DIGEST: DigestSender(
            deps.platforms,
            windows,
            deps.environment.bot_name,
            deps.clock,
            services.catchup,
            shared.rooms,
            shared.models,
        ),
    }
    dispatcher = ScheduleDispatcher(storage=deps.storage, intake=intake, scheduler=scheduler, handlers=handlers)
    shared.reminders.watchers.append(dispatcher.poll_soon)
    return PeriodicTask("schedules", dispatcher.poll, pause_seconds=2)
