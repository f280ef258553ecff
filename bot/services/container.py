"""Collects the services into the one object that commands, the dashboard and the API are given."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.chat.context.memory_search import MemorySearch
from bot.chat.effects.message_recap_queue import MessageRecapEnqueuer
from bot.chat.effects.stage import ModelHealth
from bot.chat.generation.traces import TurnTraceCache
from bot.chat.history.backfill import BackfillPlanner
from bot.chat.intake.intake import Intake
from bot.chat.model_selection import ModelSelector
from bot.chat.personas.greeting import PersonaGreeter
from bot.chat.rooms import RoomService
from bot.config.registry import SettingRegistry
from bot.core.clock import Clock
from bot.memory.erasure import DataEraser
from bot.providers.spending.reports import SpendingReportService
from bot.services.bridge.service import BridgeService
from bot.services.catchup import CatchupService
from bot.services.command_guard import CommandGuard
from bot.services.command_spec import CommandSpec
from bot.services.conversation_control import ConversationControlService
from bot.services.documents import DocumentService
from bot.services.forgetting import ForgettingService
from bot.services.history import HistoryService
from bot.services.import_jobs import ImportJobService
from bot.services.linking import GroupLinkService
from bot.services.login_links import LoginLinkService
from bot.services.lore import LoreService
from bot.services.model_accounts import ModelAccountService
from bot.services.personas import PersonaService
from bot.services.reminders import ReminderService
from bot.services.rewinds import RewindService
from bot.services.scenes import SceneService
from bot.services.settings import SettingService
from bot.services.summary_requests import SummaryRequestService
from bot.services.tool_preview import ToolPreviewService
from bot.services.transfers import TransferService
from tools.images.tool import GenerateImageTool
from tools.mcp.manager import McpConnectionManager


@dataclass(frozen=True)
class Services:
    """The services and registries that commands and web handlers can use. One is built at start-up."""

    bot_name: str
    commands: Sequence[CommandSpec]
    settings: SettingRegistry
    setting_values: SettingService
    plugins: Sequence[str]
    broken_plugins: Sequence[str]
    rooms: RoomService
    conversation_control: ConversationControlService
    tool_preview: ToolPreviewService
    traces: TurnTraceCache
    intake: Intake
    guard: CommandGuard
    greeter: PersonaGreeter
    models: ModelSelector
    model_accounts: ModelAccountService
    usage: SpendingReportService
    health: ModelHealth
    documents: DocumentService
    lore: LoreService
    personas: PersonaService
    linking: GroupLinkService
    bridges: BridgeService
    memory_search: MemorySearch
    backfill_planner: BackfillPlanner
    eraser: DataEraser
    mcp: McpConnectionManager
    reminders: ReminderService
    recap_queue: MessageRecapEnqueuer
    catchup: CatchupService
    history: HistoryService
    forgetting: ForgettingService
    summary_requests: SummaryRequestService
    image_tool: GenerateImageTool
    scenes: SceneService
    rewinds: RewindService
    transfers: TransferService
    import_jobs: ImportJobService
    login_links: LoginLinkService
    clock: Clock
    started_at: int
