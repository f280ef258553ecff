"""Works out which tools a turn would be offered, without running one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from bot.chat.generation.tool_calls import ToolboxFactory
from bot.chat.planning import TurnPlanner
from bot.services.actor import Actor
from tools.context import TurnContext
from tools.registry import OfferedTool, WithheldTool


@dataclass(frozen=True)
class ToolPreviewService:
    """Tells commands which tools the actor's next question would get, and builds a context to call one directly."""

    planner: TurnPlanner
    toolbox_factory: ToolboxFactory

    async def availability(self, actor: Actor) -> Mapping[str, OfferedTool | WithheldTool]:
        """Every tool by name, offered or withheld, on the model that would answer the actor."""
        turn = self.planner.preview_turn(actor.room, actor.role, actor.member)
        return await self.toolbox_factory.availability(turn, actor.member)

    async def names(self, actor: Actor) -> list[str]:
        turn = self.planner.preview_turn(actor.room, actor.role)
        return list(await self.toolbox_factory.availability(turn, actor.member))

    async def potential_offers(self, actor: Actor) -> list[OfferedTool]:
        """The tools that the actor would get on a model that takes them all."""
        turn = self.planner.preview_turn(actor.room, actor.role, actor.member)
        return await self.toolbox_factory.potential_offers(turn, actor.member)

    async def direct_context(self, actor: Actor) -> TurnContext:
        """The context for a tool that a command calls. No model is involved, so its abilities do not count."""
        turn = self.planner.preview_turn(actor.room, actor.role)
        return replace(await self.toolbox_factory.context_factory.make(turn, actor.member), model_calls_tools=True)
