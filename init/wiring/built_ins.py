"""Kith's own features, as plugins, and the parts that they share with commands and periodic tasks."""

from contextlib import AsyncExitStack

from bot.chat.admission.access.askers import RoleResolver
from bot.chat.admission.access.checker import AccessChecker
from bot.chat.admission.access.proxies import ProxyTracker
from bot.chat.admission.addressing import AddressingRules
from bot.chat.admission.budget import BudgetCheck
from bot.chat.admission.notices import AdmissionNotices
from bot.chat.admission.stage import Admission
from bot.chat.admission.updates import MessageUpdater
from bot.chat.context.appearances import PhysicalAppearanceSource
from bot.chat.context.completed_tool_calls import CompletedToolCallsSource
from bot.chat.context.documents import DocumentExcerptSource
from bot.chat.context.lore import ActiveLoreSource
from bot.chat.context.memory import RelevantFactsSource, WorkingMemorySource
from bot.chat.context.memory_search import MemorySearch
from bot.chat.context.other_conversations import OtherConversationsSource
from bot.chat.context.persona import (
    GroupInstructionsSource,
    PersonaFeedbackSource,
    PersonaPromptSource,
    SampleDialogueSource,
)
from bot.chat.context.preset import PersonaSectionsSource, PresetPromptSource
from bot.chat.context.recall import RecalledMessagesSource
from bot.chat.context.scene_recaps import SceneRecapService
from bot.chat.context.system_prompt import ServerEmojiSource, SystemPromptSource
from bot.chat.effects.extraction_queue import FactExtractionEnqueuer
from bot.chat.effects.message_recap_queue import MessageRecapEnqueuer
from bot.chat.effects.stage import ModelHealth, TurnLogger
from bot.chat.generation.reasoning import ThoughtLogPoster, keep_reasoning
from bot.chat.generation.tool_context import TurnContextFactory
from bot.chat.history.reader import HistoryReader
from bot.chat.history.verifier import StoredMessageVerifier
from bot.chat.model_selection import ModelSelector
from bot.chat.personas.speaker_selection import SpeakerSelector
from bot.chat.rooms import RoomService
from bot.chat.spending import SpendingMiddleware
from bot.commands.built_in import built_in_commands
from bot.config.memory import MEMORY_TOOLS
from bot.config.registry import built_in_settings
from bot.core.tasks import BackgroundTasks
from bot.memory.lore.index_cache import LoreIndexCache
from bot.plugins.installer import InstalledPlugins, install
from bot.plugins.plugin import Plugin
from bot.providers.private_accounts import PrivateAccountFactory
from bot.services.model_accounts import ModelAccountService
from bot.services.reminders import ReminderService
from init.wiring.attachments import attachment_reader
from init.wiring.dependencies import BotDependencies
from init.wiring.http import lazy_client
from init.wiring.mcp import make_hub
from init.wiring.media import media_tools
from init.wiring.message_recaps import Recapping
from init.wiring.spending import make_meter
from init.wiring.vault import make_vault
from init.wiring.web_tools import web_tools
from tools.actions import action_tools
from tools.dice import RollDiceTool
from tools.guard import Guard
from tools.memory import memory_tools
from tools.reminders import CreateReminderTool


class BuiltInFeatures:
    def __init__(
        self, deps: BotDependencies, rooms: RoomService, exit_stack: AsyncExitStack, tasks: BackgroundTasks
    ) -> None:
        self._deps, self._client, self._texts = deps, lazy_client(exit_stack), deps.catalog.default
        self.guard = Guard(deps.environment.allowed_hosts)
        self.lore = LoreIndexCache()
        self.health = ModelHealth()
        self.scheduling = ReminderService(rooms, deps.platforms, deps.clock)
        self.media = media_tools(deps.environment, self._texts, self._client, deps.models.accounts.values())
        self.meter = make_meter(deps.environment, deps.clock)
        self.access_checker = AccessChecker(RoleResolver(deps.platforms))
        self.speaker_selector = SpeakerSelector(self.access_checker, deps.environment.bot_name)
        private_accounts = PrivateAccountFactory(deps.models.dependencies, make_vault(deps.environment), self.guard)
        self.models = ModelSelector(deps.models, private_accounts, [SpendingMiddleware(self.meter)])
        self.budget = BudgetCheck(self.meter, self.models)
        recap_queue = MessageRecapEnqueuer(deps.clock)
        self.admission, self.updater = self._admission(rooms, recap_queue)
        self.verifier = StoredMessageVerifier(HistoryReader(self.updater, rooms, deps.platforms), tasks)
        self.memory_search = MemorySearch(deps.recall, self.verifier)
        self.turn_context_factory = TurnContextFactory(
            self.memory_search, self.meter, deps.clock, deps.redelivery_seconds, self.access_checker
        )
        self.attachments = attachment_reader(deps, self.models, self.meter, self._client)
        self.model_accounts = ModelAccountService(self.models, deps.storage, deps.clock)
        self._log_thoughts = ThoughtLogPoster(rooms, deps.platforms)
        self.scene_recap_service = SceneRecapService(self.models, deps.environment.bot_name, deps.clock)
        self.recapping = Recapping(deps, rooms, self.models, recap_queue, self.verifier)
        self.mcp = make_hub(deps.environment, deps.storage, self.guard, deps.clock)
        exit_stack.push_async_callback(self.mcp.close)

    def install(self) -> InstalledPlugins:
        """Together with the operator's plugins. Sources enter the prompt in this order."""
        plugins = [
            self._chat(),
            self._memory(),
            Plugin("web", tools=web_tools(self._deps.environment, self.guard, self._texts, self._client)),
            Plugin("lore", steady_sources=[PresetPromptSource(), ActiveLoreSource(self.lore)]),
            self._media(),
            Plugin("actions", tools=[*action_tools(self._texts), RollDiceTool(self._texts)]),
            Plugin("reminders", tools=[CreateReminderTool(self._texts, self.scheduling)]),
            Plugin("recaps", effects=[self.recapping.queue.enqueue_reply]),
            Plugin("mcp", tool_sources=[self.mcp.tools]),
        ]
        return install(plugins, self._deps.plugins, self._deps.catalog)

    def _admission(self, rooms: RoomService, recaps: MessageRecapEnqueuer) -> tuple[Admission, MessageUpdater]:
        deps = self._deps
        proxies, notices = ProxyTracker(deps.clock), AdmissionNotices(deps.platforms, deps.storage.state, self._texts)
        admission = Admission(
            rooms=rooms,
            addressing=AddressingRules(deps.environment.bot_name),
            access_checker=self.access_checker,
            speaker_selector=self.speaker_selector,
            check_budget=self.budget,
            proxies=proxies,
            notices=notices,
            listeners=[FactExtractionEnqueuer(deps.clock), recaps.enqueue_message],
            clock=deps.clock,
        )
        updater = MessageUpdater(
            rooms=rooms,
            access_checker=self.access_checker,
            proxies=proxies,
            notices=notices,
            edit_listeners=[recaps.enqueue_message],
        )
        return admission, updater

    def _chat(self) -> Plugin:
        return Plugin(
            "chat",
            commands=built_in_commands(),
            settings=built_in_settings(),
            steady_sources=[
                SystemPromptSource(),
                PersonaSectionsSource(PersonaPromptSource()),
                SampleDialogueSource(),
                GroupInstructionsSource(),
                ServerEmojiSource(),
                PersonaFeedbackSource(),
            ],
            sources=[CompletedToolCallsSource()],
            effects=[TurnLogger(self._texts), self.health, keep_reasoning, self._log_thoughts],
        )

    def _memory(self) -> Plugin:
        recalled = RecalledMessagesSource(self._deps.recall, self.verifier)
        return Plugin(
            "memory",
            tools=memory_tools(self._texts, MEMORY_TOOLS),
            sources=[
                WorkingMemorySource(),
                OtherConversationsSource(self.verifier),
                RelevantFactsSource(),
                recalled,
                DocumentExcerptSource(),
            ],
        )

    def _media(self) -> Plugin:
        appearances = PhysicalAppearanceSource(self.media.image, self.turn_context_factory)
        return Plugin("media", tools=[self.media.image, self.media.voice], sources=[appearances])
