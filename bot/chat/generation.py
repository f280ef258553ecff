"""Generation: asks the model, runs the tools that it calls, and asks again until it has answered."""

from dataclasses import dataclass, replace

from bot.chat.context.builder import Context, ContextBuilder
from bot.chat.presets import sampling
from bot.chat.sink import ReplySink
from bot.chat.tool_calls import Toolbox, Toolboxes
from bot.core.prompt import PromptMessage, clip, estimate_tokens
from bot.providers.errors import Fault, ModelError
from bot.providers.model import Completion, Finish, ModelRequest, Usage

MOST_ROUNDS = 6
MOST_SHRINKS = 4
# Servers refuse a picture in words of their own, with 400, 404 or 500.
BLAMED_ON_PICTURES = frozenset({Fault.REJECTED, Fault.NOT_FOUND, Fault.SERVER})


@dataclass(frozen=True)
class Generated:
    finish: Finish
    usage: Usage


@dataclass(frozen=True)
class Generator:
    contexts: ContextBuilder
    toolboxes: Toolboxes

    async def generate(self, context: Context, toolbox: Toolbox, sink: ReplySink) -> Generated:
        usage = Usage()
        exchange: list[PromptMessage] = []  # this turn's calls and results, which only ever travel together
        await _note_size(context)
        for rounds_left in reversed(range(MOST_ROUNDS)):
            context, completion = await self._ask_as_able(context, exchange, toolbox if rounds_left else None, sink)
            usage += completion.usage
            if not completion.tool_calls or not rounds_left:
                break
            exchange += await toolbox.answer(completion, context.budget.results)
        self.contexts.files.were_seen(context.turn, context.attached)
        return Generated(completion.finish, usage)

    async def _ask_as_able(
        self, context: Context, exchange: list[PromptMessage], toolbox: Toolbox | None, sink: ReplySink
    ) -> tuple[Context, Completion]:
        """One round, and once more without its pictures if those may be why it failed."""
        try:
            return await self._ask(context, exchange, toolbox, sink)
        except ModelError as error:
            has_pictures = any(message.images for message in context.messages)
            if not has_pictures or error.fault not in BLAMED_ON_PICTURES or sink.round_has_begun:
                raise
        blind = replace(context, messages=tuple(each.without_images() for each in context.messages), attached=())
        answered = await self._ask(blind, exchange, toolbox, sink)
        await self.contexts.files.were_refused(context.turn, context.attached)
        return answered

    async def _ask(
        self, context: Context, exchange: list[PromptMessage], toolbox: Toolbox | None, sink: ReplySink
    ) -> tuple[Context, Completion]:
        """One round, at a smaller size each time that the model finds it too long."""
        turn, shrinks_left = context.turn, MOST_SHRINKS
        sampled = await sampling(turn.room)
        while True:
            sink.begin_round(context.speakers)
            request = ModelRequest(
                [*context.messages, *exchange],
                context.budget.reply,
                sampled.temperature,
                toolbox.specs(context.budget.tools) if toolbox else (),
                sink.connect,
                samplers=sampled.others,
            )
            try:
                return context, await turn.model.complete(request, sink.write)
            except ModelError as error:
                if error.fault is not Fault.TOO_LONG or not shrinks_left or sink.round_has_begun:
                    raise
            shrinks_left -= 1
            context = await self.contexts.shrink(context)
            exchange[:] = map(_with_half_the_result, exchange)
            await _note_size(context)


async def _note_size(context: Context) -> None:
    await context.turn.room.store.turns.begin(context.turn.id, {**context.tokens, "tools": context.budget.tools})


def _with_half_the_result(message: PromptMessage) -> PromptMessage:
    if message.role != "tool":
        return message
    return replace(message, text=clip(message.text, estimate_tokens(message.text) // 2))
