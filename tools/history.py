"""Defines the tool with which the model reads old messages in order."""

from collections.abc import Mapping
from typing import Any

from locales import Texts
from tools.context import DeclaredSetting, TurnContext
from tools.tool import Tool, ToolSpec

ARGUMENTS = ("around", "after", "before", "channel")
NOT_GIVEN = ("", "null", "none")  # as models write an argument that they mean to omit


class ReadHistoryTool(Tool):
    """The tool `read_history`, which reads on from a message or through a period, in pages."""

    brings_data = True

    def __init__(self, texts: Texts, switch: DeclaredSetting[bool]) -> None:
        properties = {
            name: {"type": "string", "description": texts(f"tools.read_history.{name}_argument")} for name in ARGUMENTS
        }
        self.spec = ToolSpec(
            "read_history", texts("tools.read_history.about"), {"type": "object", "properties": properties}
        )
        self.switch = switch

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        written = {name: arguments.get(name, "").strip() for name in ARGUMENTS}
        given = {name: value for name, value in written.items() if value.lower() not in NOT_GIVEN}
        return await turn.memory.read_history(given, turn.result_tokens)
