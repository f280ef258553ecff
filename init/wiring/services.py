"""Builds the use cases that commands, the dashboard and the API call."""

from bot.chat.history.backfill import BackfillPlanner
from bot.chat.intake.intake import Intake
from bot.chat.personas.greeting import PersonaGreeter
from bot.config.registry import SettingRegistry
from bot.memory.documents.uploader import DocumentUploader
from bot.memory.erasure import DataEraser
from bot.plugins.installer import InstalledPlugins
from bot.providers.spending.reports import SpendingReportService
from bot.services.bridge.service import BridgeService
from bot.services.catchup import CatchupService
from bot.services.command_guard import CommandGuard
from bot.services.container import Services
from bot.services.conversation_control import ConversationControlService
from bot.services.documents import DocumentService
from bot.services.forgetting import ForgettingService
from bot.services.history import HistoryService
from bot.services.import_jobs import ImportJobService
from bot.services.import_validation import row_validators
from bot.services.linking import GroupLinkService
from bot.services.login_links import LoginLinkService
from bot.services.lore import LoreService
from bot.services.personas import PersonaService
from bot.services.rewinds import RewindService
from bot.services.scenes import SceneService
from bot.services.settings import SettingService
from bot.services.summary_requests import SummaryRequestService
from bot.services.tool_preview import ToolPreviewService
from bot.services.transfers import TransferService
from init.wiring.components import SharedComponents
from init.wiring.credentials import own_account
from init.wiring.dependencies import BotDependencies


def build_services(
    deps: BotDependencies, shared: SharedComponents, installed: InstalledPlugins, intake: Intake
) -> Services:
    storage, clock, bot_name = deps.storage, deps.clock, deps.environment.bot_name
    rooms, pipeline, additions = shared.rooms, intake.pipeline, installed.additions
    transfers = TransferService(
        storage=storage,
        rooms=rooms,
        validators=row_validators(additions.settings),
        clock=clock,
        bot_name=bot_name,
        models=shared.models,
        own_account=own_account(deps.environment),
        formats=additions.import_formats,
    )
    personas = PersonaService(bot_name)
    tool_preview = ToolPreviewService(pipeline.planner, pipeline.generator.toolbox_factory)
    return Services(
        bot_name=bot_name,
        commands=additions.commands,
        settings=SettingRegistry(additions.settings),
        setting_values=SettingService(personas, tool_preview),
        plugins=installed.names,
        broken_plugins=[each.name for each in installed.broken],
        rooms=rooms,
        conversation_control=ConversationControlService(pipeline.channel_locks, pipeline.replies, shared.scene_recaps),
        tool_preview=tool_preview,
        traces=pipeline.traces,
        intake=intake,
        guard=CommandGuard(shared.access_checker),
        greeter=PersonaGreeter(deps.platforms, pipeline.channel_locks, clock),
        models=shared.models,
        model_accounts=shared.model_accounts,
        usage=SpendingReportService(shared.meter, storage.ledger),
        health=shared.health,
        documents=DocumentService(DocumentUploader(), shared.document_search),
        lore=LoreService(shared.lore_indexes, bot_name),
        personas=personas,
        linking=GroupLinkService(storage, rooms),
        bridges=BridgeService(
            storage=storage,
            rooms=rooms,
            message_sender=shared.message_sender,
            default_texts=deps.catalog.default,
            clock=clock,
        ),
        memory_search=shared.memory_search,
        backfill_planner=BackfillPlanner(
            reader=intake.reader,
            directory=storage.directory,
            message_sender=shared.message_sender,
            bot_name=bot_name,
            clock=clock,
        ),
        eraser=DataEraser(storage, shared.attachments.clear_picture_cache),
        mcp=shared.mcp,
        image_tool=shared.media.image,
        reminders=shared.reminders,
        rewinds=RewindService(pipeline.channel_locks, shared.scene_recaps),
        scenes=SceneService(pipeline.channel_locks, shared.scene_recaps),
        transfers=transfers,
        import_jobs=ImportJobService(transfers, shared.tasks),
        login_links=LoginLinkService(
            rooms=rooms, platforms=deps.platforms, transfers=transfers, owner_ids=deps.environment.owners, clock=clock
        ),
        recap_queue=shared.recap_queue,
        catchup=CatchupService(shared.period_summaries, clock),
        history=HistoryService(shared.verifier, rooms),
        forgetting=ForgettingService(storage, rooms, deps.platforms),
        summary_requests=SummaryRequestService(shared.period_summaries, shared.tasks),
        clock=clock,
        started_at=clock(),
    )
