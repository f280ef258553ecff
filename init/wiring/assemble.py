"""Puts the bot together from its parts."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace

from bot.chat.admission.other_triggers import ScheduleAdmission, SwipeAdmission
from bot.chat.attachments.turn_loader import TurnAttachmentLoader
from bot.chat.attachments.voice_notes import VoiceNoteListener
from bot.chat.channel_locks import ChannelLocks
from bot.chat.context.attachments import AttachmentContextSource
from bot.chat.context.builder import ContextBuilder
from bot.chat.context.history import ChatHistorySource, CurrentMessagesSource
from bot.chat.context.memory import GroupNotesSource, KnownFactsSource
from bot.chat.context.message_recaps import HistoryWithRecapsSource
from bot.chat.context.persona import ClosingInstructionsSource
from bot.chat.context.running_recap import RunningRecapSource
from bot.chat.context.system_prompt import CurrentTimeSource
from bot.chat.delivery.lifecycle import ReplyService, ReplyTimeouts
from bot.chat.delivery.message_sender import MessageSender
from bot.chat.generation.reasoning import HistoryWithReasoningSource
from bot.chat.generation.stage import ReplyGenerator
from bot.chat.generation.tool_calls import ToolboxFactory
from bot.chat.generation.traces import TurnTraceCache
from bot.chat.history.backfill import BackfillPlanner
from bot.chat.history.missed import MissedMessageReader
from bot.chat.history.titles import ThreadTitleRecorder
from bot.chat.intake.deferred_events import DeferredEvents
from bot.chat.intake.intake import Intake
from bot.chat.personas.greeting import PersonaGreeter
from bot.chat.pipeline import Pipeline
from bot.chat.planning import TurnPlanner
from bot.chat.rooms import RoomService
from bot.commands.framework.router import CommandRouter
from bot.commands.framework.text_inbox import TextInbox
from bot.config.registry import SettingRegistry
from bot.core.log import Log
from bot.core.tasks import BackgroundTasks
from bot.jobs.budget_alerts import BudgetAlertWorker
from bot.jobs.extraction import FactExtractionWorker
from bot.jobs.housekeeping import ExpiredDataCleaner
from bot.jobs.indexing import SearchIndexWorker
from bot.jobs.periodic import ContinuousTask, PeriodicTask
from bot.jobs.scene_recaps import SceneRecapWorker
from bot.jobs.scheduler import TaskScheduler
from bot.memory.documents.uploader import DocumentUploader
from bot.memory.erasure import DataEraser
from bot.plugins.installer import InstalledPlugins
from bot.plugins.plugin import Plugin
from bot.providers.spending.reports import SpendingReportService
from bot.services.bridge.service import BridgeService
from bot.services.command_guard import CommandGuard
from bot.services.container import Services
from bot.services.conversation_control import ConversationControlService
from bot.services.documents import DocumentService
from bot.services.linking import GroupLinkService
from bot.services.login_links import LoginLinkService
from bot.services.lore import LoreService
from bot.services.owners import OwnerResolver
from bot.services.personas import PersonaService
from bot.services.scenes import SceneService
from bot.services.tool_preview import ToolPreviewService
from bot.services.welcome import WelcomeService
from bot.web.metrics import PrometheusMetrics
from init.wiring.built_ins import BuiltInFeatures
from init.wiring.dependencies import BotDependencies
from init.wiring.history import history_tasks
from init.wiring.schedules import schedules_task
from init.wiring.transfer import chat_transfers
from tools.registry import ToolRegistry

log = Log(__name__)


@dataclass(frozen=True)
class Bot:
    services: Services
    pipeline: Pipeline
    intake: Intake
    router: CommandRouter
    text_inbox: TextInbox
    bridge_service: BridgeService
    scheduler: TaskScheduler
    periodic_tasks: Sequence[PeriodicTask]
    revision_follower: ContinuousTask  # takes in what other processes change
    tasks: BackgroundTasks
    exit_stack: AsyncExitStack  # what the parts have opened, such as HTTP clients
    metrics: PrometheusMetrics | None  # only if there is a server to show them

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
    name, tasks, exit_stack = deps.environment.bot_name, BackgroundTasks(), AsyncExitStack()
    rooms = RoomService(deps.storage, deps.platforms, deps.catalog, deps.clock, deps.environment.auto_map)
    built_ins = BuiltInFeatures(deps, rooms, exit_stack, tasks)
    installed = built_ins.install()
    for broken in installed.broken:
        log.error("plugin_left_out", plugin=broken.name, cause=broken.cause)
    pipeline = _pipeline(deps, rooms, installed.additions, built_ins, tasks)
    if metrics := PrometheusMetrics() if deps.environment.http_port else None:
        pipeline = replace(pipeline, effects=[metrics.count_turn, *pipeline.effects])
    intake = _intake(deps, rooms, pipeline, built_ins, tasks)
    message_sender = MessageSender(deps.platforms, deps.redelivery_seconds)
    bridge_service = BridgeService(deps.storage, rooms, message_sender, deps.catalog.default, deps.clock)
    services = _services(deps, built_ins, installed, intake, bridge_service, message_sender)
    router = CommandRouter(installed.additions.commands, services, deps.catalog)
    welcome = WelcomeService(rooms, deps.storage.unmapped_chats, message_sender, name)
    text_inbox = TextInbox(intake, router, message_sender, welcome, built_ins.model_accounts, deps.storage, name)
    owners = OwnerResolver(deps.environment.owners, deps.platforms)
    alerts = BudgetAlertWorker(built_ins.meter, deps.storage, owners, message_sender, deps.catalog.operator)
    scheduler = TaskScheduler()
    periodic_tasks = [
        *_periodic_tasks(deps, built_ins, intake),
        schedules_task(built_ins.scheduling, deps.storage, intake, name, scheduler),
        PeriodicTask("welcome", welcome.send_owed, pause_seconds=2),
        PeriodicTask("budget_alerts", alerts, pause_seconds=5),
        PeriodicTask("erasures", services.eraser.finish, pause_seconds=10, longest_pause_seconds=600),
        PeriodicTask("front_door", text_inbox.sweep, pause_seconds=600),
    ]
    revision_follower = ContinuousTask("revisions", deps.storage.directory.follow)
    return Bot(
        services,
        pipeline,
        intake,
        router,
        text_inbox,
        bridge_service,
        scheduler,
        periodic_tasks,
        revision_follower,
        tasks,
        exit_stack,
        metrics,
    )


def _pipeline(
    deps: BotDependencies, rooms: RoomService, added: Plugin, built_ins: BuiltInFeatures, tasks: BackgroundTasks
) -> Pipeline:
    environment, clock = deps.environment, deps.clock
    turn_context_factory = built_ins.turn_context_factory
    history = HistoryWithRecapsSource(HistoryWithReasoningSource(ChatHistorySource(built_ins.scene_recap_service)))
    # What changes least comes first, so that providers' prompt caches hit.
    contexts = ContextBuilder(
        [
            *added.steady_sources,
            KnownFactsSource(),  # from here on it is what members said, so none of it is a system message
            GroupNotesSource(),
            RunningRecapSource(),
            history,
            *added.sources,
            AttachmentContextSource(),
            CurrentTimeSource(),
            CurrentMessagesSource(),
            ClosingInstructionsSource(),
        ],
        TurnAttachmentLoader(built_ins.attachments, tasks),
        built_ins.verifier,
        clock,
    )
    return Pipeline(
        admission=built_ins.admission,
        channel_locks=ChannelLocks(deps.storage.lease),
        planner=TurnPlanner(rooms, deps.platforms, built_ins.budget, environment.bot_name, clock),
        contexts=contexts,
        generator=ReplyGenerator(
            contexts, ToolboxFactory(ToolRegistry(added.tools, added.tool_sources), turn_context_factory)
        ),
        traces=TurnTraceCache(is_enabled=bool(environment.http_port)),
        replies=ReplyService(
            ReplyTimeouts(environment.llm_turn_seconds, deps.redelivery_seconds),
            added.hooks,
            built_ins.speaker_selector,
            clock,
        ),
        effects=added.effects,
    )


def _intake(
    deps: BotDependencies, rooms: RoomService, pipeline: Pipeline, built_ins: BuiltInFeatures, tasks: BackgroundTasks
) -> Intake:
    clock, selector = deps.clock, built_ins.speaker_selector
    return Intake(
        pipeline=pipeline,
        updater=built_ins.updater,
        swipes=SwipeAdmission(
            rooms=rooms, access_checker=built_ins.access_checker, speaker_selector=selector, clock=clock
        ),
        schedules=ScheduleAdmission(rooms=rooms, speaker_selector=selector, clock=clock),
        missed=MissedMessageReader(built_ins.verifier.reader, deps.storage.gaps, clock),
        titles=ThreadTitleRecorder(pipeline.admission, clock),
        voice_notes=VoiceNoteListener(built_ins.attachments, rooms, clock),
        deferred=DeferredEvents(tasks),
        backlog=deps.storage.backlog,
        rooms=rooms,
        platforms=deps.platforms,
        tasks=tasks,
        clock=clock,
    )


def _services(
    deps: BotDependencies,
    built_ins: BuiltInFeatures,
    installed: InstalledPlugins,
    intake: Intake,
    bridge_service: BridgeService,
    message_sender: MessageSender,
) -> Services:
    name, pipeline, scene_recaps = deps.environment.bot_name, intake.pipeline, built_ins.scene_recap_service
    transfers = chat_transfers(deps, intake.rooms, built_ins.models, installed.additions.settings)
    return Services(
        bot_name=deps.environment.bot_name,
        commands=installed.additions.commands,
        settings=SettingRegistry(installed.additions.settings),
        plugins=installed.names,
        broken_plugins=[each.name for each in installed.broken],
        rooms=intake.rooms,
        conversation_control=ConversationControlService(pipeline.channel_locks, pipeline.replies, scene_recaps),
        tool_preview=ToolPreviewService(pipeline.planner, pipeline.generator.toolbox_factory),
        traces=pipeline.traces,
        intake=intake,
        guard=CommandGuard(built_ins.access_checker),
        greeter=PersonaGreeter(deps.platforms, pipeline.channel_locks, deps.clock),
        models=built_ins.models,
        model_accounts=built_ins.model_accounts,
        usage=SpendingReportService(built_ins.meter, deps.storage.ledger),
        health=built_ins.health,
        documents=DocumentService(DocumentUploader()),
        lore=LoreService(built_ins.lore, name),
        personas=PersonaService(name),
        linking=GroupLinkService(deps.storage, intake.rooms),
        bridges=bridge_service,
        memory_search=built_ins.memory_search,
        backfill_planner=BackfillPlanner(
            intake.reader, deps.storage.directory, message_sender, deps.environment.bot_name, deps.clock
        ),
        eraser=DataEraser(deps.storage, built_ins.attachments.clear_picture_cache),
        mcp=built_ins.mcp,
        image_tool=built_ins.media.image,
        reminders=built_ins.scheduling,
        scenes=SceneService(pipeline.channel_locks, scene_recaps),
        transfers=transfers,
        login_links=LoginLinkService(intake.rooms, deps.platforms, transfers, deps.clock),
        recap_queue=built_ins.recapping.queue,
        catchup=built_ins.recapping.briefings,
        clock=deps.clock,
        started_at=deps.clock(),
    )


def _periodic_tasks(deps: BotDependencies, built_ins: BuiltInFeatures, intake: Intake) -> list[PeriodicTask]:
    name = deps.environment.bot_name
    extraction = FactExtractionWorker(deps.storage, intake.rooms, built_ins.models, name, deps.clock)
    indexing = SearchIndexWorker(
        deps.storage, deps.recall.semantic, is_busy=lambda: bool(intake.pipeline.channel_locks)
    )
    return [
        PeriodicTask("extraction", extraction, pause_seconds=5),
        PeriodicTask(
            "recaps",
            SceneRecapWorker(deps.storage, intake.rooms, built_ins.scene_recap_service, deps.clock),
            pause_seconds=5,
        ),
        PeriodicTask("housekeeping", ExpiredDataCleaner(deps.storage, deps.clock), pause_seconds=600),
        PeriodicTask("models", built_ins.model_accounts.run_maintenance, pause_seconds=60),
        PeriodicTask("imports", deps.storage.settle_imports, pause_seconds=10),
        PeriodicTask("mcp", built_ins.mcp.run_maintenance, pause_seconds=30),
        PeriodicTask("message_data", deps.storage.data_buffer.flush, pause_seconds=1),
        PeriodicTask("charges", deps.storage.ledger.charge_buffer.flush, pause_seconds=1),
        built_ins.recapping.periodic_task,
        *indexing.periodic_tasks(),
        *history_tasks(deps, intake),
    ]
