"""Puts the bot together from its parts."""

from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass

from bot.chat.addressing import AddressingRules
from bot.chat.admission import Admission
from bot.chat.context.builder import ContextBuilder
from bot.chat.context.documents import DocumentExcerpts
from bot.chat.context.elsewhere import Elsewhere
from bot.chat.context.framing import CurrentTime, PersonaInstructions, SystemPrompt
from bot.chat.context.history import CurrentMessages, History
from bot.chat.context.recalled import RecalledMessages
from bot.chat.context.remembered import GroupNotes, KnownFacts, RelevantFacts, WorkingParts
from bot.chat.context.source import ContextSource
from bot.chat.effects import Effect, LogTurn, ModelHealth
from bot.chat.extraction_queue import QueueExtraction
from bot.chat.finding import Finder
from bot.chat.generation import Generator
from bot.chat.inbox import Inbox
from bot.chat.linking import Linker
from bot.chat.messenger import Messenger
from bot.chat.notices import UnmappedNotice
from bot.chat.pipeline import Pipeline
from bot.chat.planning import Planner
from bot.chat.replies import Deadlines, Replies
from bot.chat.rooms import Rooms
from bot.chat.spending import PaidAllowance
from bot.chat.tool_calls import Toolboxes
from bot.chat.turn_context import TurnContexts
from bot.chat.welcome import Welcome
from bot.commands.built_in import built_in_commands
from bot.commands.call import Services
from bot.commands.front_door import FrontDoor
from bot.commands.router import CommandRouter
from bot.config.memory import MEMORY_TOOLS
from bot.config.registry import SettingRegistry, built_in_settings
from bot.core.clock import Clock, system_clock
from bot.core.locks import KeyedLocks
from bot.core.platform import Platform
from bot.core.tasks import Tasks
from bot.jobs.chores import Chore
from bot.jobs.extraction import ExtractionWorker
from bot.jobs.housekeeping import Housekeeping
from bot.jobs.indexing import Indexing
from bot.memory.documents.library import Library
from bot.memory.erasure import Eraser
from bot.memory.recall.service import Recall
from bot.providers.model import Model
from init.environment import Environment
from locales import Catalog
from repositories.storage import Storage
from tools.memory import memory_tools
from tools.registry import ToolRegistry
from tools.tool import Tool


@dataclass(frozen=True)
class Foundation:
    """What the bot is built on, and what is added to its built-in parts."""

    environment: Environment
    catalog: Catalog
    storage: Storage
    model: Model
    recall: Recall
    platforms: Mapping[str, Platform]
    clock: Clock = system_clock
    redelivery_seconds: tuple[float, ...] = Deadlines.redelivery_seconds
    tools: Sequence[Tool] = ()
    effects: Sequence[Effect] = ()


@dataclass(frozen=True)
class Bot:
    pipeline: Pipeline
    inbox: Inbox
    router: CommandRouter
    door: FrontDoor
    chores: Sequence[Chore]
    tasks: Tasks
    opened: AsyncExitStack  # what the parts have opened, such as HTTP clients

    async def drain(self, seconds: float) -> None:
        """Let running turns end if they can. Those that cannot are on disk, and the next start finishes them."""
        self.pipeline.planner.close()
        await self.tasks.drain(seconds)

    async def close(self) -> None:
        await self.opened.aclose()


def assemble(base: Foundation) -> Bot:
    environment, tasks, health, opened = base.environment, Tasks(), ModelHealth(), AsyncExitStack()
    rooms = Rooms(base.storage, base.platforms, base.catalog, base.clock, environment.auto_map)
    pipeline = _pipeline(base, rooms, [LogTurn(base.catalog.default), health, *base.effects])
    inbox = Inbox(pipeline, rooms, base.storage.backlog, base.platforms, tasks, base.clock)
    services = Services(
        bot_name=environment.bot_name,
        commands=built_in_commands(),
        settings=SettingRegistry(built_in_settings()),
        rooms=rooms,
        pipeline=pipeline,
        wake=inbox.admitted,
        model=base.model,
        health=health,
        library=Library(),
        linker=Linker(base.storage, rooms),
        finder=Finder(base.recall),
        eraser=Eraser(base.storage),
        clock=base.clock,
        started_at=base.clock(),
    )
    indexing = Indexing(base.storage, base.recall.semantic, is_busy=lambda: bool(pipeline.channel_locks))
    router, messenger = CommandRouter(services, base.catalog), Messenger(base.platforms, base.redelivery_seconds)
    welcome = Welcome(rooms, base.storage.seen_chats, messenger, environment.bot_name)
    door = FrontDoor(inbox, router, messenger, welcome, base.storage, environment.bot_name)
    chores = [*_chores(base, rooms), Chore("welcome", welcome.say_all, 2), Chore("front_door", door.sweep, 600)]
    return Bot(pipeline, inbox, router, door, [*chores, *indexing.chores()], tasks, opened)


def _pipeline(base: Foundation, rooms: Rooms, effects: Sequence[Effect]) -> Pipeline:
    environment, clock = base.environment, base.clock
    notice = UnmappedNotice(base.platforms, base.storage.state, base.catalog.default)
    contexts = ContextBuilder(_context_sources(base.recall), clock)
    tools = ToolRegistry([*memory_tools(base.catalog.default, MEMORY_TOOLS), *base.tools])
    turn_contexts = TurnContexts(Finder(base.recall), PaidAllowance(environment.paid_calls_a_day, clock), clock)
    return Pipeline(
        admission=Admission(rooms, AddressingRules(environment.bot_name), notice, [QueueExtraction(clock)], clock),
        channel_locks=KeyedLocks(),
        planner=Planner(rooms, base.platforms, base.model, environment.bot_name, clock),
        contexts=contexts,
        generator=Generator(contexts, Toolboxes(tools, turn_contexts)),
        replies=Replies(Deadlines(environment.llm_turn_seconds, base.redelivery_seconds), (), clock),
        effects=effects,
    )


def _context_sources(recall: Recall) -> list[ContextSource]:
    """In the order of the prompt: what changes least comes first, so that providers' prompt caches hit."""
    return [
        SystemPrompt(),
        PersonaInstructions(),
        KnownFacts(),
        GroupNotes(),
        History(),
        WorkingParts(),
        Elsewhere(),
        RelevantFacts(),
        RecalledMessages(recall),
        DocumentExcerpts(),
        CurrentTime(),
        CurrentMessages(),
    ]


def _chores(base: Foundation, rooms: Rooms) -> list[Chore]:
    extraction = ExtractionWorker(base.storage, rooms, base.model, base.environment.bot_name, base.clock)
    return [
        Chore("revisions", base.storage.directory.refresh, pause_seconds=0.5),
        Chore("extraction", extraction, pause_seconds=5),
        Chore("housekeeping", Housekeeping(base.storage, base.clock), pause_seconds=600),
    ]
