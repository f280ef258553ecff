"""Defines the tool with which the model declines to speak."""

from collections.abc import Mapping
from typing import Any

from locales import Texts
from tools.context import TurnContext
from tools.tool import Tool, ToolSpec

STAY_SILENT = "stay_silent"


class StaySilentTool(Tool):
    """The tool `stay_silent`, offered only where nobody clearly asked. The tool loop ends the turn at a call of it."""

    absence = "tools.stay_silent.absent"

    def __init__(self, texts: Texts) -> None:
        self.spec = ToolSpec(STAY_SILENT, texts("tools.stay_silent.about"), {"type": "object", "properties": {}})

    def assemble(self, turn: TurnContext) -> ToolSpec | None:
        return self.spec if turn.may_stay_silent else None

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        return turn.texts("tools.done")
