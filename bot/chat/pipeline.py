"""The pipeline: the way from a trigger to a reply."""

from collections.abc import Sequence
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
from bot.chat.triggers import Trigger, normalise
from bot.core.stopwatch import TurnStopwatch
from repositories.records import Disposition


@dataclass(frozen=True)
class PipelineResult:
    disposition: Disposition
    outcomes: Sequence[Outcome] = ()  # none if an earlier caller's turn has answered this trigger too


@dataclass(frozen=True)
class Pipeline:
    admission: Admission
    channel_locks: ChannelLocks
    planner: TurnPlanner
    contexts: ContextBuilder
    generator: ReplyGenerator
    replies: ReplyService
    effects: Sequence[Effect]
    traces: TurnTraceCache

    async def handle(self, trigger: Trigger) -> PipelineResult:
        async def compose(turn: Turn, sink: ReplySink) -> GenerationResult:
            await self.traces.register(turn)
            turn.stopwatch.begin("tools")
            await turn.model.refresh()
            toolbox = await self.generator.toolbox_factory.assemble(turn, sink.note_success)
            turn.stopwatch.begin("context")
            context = await self.contexts.build(turn, toolbox.tokens)
            turn.stopwatch.begin("generate")
            return await self.generator.generate(context, toolbox, sink)

        stopwatch = TurnStopwatch()
        stopwatch.begin("admit")
        admitted = await self.admission.admit(normalise(trigger))
        if admitted.disposition is not Disposition.RUN:
            return PipelineResult(admitted.disposition)
        stopwatch.begin("wait")
        await self.admission.wait_for_proxies(admitted.conversation_id)
        outcomes = []
        async with self.channel_locks.hold(admitted.conversation_id):
            stopwatch.begin("plan")
            turns = await self.planner.plan(admitted.conversation_id)
            while turns:
                turns[0].stopwatch.take_over(stopwatch)
                outcome = await self.replies.deliver(turns.pop(0), compose)
                await apply_effects(self.effects, outcome)
                outcomes.append(outcome)
                turns[:0] = await self.planner.plan_next(outcome.turn)
        return PipelineResult(Disposition.RUN, outcomes)
