"""Asks the model, runs the tools that it calls, and asks again until it has answered."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bot.chat.context.builder import RESULTS_MARGIN, ContextBuilder, PromptContext
from bot.chat.context.citing import request_to_cite
from bot.chat.delivery.sink import ReplySink
from bot.chat.generation.tool_calls import Toolbox, ToolboxFactory, call_reader, with_written_calls
from bot.chat.presets import sampling_params
from bot.core.prompt import PromptMessage, clip, estimate_tokens
from bot.providers.errors import ModelError, ModelErrorKind
from bot.providers.model import Completion, FinishReason, ModelRequest, TokenUsage
from tools.silence import STAY_SILENT

MOST_ROUNDS = 6
MOST_SHRINKS = 4
SMALLEST_RESULT = 100  # tokens, below which shrinking gains nothing
# Servers have no common error for a refused picture: they answer 400, 404 or 500.
BLAMED_ON_PICTURES = frozenset(
    {ModelErrorKind.REJECTED, ModelErrorKind.FILTERED, ModelErrorKind.NOT_FOUND, ModelErrorKind.SERVER}
)


@dataclass(frozen=True)
class GenerationResult:
    """Says why the model's last answer ended, and how many tokens all rounds used."""

    finish: FinishReason
    usage: TokenUsage
    stays_silent: bool = False


@dataclass
class _ToolLoopState:
    """Holds what the rounds of one turn share."""

    context: PromptContext
    toolbox: Toolbox
    sink: ReplySink
    exchange: list[PromptMessage] = field(default_factory=list)  # tool calls and results, always sent together

    def change_prompt(self, context: PromptContext) -> None:
        self.context, self.exchange = context, [message.without_reasoning() for message in self.exchange]

    def add_results(self, answered: Sequence[PromptMessage]) -> None:
        """Add a round's calls and results. If they bring the turn's first references, ask the model to cite."""
        request = request_to_cite(self.context.turn)
        if request and not any(request in each.text for each in (*self.context.messages, *self.exchange)):
            answered = [*answered[:-1], replace(answered[-1], text=f"{answered[-1].text}\n{request}")]
        self.exchange += answered


@dataclass(frozen=True)
class ReplyGenerator:
    """Runs the tool loop for a prompt, retrying with a smaller prompt or without pictures if the model refuses it."""

    contexts: ContextBuilder
    toolbox_factory: ToolboxFactory

    async def generate(self, context: PromptContext, toolbox: Toolbox, sink: ReplySink) -> GenerationResult:
        usage, state = TokenUsage(), _ToolLoopState(context, toolbox, sink)
        await _note_size(context)
        for rounds_left in reversed(range(MOST_ROUNDS)):
            completion = await self._ask_with_image_fallback(state, is_last=not rounds_left)
            usage += completion.usage
            called = {call.name for call in completion.tool_calls}
            stays_silent = STAY_SILENT in called and STAY_SILENT in toolbox.offers
            if not called or sink.is_outdated or not (rounds_left or stays_silent):
                break
            with sink.running_tools():
                if stays_silent:
                    await toolbox.apply_effects(completion, state.context.budget.results)
                    break
                state.add_results(answered := await toolbox.answer(completion, state.context.budget.results))
            if _would_overflow(state.context, completion.usage, answered):
                await self._shrink(state)
            has_only_reacted = called == {"react"} and sink.has_acted and not sink.text
            if sink.is_outdated or (has_only_reacted and context.turn.record.may_stay_silent):
                break
        if not sink.is_outdated:
            self.contexts.files.describe_later(context.turn, state.context.attached)
        return GenerationResult(completion.finish, usage, stays_silent)

    async def _ask_with_image_fallback(self, state: _ToolLoopState, *, is_last: bool) -> Completion:
        """Run one round, and once more without its pictures if those may be why it failed."""
        try:
            return await self._ask(state, is_last=is_last)
        except ModelError as error:
            has_pictures = any(message.images for message in state.context.messages)
            if not has_pictures or error.kind not in BLAMED_ON_PICTURES or state.sink.round_has_begun:
                raise
        with_images = state.context
        text_only = tuple(message.without_images() for message in with_images.messages)
        state.change_prompt(replace(with_images, messages=text_only, attached=()))
        completion = await self._ask(state, is_last=is_last)
        await self.contexts.files.mark_refused(with_images.turn, with_images.attached)
        return completion

    async def _ask(self, state: _ToolLoopState, *, is_last: bool) -> Completion:
        """Run one round, shrinking the prompt each time that the model finds it too long."""
        turn, sink, shrinks_left = state.context.turn, state.sink, MOST_SHRINKS
        params = await sampling_params(turn.room)
        while True:
            context = state.context
            request = ModelRequest(
                [*context.messages, *state.exchange],
                context.budget.reply,
                params.temperature,
                state.toolbox.specs(context.budget.tools),
                sink.connect,
                samplers=params.others,
                forbids_calls=is_last,
            )
            sink.begin_round(
                context.speakers, reader := call_reader(request), turn.references.given_in(request.messages)
            )
            try:
                return with_written_calls(await turn.model.complete(request, sink.write), reader)
            except ModelError as error:
                if error.kind is not ModelErrorKind.TOO_LONG or not shrinks_left or sink.round_has_begun:
                    raise
            shrinks_left -= 1
            await self._shrink(state)

    async def _shrink(self, state: _ToolLoopState) -> None:
        state.change_prompt(await self.contexts.shrink(state.context))
        state.exchange = list(map(_with_half_the_result, state.exchange))
        await _note_size(state.context)


def _would_overflow(context: PromptContext, last: TokenUsage, added: Sequence[PromptMessage]) -> bool:
    """Whether the next round would not fit, going by the server's own count of the last one."""
    capacity, more = context.turn.model.context_tokens, sum(estimate_tokens(each.text) for each in added)
    return bool(capacity and last.prompt_tokens + more * RESULTS_MARGIN + context.budget.reply > capacity)


async def _note_size(context: PromptContext) -> None:
    await context.turn.room.store.turns.begin(context.turn.id, {**context.tokens, "tools": context.budget.tools})


def _with_half_the_result(message: PromptMessage) -> PromptMessage:
    if message.role != "tool":
        return message
    return replace(message, text=clip(message.text, max(estimate_tokens(message.text) // 2, SMALLEST_RESULT)))
