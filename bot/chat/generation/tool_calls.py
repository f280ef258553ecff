"""Runs the model's tool calls. Whatever goes wrong with one becomes its result, for the model to read."""

import asyncio
import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import orjson

from bot.chat.context.builder import LARGEST_TOOLS
from bot.chat.delivery.reply_filters import ReplyFilters
from bot.chat.generation.tool_context import TurnContextFactory
from bot.chat.planning import Turn
from bot.core.log import Log
from bot.core.model_output.reasoning import without_reasoning
from bot.core.model_output.text_tool_calls import TextToolCallParser
from bot.core.prompt import BYTES_PER_TOKEN, PromptMessage, ToolCall, clip, estimate_tokens
from bot.core.transcript import indent
from bot.providers.model import Completion, ModelRequest
from locales import Refusal
from repositories.db.database import storable
from repositories.records import Member
from tools.arguments import is_json, parse_arguments
from tools.context import TurnContext
from tools.registry import OfferedTool, ToolRegistry, WithheldTool
from tools.tool import Tool, ToolSpec

log = Log(__name__)
MOST_CALLS = 8  # in one round
LONGEST_RESULT = 200_000  # characters; the prompt's budget cuts it further
FRAMING_TOKENS = 10  # around each schema
OnSuccess = Callable[[Tool, str], None]  # gets the result too


@dataclass(frozen=True)
class Toolbox:
    """Holds the tools that one turn is offered, and runs the model's calls to them."""

    turn: Turn
    context: TurnContext
    offers: Mapping[str, OfferedTool]
    on_success: OnSuccess
    filters: ReplyFilters

    @property
    def tokens(self) -> int:
        return sum(map(_tokens, self.offers.values()))

    def specs(self, tokens: int) -> list[ToolSpec]:
        return [offer.spec for offer in fitting_offers(self.offers.values(), tokens)]

    async def answer(self, completion: Completion, tokens: int) -> list[PromptMessage]:
        """Run the calls. Return the model's message followed by a result for each, all results within `tokens`."""
        calls = completion.tool_calls[:MOST_CALLS]
        distinct = {(call.name, call.arguments): call for call in calls}
        share = tokens // len(calls)
        framing = max(
            estimate_tokens(self.context.texts("prompt.tools.data", tool=each.name, data="")) for each in calls
        )
        toolbox = replace(self, context=replace(self.context, result_tokens=share - framing))
        results = dict(zip(distinct, await asyncio.gather(*map(toolbox._result, distinct.values())), strict=True))
        return [replayable(replace(completion, tool_calls=calls))] + [
            PromptMessage("tool", clip(results[call.name, call.arguments], share), answers_call=call.id)
            for call in calls
        ]

    async def apply_effects(self, completion: Completion, tokens: int) -> None:
        """Run only the calls that do something, since the model will read no result."""
        wanted = {name for name, offer in self.offers.items() if offer.tool.has_effects}
        if calls := tuple(call for call in completion.tool_calls if call.name in wanted):
            await self.answer(replace(completion, tool_calls=calls), tokens)

    async def _result(self, call: ToolCall) -> str:
        texts = self.context.texts
        try:
            if not (offer := self.offers.get(call.name)):
                raise Refusal("prompt.tools.unknown")
            async with asyncio.timeout(offer.tool.seconds):
                result = await self._run_once(offer.tool, parse_arguments(call.arguments, offer.spec))
            self.on_success(offer.tool, result)
            self.turn.trace.record_call(call, result, succeeded=True)
            return texts("prompt.tools.data", tool=call.name, data=indent(result)) if offer.tool.brings_data else result
        except Refusal as refusal:
            problem = self._explain(refusal, call)
        except TimeoutError:
            problem = texts("prompt.tools.timeout")
        except Exception:
            log.exception("tool_crashed", tool=call.name, turn=self.turn.id)
            problem = texts("prompt.tools.crashed")
        self.turn.trace.record_call(call, problem, succeeded=False)
        return texts("prompt.tools.error", problem=problem)

    def _explain(self, refusal: Refusal, call: ToolCall) -> str:
        try:
            return refusal.explain(self.context.texts)
        except KeyError:  # a plugin has no such text, or has left out one of its values
            log.exception("tool_crashed", tool=call.name, turn=self.turn.id)
            return self.context.texts("prompt.tools.crashed")

    async def _run_once(self, tool: Tool, arguments: Mapping[str, Any]) -> str:
        if not tool.has_effects:
            return await self._run(tool, arguments)
        turns, arguments = self.turn.room.store.turns, self.turn.references.removed_from(arguments)
        key = f"{tool.spec.name} {hashlib.sha256(orjson.dumps(arguments, option=orjson.OPT_SORT_KEYS)).hexdigest()}"
        if (result := await turns.effect(self.turn.id, key)) is None:
            result = await self._run(tool, arguments)
            await turns.record_effect(self.turn.id, key, result)
        return result

    async def _run(self, tool: Tool, arguments: Mapping[str, Any]) -> str:
        spending, arguments = self.context.spending, await self.filters.apply_to_call(self.turn, tool, arguments)
        async with spending.paying(tool.current_rate(), tool.units(arguments)) if tool.is_paid else nullcontext():
            return storable((await tool.run(self.context, arguments))[:LONGEST_RESULT])


@dataclass(frozen=True)
class ToolboxFactory:
    """Works out which tools a turn is offered, and why the others are withheld."""

    registry: ToolRegistry
    context_factory: TurnContextFactory
    filters: ReplyFilters

    async def assemble(self, turn: Turn, on_success: OnSuccess) -> Toolbox:
        """Build the turn's toolbox. `on_success` is also called for what the turn did before it was interrupted."""
        context = await self.context_factory.make(turn, turn.record.questions[-1].author)
        found = {} if turn.continues else await self._availability(turn, context)  # or it might do things twice
        offers = {name: each for name, each in found.items() if isinstance(each, OfferedTool)}
        for name, result in await earlier_effects(turn):
            if offer := offers.get(name):
                on_success(offer.tool, result)
        turn.trace.offered = list(offers)
        return Toolbox(turn, context, offers, on_success, self.filters)

    async def availability(self, turn: Turn, asker: Member) -> Mapping[str, OfferedTool | WithheldTool]:
        return await self._availability(turn, await self.context_factory.make(turn, asker))

    async def potential_offers(self, turn: Turn, asker: Member) -> list[OfferedTool]:
        """Return what the turn would be offered on a model that takes all tools."""
        context = replace(await self.context_factory.make(turn, asker), model_calls_tools=True)
        return [each for each in (await self.registry.evaluate(context)).values() if isinstance(each, OfferedTool)]

    async def _availability(self, turn: Turn, context: TurnContext) -> Mapping[str, OfferedTool | WithheldTool]:
        found = await self.registry.evaluate(context)
        if not (capacity := turn.model.context_tokens):
            return found
        offers = {name: each for name, each in found.items() if isinstance(each, OfferedTool)}
        kept = {each.spec.name for each in fitting_offers(offers.values(), int(capacity * LARGEST_TOOLS))}
        return found | {name: WithheldTool("tools.withheld.no_room") for name in offers if name not in kept}


def call_reader(request: ModelRequest) -> TextToolCallParser:
    return TextToolCallParser({each.name: each.parameters for each in request.tools}, request.messages)


def with_written_calls(completion: Completion, reader: TextToolCallParser) -> Completion:
    """Turn tool calls that the model wrote as text into real ones.

    The provider's opaque data no longer fits then, and is dropped.
    """
    if completion.tool_calls:
        return replace(completion, tool_calls=tuple(map(reader.tidy, completion.tool_calls)))
    words, calls = reader.split(without_reasoning(completion.text))
    if not (calls and reader.schemas):
        return completion
    return replace(completion, text=words, tool_calls=tuple(calls), opaque={}, origin="")


def replayable(completion: Completion) -> PromptMessage:
    """Return the model's message for the next request. Broken JSON is replaced, because some servers refuse it."""
    calls = tuple(call if is_json(call.arguments) else replace(call, arguments="{}") for call in completion.tool_calls)
    return replace(completion, tool_calls=calls).as_message()


async def earlier_effects(turn: Turn) -> list[tuple[str, str]]:
    """Return the tool and the result of each call that took effect before the turn was interrupted."""
    if turn.record.attempt == 1 and not turn.record.restarts:
        return []
    effects = await turn.room.store.turns.effects(turn.id)
    return [(key.partition(" ")[0], result) for key, result in effects if " " in key]  # the rest are side posts


def _tokens(offer: OfferedTool) -> int:
    return offer.size // BYTES_PER_TOKEN + FRAMING_TOKENS


def fitting_offers(offers: Iterable[OfferedTool], tokens: int) -> Iterator[OfferedTool]:
    """Yield the offers that fit, in order. Built-in tools come before those of plugins and servers."""
    for offer in offers:
        if _tokens(offer) <= tokens:
            tokens -= _tokens(offer)
            yield offer
