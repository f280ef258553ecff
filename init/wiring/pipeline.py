"""Builds the path of a message: the intake, and the stages of the pipeline behind it."""

from bot.chat.admission.other_triggers import ScheduleAdmission, SwipeAdmission
from bot.chat.attachments.turn_loader import TurnAttachmentLoader
from bot.chat.attachments.voice_notes import VoiceNoteListener
from bot.chat.channel_locks import ChannelLocks
from bot.chat.context.attachments import AttachmentContextSource
from bot.chat.context.builder import ContextBuilder
from bot.chat.context.documents import KnownDocumentsSource
from bot.chat.context.earlier_version import EarlierVersionSource
from bot.chat.context.history import ChatHistorySource, CurrentMessagesSource
from bot.chat.context.memory import GroupNotesSource, KnownFactsSource
from bot.chat.context.message_recaps import HistoryWithRecapsSource
from bot.chat.context.other_personas import OtherPersonasSource
from bot.chat.context.persona import (
    ClosingInstructionsSource,
)
from bot.chat.context.players import PlayerCharactersSource
from bot.chat.context.running_recap import RunningRecapSource
from bot.chat.context.silence import MayStaySilentSource
from bot.chat.context.source import ContextSource
from bot.chat.context.surroundings import ConversationTopicSource, SpeakingAdminsSource
from bot.chat.context.system_prompt import CurrentTimeSource
from bot.chat.delivery.lifecycle import ReplyService, ReplyTimeouts
from bot.chat.delivery.reply_filters import ReplyFilters
from bot.chat.generation.reasoning import HistoryWithReasoningSource
from bot.chat.generation.stage import ReplyGenerator
from bot.chat.generation.tool_calls import ToolboxFactory
from bot.chat.generation.traces import TurnTraceCache
from bot.chat.history.missed import MissedMessageReader
from bot.chat.history.titles import ThreadTitleRecorder
from bot.chat.intake.deferred_events import DeferredEvents
from bot.chat.intake.intake import Intake
from bot.chat.pipeline import Pipeline
from bot.chat.planning import TurnPlanner
from bot.chat.volunteering.rules import Volunteer
from bot.plugins.plugin import Plugin
from bot.services.command_hints import CommandHintsSource
from bot.web.metrics import PrometheusMetrics
from init.wiring.components import SharedComponents
from init.wiring.dependencies import BotDependencies
from tools.registry import ToolRegistry


def build_intake(deps: BotDependencies, shared: SharedComponents, pipeline: Pipeline) -> Intake:
    rooms, clock, selector = shared.rooms, deps.clock, shared.speaker_selector
    return Intake(
        pipeline=pipeline,
        updater=shared.updater,
        swipes=SwipeAdmission(
            rooms=rooms, access_checker=shared.access_checker, speaker_selector=selector, clock=clock
        ),
        schedules=ScheduleAdmission(rooms=rooms, speaker_selector=selector, clock=clock),
        missed=MissedMessageReader(shared.verifier.reader, deps.storage.gaps, clock),
        titles=ThreadTitleRecorder(pipeline.admission, clock),
        voice_notes=VoiceNoteListener(shared.attachments, rooms, clock),
        volunteer=Volunteer(pipeline.admission, shared.knowledge, clock),
        deferred=DeferredEvents(shared.tasks),
        backlog=deps.storage.backlog,
        rooms=rooms,
        platforms=deps.platforms,
        tasks=shared.tasks,
        clock=clock,
    )


def build_pipeline(
    deps: BotDependencies, shared: SharedComponents, additions: Plugin, metrics: PrometheusMetrics | None
) -> Pipeline:
    """Build each stage. `additions` holds all that the installed plugins bring."""
    environment = deps.environment
    contexts = ContextBuilder(
        sources=_context_sources(shared, additions),
        files=TurnAttachmentLoader(shared.attachments, shared.tasks),
        verifier=shared.verifier,
        clock=deps.clock,
    )
    tools = ToolRegistry(additions.tools, additions.tool_sources)
    filters = ReplyFilters(additions.reply_filters, additions.failure_handlers)
    shared.message_hooks.filters.extend(additions.message_filters)
    shared.message_hooks.watchers.extend(additions.message_watchers)
    return Pipeline(
        admission=shared.admission,
        channel_locks=ChannelLocks(deps.storage.lease),
        planner=TurnPlanner(
            rooms=shared.rooms,
            platforms=deps.platforms,
            budget=shared.budget,
            bot_name=environment.bot_name,
            clock=deps.clock,
        ),
        contexts=contexts,
        generator=ReplyGenerator(contexts, ToolboxFactory(tools, shared.turn_context_factory, filters)),
        traces=TurnTraceCache(is_enabled=bool(environment.http_port)),
        replies=ReplyService(
            timeouts=ReplyTimeouts(environment.llm_turn_seconds, deps.redelivery_seconds),
            hooks=additions.hooks,
            filters=filters,
            speaker_selector=shared.speaker_selector,
            clock=deps.clock,
        ),
        effects=[metrics.count_turn, *additions.effects] if metrics else additions.effects,
    )


def _context_sources(shared: SharedComponents, additions: Plugin) -> list[ContextSource]:
    """List the prompt's parts in order. What changes least comes first, so that providers' prompt caches hit."""
    return [
        *additions.steady_sources,
        ConversationTopicSource(),  # from here on it is what members wrote, so none of it is a system message
        PlayerCharactersSource(),
        OtherPersonasSource(),
        KnownDocumentsSource(),
        KnownFactsSource(),
        GroupNotesSource(),
        RunningRecapSource(),
        HistoryWithRecapsSource(HistoryWithReasoningSource(ChatHistorySource(shared.scene_recaps))),
        *additions.sources,
        SpeakingAdminsSource(),
        CommandHintsSource(additions.commands, shared.access_checker),
        AttachmentContextSource(),
        CurrentTimeSource(),
        CurrentMessagesSource(),
        EarlierVersionSource(),
        MayStaySilentSource(),
        ClosingInstructionsSource(),
    ]
