"""Runs the model's tool calls. Whatever goes wrong with one becomes its result, for the model to read."""

import asyncio
import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import orjson

from bot.chat.finding import Finder
from bot.chat.planning import Turn
from bot.chat.turn_memory import TurnMemory
from bot.core.clock import Clock
from bot.core.log import Log
from bot.core.prompt import PromptMessage, ToolCall, clip
from bot.providers.model import Completion
from locales import Refusal
from repositories.database import storable
from tools.arguments import is_json, parse_arguments
from tools.context import TurnContext
from tools.registry import Offer, ToolRegistry
from tools.tool import Tool, ToolSpec

log = Log(__name__)
MOST_CALLS = 8  # in one round


@dataclass(frozen=True)
class Toolbox:
    """The tools of one turn."""

    turn: Turn
    context: TurnContext
    offers: Mapping[str, Offer]
    seconds: float
    on_mark: Callable[[str], None]

    @property
    def specs(self) -> list[ToolSpec]:
        return [offer.spec for offer in self.offers.values()]

    async def answer(self, completion: Completion, tokens: int) -> list[PromptMessage]:
        """The model's message, followed by a result for each of its calls; all results within `tokens`."""
        calls = completion.tool_calls[:MOST_CALLS]
        distinct = {(call.name, call.arguments): call for call in calls}
        results = dict(zip(distinct, await asyncio.gather(*map(self._result, distinct.values())), strict=True))
        # Some servers refuse a history that holds the broken JSON which their own model wrote.
        replayed = tuple(call if is_json(call.arguments) else replace(call, arguments="{}") for call in calls)
        return [replace(completion, tool_calls=replayed).as_message()] + [
            PromptMessage("tool", clip(results[call.name, call.arguments], tokens // len(calls)), answers_call=call.id)
            for call in calls
        ]

    async def _result(self, call: ToolCall) -> str:
        texts = self.context.texts
        try:
            if not (offer := self.offers.get(call.name)):
                raise Refusal("prompt.tools.unknown")
            async with asyncio.timeout(self.seconds):
                result = await self._run(offer.tool, parse_arguments(call.arguments, offer.spec))
            if offer.tool.mark:
                self.on_mark(offer.tool.mark)
            return storable(result)
        except Refusal as refusal:
            return texts("prompt.tools.error", problem=refusal.explain(texts))
        except TimeoutError:
            return texts("prompt.tools.error", problem=texts("prompt.tools.timeout"))
        except Exception:
            log.exception("tool_crashed", tool=call.name, turn=self.turn.id)
            return texts("prompt.tools.error", problem=texts("prompt.tools.crashed"))

    async def _run(self, tool: Tool, arguments: Mapping[str, Any]) -> str:
        if not tool.has_effects:
            return await tool.run(self.context, arguments)
        turns = self.turn.room.store.turns
        key = hashlib.sha256(orjson.dumps([tool.spec.name, arguments], option=orjson.OPT_SORT_KEYS)).hexdigest()
        if (result := await turns.effect(self.turn.id, key)) is None:
            result = await tool.run(self.context, arguments)
            await turns.record_effect(self.turn.id, key, result)
        return result


@dataclass(frozen=True)
class Toolboxes:
    registry: ToolRegistry
    finder: Finder
    clock: Clock
    seconds: float = 60  # for one call

    def assemble(self, turn: Turn, on_mark: Callable[[str], None]) -> Toolbox:
        record, room, memory = turn.record, turn.room, TurnMemory(turn, self.finder, self.clock)
        asker = record.questions[-1].author
        context = TurnContext(turn.id, turn.platform.name, room.id, asker, record.role, room.texts, memory)
        return Toolbox(turn, context, self.registry.offers(context), self.seconds, on_mark)
