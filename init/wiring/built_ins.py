"""Kith's own features, as plugins, and the parts that they share with commands and chores."""

from contextlib import AsyncExitStack

from bot.chat.admission.access.askers import RoleResolver
from bot.chat.admission.access.checker import AccessChecker
from bot.chat.admission.addressing import AddressingRules
from bot.chat.admission.budget import BudgetCheck
from bot.chat.admission.notices import AdmissionNotices
from bot.chat.admission.stage import Admission
from bot.chat.context.already_done import AlreadyDone
from bot.chat.context.appearances import PhysicalAppearances
from bot.chat.context.documents import DocumentExcerpts
from bot.chat.context.elsewhere import Elsewhere
from bot.chat.context.framing import ServerEmoji, SystemPrompt
from bot.chat.context.lore import ActiveLore
from bot.chat.context.memory_search import MemorySearch
from bot.chat.context.persona import GroupInstructions, Lessons, PersonaInstructions, SampleDialogues
from bot.chat.context.preset import InSections, PresetPrompts
from bot.chat.context.recalled import RecalledMessages
from bot.chat.context.remembered import RelevantFacts, WorkingParts
from bot.chat.context.scene_recaps import SceneRecapService
from bot.chat.effects.extraction_queue import QueueExtraction
from bot.chat.effects.message_recap_queue import QueueRecaps
from bot.chat.effects.stage import LogTurn, ModelHealth
from bot.chat.generation.reasoning import LogThoughts, keep_reasoning
from bot.chat.generation.tool_context import TurnContexts
from bot.chat.history.reader import HistoryReader
from bot.chat.history.verifier import StoredMessageVerifier
from bot.chat.model_selection import Models
from bot.chat.personas.speaker_selection import SpeakerSelector
from bot.chat.rooms import Rooms
from bot.chat.spending import Metering
from bot.commands.built_in import built_in_commands
from bot.config.memory import MEMORY_TOOLS
from bot.config.registry import built_in_settings
from bot.core.tasks import Tasks
from bot.memory.lore.index_cache import Indexes
from bot.plugins.installing import Installed, install
from bot.plugins.plugin import Plugin
from bot.providers.own_accounts import OwnAccounts
from bot.services.model_accounts import ModelAccountService
from bot.services.reminders import Scheduling
from init.wiring.attachments import attachment_reader
from init.wiring.dependencies import Dependencies
from init.wiring.http import lazy_client
from init.wiring.mcp import make_hub
from init.wiring.media import media_tools
from init.wiring.message_recaps import Recapping
from init.wiring.spending import make_meter
from init.wiring.vault import make_vault
from init.wiring.web_tools import web_tools
from tools.actions import action_tools
from tools.dice import RollDice
from tools.guard import Guard
from tools.memory import memory_tools
from tools.reminders import CreateReminder


class BuiltIns:
    def __init__(self, base: Dependencies, rooms: Rooms, opened: AsyncExitStack, tasks: Tasks) -> None:
        self._base, self._client, self._texts = base, lazy_client(opened), base.catalog.default
        self.guard = Guard(base.environment.allowed_hosts)
        self.lore = Indexes()
        self.health = ModelHealth()
        self.scheduling = Scheduling(rooms, base.platforms, base.clock)
        self.media = media_tools(base.environment, self._texts, self._client, base.models.accounts.values())
        self.meter = make_meter(base.environment, base.clock)
        self.access_checker = AccessChecker(RoleResolver(base.platforms))
        self.speaker_selector = SpeakerSelector(self.access_checker, base.environment.bot_name)
        own_accounts = OwnAccounts(base.models.wire, make_vault(base.environment), self.guard)
        self.models = Models(base.models, own_accounts, [Metering(self.meter)])
        self.budget = BudgetCheck(self.meter, self.models)
        recap_queue = QueueRecaps(base.clock)
        self.admission = self._admission(rooms, recap_queue)
        self.verifier = StoredMessageVerifier(HistoryReader(self.admission, rooms, base.platforms), tasks)
        self.memory_search = MemorySearch(base.recall, self.verifier)
        self.turn_contexts = TurnContexts(
            self.memory_search, self.meter, base.clock, base.redelivery_seconds, self.access_checker
        )
        self.attachments = attachment_reader(base, self.models, self.meter, self._client)
        self.model_accounts = ModelAccountService(self.models, base.storage, base.clock)
        self._log_thoughts = LogThoughts(rooms, base.platforms)
        self.scene_recap_service = SceneRecapService(self.models, base.environment.bot_name, base.clock)
        self.recapping = Recapping(base, rooms, self.models, recap_queue, self.verifier)
        self.mcp = make_hub(base.environment, base.storage, self.guard, base.clock)
        opened.push_async_callback(self.mcp.close)

    def install(self) -> Installed:
        """Together with the operator's plugins. Sources enter the prompt in this order."""
        plugins = [
            self._chat(),
            self._memory(),
            Plugin("web", tools=web_tools(self._base.environment, self.guard, self._texts, self._client)),
            Plugin("lore", steady_sources=[PresetPrompts(), ActiveLore(self.lore)]),
            self._media(),
            Plugin("actions", tools=[*action_tools(self._texts), RollDice(self._texts)]),
            Plugin("reminders", tools=[CreateReminder(self._texts, self.scheduling)]),
            Plugin("recaps", effects=[self.recapping.queue.of_reply]),
            Plugin("mcp", tool_sources=[self.mcp.tools]),
        ]
        return install(plugins, self._base.plugins, self._base.catalog)

    def _admission(self, rooms: Rooms, recaps: QueueRecaps) -> Admission:
        base = self._base
        return Admission(
            rooms,
            AddressingRules(base.environment.bot_name),
            self.speaker_selector,
            self.budget,
            AdmissionNotices(base.platforms, base.storage.state, self._texts),
            [QueueExtraction(base.clock), recaps.of_message],
            [recaps.of_message],
            base.clock,
        )

    def _chat(self) -> Plugin:
        return Plugin(
            "chat",
            commands=built_in_commands(),
            settings=built_in_settings(),
            steady_sources=[
                SystemPrompt(),
                InSections(PersonaInstructions()),
                SampleDialogues(),
                GroupInstructions(),
                ServerEmoji(),
                Lessons(),
            ],
            sources=[AlreadyDone()],
            effects=[LogTurn(self._texts), self.health, keep_reasoning, self._log_thoughts],
        )

    def _memory(self) -> Plugin:
        recalled = RecalledMessages(self._base.recall, self.verifier)
        return Plugin(
            "memory",
            tools=memory_tools(self._texts, MEMORY_TOOLS),
            sources=[WorkingParts(), Elsewhere(self.verifier), RelevantFacts(), recalled, DocumentExcerpts()],
        )

    def _media(self) -> Plugin:
        appearances = PhysicalAppearances(self.media.image, self.turn_contexts)
        return Plugin("media", tools=[self.media.image, self.media.voice], sources=[appearances])
