"""The pipeline: the way from a trigger to a reply."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from bot.chat.admission.stage import Admission
from bot.chat.channel_locks import ChannelLocks
from bot.chat.context.builder import ContextBuilder
from bot.chat.delivery.lifecycle import ReplyService
from bot.chat.delivery.sink import ReplySink
from bot.chat.effects.stage import Effect, apply_effects
from bot.chat.generation.run import Outcome
from bot.chat.generation.stage import GenerationResult, ReplyGenerator
from bot.chat.generation.traces import TurnTraceCache
from bot.chat.planning import Turn, TurnPlanner
from bot.chat.triggers import RecoveryTrigger, normalise
from bot.core.messages import IncomingMessage
from bot.core.stopwatch import TurnStopwatch
from repositories.records import Disposition


@dataclass(frozen=True)
class PipelineResult:
    """What admission decided about a trigger, and how each of its turns ended."""

    disposition: Disposition
    outcomes: Sequence[Outcome] = ()  # none if an earlier caller's turn has answered this trigger too


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    """Runs the stages in order: admit, lock and plan, then for each turn context, generation, delivery and effects."""

    admission: Admission
    channel_locks: ChannelLocks
    planner: TurnPlanner
    contexts: ContextBuilder
    generator: ReplyGenerator
    replies: ReplyService
    effects: Sequence[Effect]
    traces: TurnTraceCache

    async def handle(
        self, trigger: IncomingMessage | RecoveryTrigger, in_order: AbstractAsyncContextManager[None]
    ) -> PipelineResult:
        """Admit a message inside `in_order`, then run the turns that its conversation is owed. `Intake` calls this."""
        stopwatch = TurnStopwatch()
        stopwatch.begin("admit")
        if isinstance(trigger, RecoveryTrigger):  # its triggers were admitted earlier
            conversation_id = trigger.conversation_id
        else:
            async with in_order:
                disposition = await self.admission.admit(normalise(trigger))
            if disposition is not Disposition.RUN:
                return PipelineResult(disposition)
            conversation_id = trigger.channel.id
        stopwatch.begin("wait")
        await self.admission.proxies.wait_for_copies(conversation_id)
        await self.admission.pieces.wait_for_the_rest(conversation_id)
        outcomes = []
        async with self.channel_locks.hold(conversation_id):
            stopwatch.begin("plan")
            turns = await self.planner.plan(conversation_id)
            while turns:
                turns[0].stopwatch.take_over(stopwatch)
                outcome = await self.replies.deliver(turns.pop(0), self._compose)
                self.admission.pieces.end(conversation_id, outcome.turn.record, starts_over=outcome.starts_over)
                if outcome.starts_over:
                    turns[:0] = await self.planner.plan_again(outcome.turn)
                    continue
                await apply_effects(self.effects, outcome)
                outcomes.append(outcome)
                turns[:0] = await self.planner.plan_next(outcome.turn)
        return PipelineResult(Disposition.RUN, outcomes)

    async def _compose(self, turn: Turn, sink: ReplySink) -> GenerationResult:
        self.admission.pieces.begin(turn.room.id, turn.record, sink)
        await self.traces.register(turn)
        turn.stopwatch.begin("tools")
        await turn.model.refresh()
        toolbox = await self.generator.toolbox_factory.assemble(turn, sink.note_success)
        turn.stopwatch.begin("context")
        context = await self.contexts.build(turn, toolbox.tokens)
        turn.stopwatch.begin("generate")
        return await self.generator.generate(context, toolbox, sink)
