"""Generation: asks the model, runs the tools that it calls, and asks again until it has answered."""

from dataclasses import dataclass, field, replace

from bot.chat.context.builder import ContextBuilder, PromptContext
from bot.chat.delivery.sink import ReplySink
from bot.chat.generation.tool_calls import Toolbox, ToolboxFactory, call_reader, with_written_calls
from bot.chat.presets import sampling_params
from bot.core.prompt import PromptMessage, clip, estimate_tokens
from bot.providers.errors import ModelError, ModelErrorKind
from bot.providers.model import Completion, FinishReason, ModelRequest, TokenUsage

MOST_ROUNDS = 6
MOST_SHRINKS = 4
SMALLEST_RESULT = 100  # tokens, below which shrinking gains nothing
# Servers refuse a picture in words of their own, with 400, 404 or 500.
BLAMED_ON_PICTURES = frozenset(
    {ModelErrorKind.REJECTED, ModelErrorKind.FILTERED, ModelErrorKind.NOT_FOUND, ModelErrorKind.SERVER}
)


@dataclass(frozen=True)
class GenerationResult:
    finish: FinishReason
    usage: TokenUsage


@dataclass
class _ToolLoopState:
    """What the rounds of one turn share."""

    context: PromptContext
    toolbox: Toolbox
    sink: ReplySink
    exchange: list[PromptMessage] = field(default_factory=list)  # the calls and results, which only travel together

    def change_prompt(self, context: PromptContext) -> None:
        self.context, self.exchange = context, [message.without_reasoning() for message in self.exchange]


@dataclass(frozen=True)
class ReplyGenerator:
    contexts: ContextBuilder
    toolbox_factory: ToolboxFactory

    async def generate(self, context: PromptContext, toolbox: Toolbox, sink: ReplySink) -> GenerationResult:
        usage, rounds = TokenUsage(), _ToolLoopState(context, toolbox, sink)
        await _note_size(context)
        for rounds_left in reversed(range(MOST_ROUNDS)):
            completion = await self._ask_as_able(rounds, is_last=not rounds_left)
            usage += completion.usage
            if not completion.tool_calls or not rounds_left:
                break
            rounds.exchange += await toolbox.answer(completion, rounds.context.budget.results)
        self.contexts.files.were_seen(context.turn, rounds.context.attached)
        return GenerationResult(completion.finish, usage)

    async def _ask_as_able(self, rounds: _ToolLoopState, *, is_last: bool) -> Completion:
        """One round, and once more without its pictures if those may be why it failed."""
        try:
            return await self._ask(rounds, is_last=is_last)
        except ModelError as error:
            has_pictures = any(message.images for message in rounds.context.messages)
            if not has_pictures or error.kind not in BLAMED_ON_PICTURES or rounds.sink.round_has_begun:
                raise
        seeing = rounds.context
        blind = tuple(message.without_images() for message in seeing.messages)
        rounds.change_prompt(replace(seeing, messages=blind, attached=()))
        completion = await self._ask(rounds, is_last=is_last)
        await self.contexts.files.were_refused(seeing.turn, seeing.attached)
        return completion

    async def _ask(self, rounds: _ToolLoopState, *, is_last: bool) -> Completion:
        """One round, at a smaller size each time that the model finds it too long."""
        turn, sink, shrinks_left = rounds.context.turn, rounds.sink, MOST_SHRINKS
        sampled = await sampling_params(turn.room)
        while True:
            context = rounds.context
            request = ModelRequest(
                [*context.messages, *rounds.exchange],
                context.budget.reply,
                sampled.temperature,
                rounds.toolbox.specs(context.budget.tools),
                sink.connect,
                samplers=sampled.others,
                forbids_calls=is_last,
            )
            sink.begin_round(context.speakers, reader := call_reader(request))
            try:
                return with_written_calls(await turn.model.complete(request, sink.write), reader)
            except ModelError as error:
                if error.kind is not ModelErrorKind.TOO_LONG or not shrinks_left or sink.round_has_begun:
                    raise
            shrinks_left -= 1
            rounds.change_prompt(await self.contexts.shrink(context))
            rounds.exchange = list(map(_with_half_the_result, rounds.exchange))
            await _note_size(rounds.context)


async def _note_size(context: PromptContext) -> None:
    await context.turn.room.store.turns.begin(context.turn.id, {**context.tokens, "tools": context.budget.tools})


def _with_half_the_result(message: PromptMessage) -> PromptMessage:
    if message.role != "tool":
        return message
    return replace(message, text=clip(message.text, max(estimate_tokens(message.text) // 2, SMALLEST_RESULT)))
