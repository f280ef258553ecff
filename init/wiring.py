"""Puts the bot together from its parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bot.chat.addressing import AddressingRules
from bot.chat.admission import Admission
from bot.chat.context.builder import ContextBuilder
from bot.chat.context.documents import DocumentExcerpts
from bot.chat.context.framing import CurrentTime, PersonaInstructions, SystemPrompt
from bot.chat.context.history import CurrentMessages, History
from bot.chat.context.recalled import RecalledMessages
from bot.chat.context.source import ContextSource
from bot.chat.effects import Effect, LogTurn, ModelHealth
from bot.chat.generation import Generator
from bot.chat.inbox import Inbox
from bot.chat.notices import UnmappedNotice
from bot.chat.pipeline import Pipeline
from bot.chat.planning import Planner
from bot.chat.replies import Deadlines, Replies
from bot.chat.rooms import Rooms
from bot.chat.tool_calls import Toolboxes
from bot.commands.built_in import built_in_commands
from bot.commands.call import Services
from bot.commands.router import CommandRouter
from bot.config.registry import SettingRegistry, built_in_settings
from bot.core.clock import Clock, system_clock
from bot.core.locks import KeyedLocks
from bot.core.platform import Platform
from bot.core.tasks import Tasks
from bot.jobs.indexing import Indexing
from bot.memory.documents.library import Library
from bot.memory.recall.service import Recall
from bot.providers.model import Model
from init.environment import Environment
from locales import Catalog
from repositories.storage import Storage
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
    rooms: Rooms
    pipeline: Pipeline
    inbox: Inbox
    router: CommandRouter
    indexing: Indexing
    tasks: Tasks = field(repr=False)

    async def drain(self, seconds: float) -> None:
        """Let running turns end if they can. Those that cannot are on disk, and the next start finishes them."""
        self.pipeline.planner.close()
        await self.tasks.drain(seconds)


def assemble(base: Foundation) -> Bot:
    environment, tasks, health = base.environment, Tasks(), ModelHealth()
    rooms = Rooms(base.storage, base.catalog, base.clock, auto_mapped={environment.auto_map})
    pipeline = _pipeline(base, rooms, [LogTurn(base.catalog.default), health, *base.effects])
    services = Services(
        bot_name=environment.bot_name,
        commands=built_in_commands(),
        settings=SettingRegistry(built_in_settings()),
        rooms=rooms,
        pipeline=pipeline,
        model=base.model,
        health=health,
        library=Library(),
        clock=base.clock,
        started_at=base.clock(),
    )
    inbox = Inbox(pipeline, rooms, base.storage.backlog, base.platforms, tasks, base.clock)
    indexing = Indexing(base.storage, base.recall.semantic, is_busy=lambda: bool(pipeline.channel_locks))
    return Bot(rooms, pipeline, inbox, CommandRouter(services, base.catalog), indexing, tasks)


def _pipeline(base: Foundation, rooms: Rooms, effects: Sequence[Effect]) -> Pipeline:
    environment, clock = base.environment, base.clock
    notice = UnmappedNotice(base.platforms, base.storage.state, base.catalog.default)
    contexts = ContextBuilder(_context_sources(base.recall), clock)
    return Pipeline(
        admission=Admission(rooms, AddressingRules(environment.bot_name), notice, clock),
        channel_locks=KeyedLocks(),
        planner=Planner(rooms, base.platforms, base.model, environment.bot_name, clock),
        contexts=contexts,
        generator=Generator(contexts, Toolboxes(ToolRegistry(base.tools))),
        replies=Replies(Deadlines(environment.llm_turn_seconds, base.redelivery_seconds), clock),
        effects=effects,
    )


def _context_sources(recall: Recall) -> list[ContextSource]:
    """In the order of the prompt: what changes least comes first, so that providers' prompt caches hit."""
    return [
        SystemPrompt(),
        PersonaInstructions(),
        History(),
        RecalledMessages(recall),
        DocumentExcerpts(),
        CurrentTime(),
        CurrentMessages(),
    ]
