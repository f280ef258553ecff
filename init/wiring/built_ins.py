"""Declares Kith's own tools, commands, context sources and effects as plugins."""

from bot.chat.context.aliases import MemberAliasesSource
from bot.chat.context.appearances import PhysicalAppearanceSource
from bot.chat.context.citing import CitingRequestSource
from bot.chat.context.completed_tool_calls import CompletedToolCallsSource
from bot.chat.context.documents import DocumentExcerptSource
from bot.chat.context.help_desk import HelpDeskInstructionSource, SolvedQuestionsSource
from bot.chat.context.lore import ActiveLoreSource
from bot.chat.context.memory import RelevantFactsSource, WorkingMemorySource
from bot.chat.context.other_conversations import OtherConversationsSource
from bot.chat.context.period import PeriodSource
from bot.chat.context.persona import (
    GroupInstructionsSource,
    PersonaFeedbackSource,
    PersonaPromptSource,
    SampleDialogueSource,
)
from bot.chat.context.preset import PersonaSectionsSource, PresetPromptSource
from bot.chat.context.reactions import ReactionsSource
from bot.chat.context.recall import RecalledMessagesSource
from bot.chat.context.reminders import PendingRemindersSource
from bot.chat.context.system_prompt import ServerEmojiSource, SystemPromptSource
from bot.chat.effects.cooldown_refund import CooldownRefund
from bot.chat.effects.stage import TurnLogger
from bot.chat.generation.reasoning import ThoughtLogPoster, keep_reasoning
from bot.commands.built_in import built_in_commands
from bot.config.memory import MEMORY_TOOLS
from bot.config.registry import built_in_settings
from bot.plugins.installer import InstalledPlugins, install
from bot.plugins.plugin import Plugin
from bot.services.command_spec import BackEnd
from init.wiring.components import SharedComponents
from init.wiring.dependencies import BotDependencies
from init.wiring.web_tools import web_tools
from tools.actions import action_tools
from tools.dice import RollDiceTool
from tools.digests import ScheduleDigestTool
from tools.memory import memory_tools
from tools.polls import CreatePollTool
from tools.reminders import ChangeReminderTool, CreateReminderTool
from tools.silence import StaySilentTool
from tools.tool import Tool


def install_plugins(deps: BotDependencies, shared: SharedComponents) -> InstalledPlugins:
    """Install the built-in plugins, and then the operator's. Sources enter the prompt in this order."""
    texts, media = deps.catalog.default, shared.media
    built_in = [
        deps.environment.registry.built_in,
        Plugin(
            "chat",
            commands=built_in_commands(_back_ends(deps, shared)),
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
            effects=[TurnLogger(texts), shared.health, keep_reasoning, ThoughtLogPoster(shared.rooms, deps.platforms)],
        ),
        Plugin(
            "memory",
            tools=memory_tools(texts, MEMORY_TOOLS),
            sources=[
                WorkingMemorySource(),
                OtherConversationsSource(shared.verifier),
                MemberAliasesSource(),
                RelevantFactsSource(),
                PeriodSource(shared.period_summaries),
                RecalledMessagesSource(deps.recall, shared.verifier),
                DocumentExcerptSource(shared.document_search),
                SolvedQuestionsSource(shared.knowledge, shared.verifier),
                CitingRequestSource(),
                HelpDeskInstructionSource(),
            ],
        ),
        Plugin("web", tools=web_tools(deps.environment, shared.guard, texts, shared.http_client)),
        Plugin("lore", steady_sources=[PresetPromptSource(), ActiveLoreSource(shared.lore_indexes)]),
        Plugin(
            "media",
            tools=[media.image, media.voice, shared.video_tool],
            sources=[PhysicalAppearanceSource(_visual_tools(shared), shared.turn_context_factory)],
        ),
        Plugin("actions", tools=[*action_tools(texts), RollDiceTool(texts)]),
        Plugin(
            "reminders",
            tools=[CreateReminderTool(texts, shared.reminders), ChangeReminderTool(texts, shared.reminders)],
            sources=[PendingRemindersSource()],
        ),
        Plugin("digests", tools=[ScheduleDigestTool(texts, shared.reminders)]),
        Plugin("silence", tools=[StaySilentTool(texts)], effects=[CooldownRefund(shared.admission.access_checker)]),
        Plugin("polls", tools=[CreatePollTool(texts)], sources=[ReactionsSource()]),
        Plugin("recaps", effects=[shared.recap_queue.enqueue_reply]),
        Plugin("mcp", tool_sources=[shared.mcp.tools]),
    ]
    return install(built_in, deps.plugins, deps.catalog, shared.plugin_host)


def _visual_tools(shared: SharedComponents) -> list[Tool]:
    """Return the tools for pictures and videos that have a back end."""
    return [tool for tool in (shared.media.image, shared.video_tool) if tool.has_a_backend]


def _back_ends(deps: BotDependencies, shared: SharedComponents) -> list[BackEnd]:
    environment = deps.environment
    may_be_elsewhere = bool(environment.shard_ids)  # one process registers the commands of all
    is_set_up = {
        BackEnd.IMAGES: shared.media.image.has_a_backend,
        BackEnd.IMAGES_OR_VIDEOS: bool(_visual_tools(shared)),
        BackEnd.DASHBOARD: bool(environment.http_port) or may_be_elsewhere,
        BackEnd.MATRIX: BackEnd.MATRIX in environment.platforms or may_be_elsewhere,
    }
    return [each for each in BackEnd if is_set_up[each]]
