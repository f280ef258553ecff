"""Builds the objects that several parts of the bot share."""

from contextlib import AsyncExitStack

from bot.chat.admission.access.askers import PlatformRoleLookup
from bot.chat.admission.access.checker import AccessChecker
from bot.chat.admission.access.proxies import ProxyTracker
from bot.chat.admission.addressing import AddressingRules
from bot.chat.admission.budget import BudgetCheck
from bot.chat.admission.message_hooks import MessageHooks
from bot.chat.admission.notices import AdmissionNotices
from bot.chat.admission.pieces import QuestionPieces
from bot.chat.admission.stage import Admission
from bot.chat.admission.updates import MessageUpdater
from bot.chat.attachments.decoder import AttachmentDecoder
from bot.chat.attachments.reader import AttachmentReader
from bot.chat.context.memory_search import MemorySearch
from bot.chat.context.scene_recaps import SceneRecapService
from bot.chat.delivery.message_sender import StandaloneMessageSender
from bot.chat.effects.extraction_queue import FactExtractionEnqueuer
from bot.chat.effects.message_recap_queue import MessageRecapEnqueuer
from bot.chat.effects.stage import ModelHealth
from bot.chat.generation.tool_context import TurnContextFactory
from bot.chat.history.period_summaries import PeriodSummaryService
from bot.chat.history.ranges import HistoryRangeLoader
from bot.chat.history.reader import HistoryReader
from bot.chat.history.verifier import StoredMessageVerifier
from bot.chat.model_selection import ModelSelector
from bot.chat.personas.speaker_selection import SpeakerSelector
from bot.chat.rooms import RoomService
from bot.chat.spending import SpendingMiddleware
from bot.chat.volunteering.knowledge import KnowledgeSearch
from bot.core.tasks import BackgroundTasks
from bot.memory.lore.index_cache import LoreIndexCache
from bot.plugins.chat import PluginHost
from bot.providers.private_accounts import PrivateAccountFactory
from bot.services.model_accounts import ModelAccountService
from bot.services.reminders import ReminderService
from bot.services.videos import VideoService
from init.wiring.credentials import make_vault
from init.wiring.dependencies import BotDependencies
from init.wiring.http import lazy_client
from init.wiring.mcp import make_mcp_manager
from init.wiring.media import make_transcriber, media_tools, video_tool
from init.wiring.recall import document_search
from init.wiring.spending import make_meter, transcription_rate
from tools.guard import Guard


class SharedComponents:
    """The one instance of each object that plugins, the pipeline, services and periodic tasks have in common."""

    def __init__(self, deps: BotDependencies) -> None:
        environment, storage, platforms, clock = deps.environment, deps.storage, deps.platforms, deps.clock
        texts = deps.catalog.default

        self.tasks = BackgroundTasks()
        self.exit_stack = AsyncExitStack()
        self.http_client = lazy_client(self.exit_stack)
        self.guard = Guard(environment.allowed_hosts)
        self.rooms = RoomService(
            storage=storage, platforms=platforms, catalog=deps.catalog, clock=clock, auto_map=environment.auto_map
        )
        self.message_sender = StandaloneMessageSender(platforms, deps.redelivery_seconds)

        # Models and their cost
        self.meter = make_meter(environment, clock)
        private_accounts = PrivateAccountFactory(deps.models.dependencies, make_vault(environment), self.guard)
        self.models = ModelSelector(deps.models, private_accounts, [SpendingMiddleware(self.meter)])
        self.model_accounts = ModelAccountService(self.models, storage, clock)
        self.budget = BudgetCheck(self.meter, self.models)
        self.health = ModelHealth()

        # Admission
        self.access_checker = AccessChecker(PlatformRoleLookup(platforms))
        self.speaker_selector = SpeakerSelector(self.access_checker, environment.bot_name)
        self.recap_queue = MessageRecapEnqueuer(clock)
        proxies, notices = ProxyTracker(clock), AdmissionNotices(platforms, storage.state, texts, self.tasks)
        self.message_hooks = MessageHooks(self.rooms, self.tasks, clock)
        self.admission = Admission(
            rooms=self.rooms,
            addressing=AddressingRules(environment.bot_name),
            access_checker=self.access_checker,
            speaker_selector=self.speaker_selector,
            check_budget=self.budget,
            proxies=proxies,
            pieces=QuestionPieces(platforms, environment.bot_name, deps.piece_wait_seconds),
            notices=notices,
            listeners=[FactExtractionEnqueuer(clock), self.recap_queue.enqueue_message],
            hooks=self.message_hooks,
            clock=clock,
        )
        self.updater = MessageUpdater(
            rooms=self.rooms,
            access_checker=self.access_checker,
            proxies=proxies,
            notices=notices,
            edit_listeners=[self.recap_queue.enqueue_message],
            hooks=self.message_hooks,
            clock=clock,
        )

        # Memory
        self.verifier = StoredMessageVerifier(HistoryReader(self.updater, self.rooms, platforms), self.tasks)
        self.document_search = document_search(deps.recall)
        self.knowledge = KnowledgeSearch(deps.recall, self.document_search)
        self.memory_search = MemorySearch(deps.recall, self.verifier, self.document_search)
        self.period_summaries = PeriodSummaryService(
            HistoryRangeLoader(self.verifier), self.models, self.tasks, environment.bot_name, clock
        )
        self.scene_recaps = SceneRecapService(self.models, environment.bot_name, clock)
        self.lore_indexes = LoreIndexCache()

        # Tools and attachments
        self.turn_context_factory = TurnContextFactory(
            memory_search=self.memory_search,
            period_summaries=self.period_summaries,
            meter=self.meter,
            clock=clock,
            retry_seconds=deps.redelivery_seconds,
            access_checker=self.access_checker,
        )
        self.reminders = ReminderService(self.rooms, platforms, clock)
        self.media = media_tools(environment, texts, self.http_client, deps.models.accounts.values())
        self.video_tool = video_tool(environment, texts, self.http_client, VideoService(self.rooms, self.meter))
        decoder = AttachmentDecoder(
            models=self.models,
            transcriber=make_transcriber(environment, self.http_client),
            meter=self.meter,
            second_rate=transcription_rate(environment),
        )
        self.attachments = AttachmentReader(decoder, platforms)
        self.mcp = make_mcp_manager(environment, storage, self.guard, clock)
        self.exit_stack.push_async_callback(self.mcp.close)
        self.plugin_host = PluginHost(
            rooms=self.rooms,
            platforms=platforms,
            models=self.models,
            memory_search=self.memory_search,
            send_posts=self.reminders.notify,
            bot_name=environment.bot_name,
            clock=clock,
        )
