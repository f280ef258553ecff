"""Supplies what a tool may know of a turn, and may do in it."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.chat.admission.access.askers import Asker
from bot.chat.admission.access.checker import AccessChecker
from bot.chat.context.memory_search import MemorySearch
from bot.chat.generation.tool_chat import TurnChatActions
from bot.chat.generation.tool_memory import TurnMemoryActions
from bot.chat.history.period_summaries import PeriodSummaryService
from bot.chat.planning import Turn
from bot.chat.spending import ToolSpendingTracker, spending_account_for
from bot.config.tools import DISABLED_TOOLS
from bot.core.clock import Clock
from bot.providers.spending.enforcement import SpendingMeter
from repositories.records import Member
from tools.context import TurnContext


@dataclass(frozen=True)
class TurnContextFactory:
    """Builds the `TurnContext` that tools are called with, bound to the turn's group and askers."""

    memory_search: MemorySearch
    period_summaries: PeriodSummaryService
    meter: SpendingMeter
    clock: Clock
    retry_seconds: Sequence[float]
    access_checker: AccessChecker

    async def make(self, turn: Turn, asker: Member) -> TurnContext:
        room = turn.room
        askers = {each.id: each for each in (*(question.author for question in turn.record.questions), asker)}
        capabilities = await turn.platform.actions.capabilities(room.conversation, askers, turn.record.role)
        members = {asker, *(question.author for question in turn.record.questions)}
        return TurnContext(
            turn_id=turn.id,
            platform=turn.platform.name,
            group_id=room.group.id,
            conversation_id=room.id,
            member=asker,
            askers=tuple(askers.values()),
            role=turn.record.role,
            now=self.clock(),
            zone=room.zone,
            texts=room.texts,
            model_calls_tools=turn.model.calls_tools,
            disabled_tools=room.settings[DISABLED_TOOLS],
            settings=room.settings,
            spending=await ToolSpendingTracker.on(spending_account_for(room, self.meter, asker, turn.id)),
            memory=TurnMemoryActions(turn, self.memory_search, self.period_summaries, self.clock),
            chat=TurnChatActions(turn, capabilities, self.retry_seconds),
            room=room,
            may_stay_silent=turn.record.may_stay_silent,
            has_reminders=bool(await room.store.schedules.pending_reminders(room.audience)),
            forbidden_tools=await self.access_checker.forbidden_tools(
                room, [Asker(each, turn.record.role) for each in members]
            ),
            question="\n".join(each.text for each in turn.record.questions),
            question_id=turn.record.question_id,
        )
