"""The tool with which the model sets a reminder."""

from collections.abc import Mapping
from typing import Any, Protocol

from locales import Texts
from repositories.records import AuthorKind
from tools.context import TurnContext
from tools.tool import Tool, ToolSpec


class Reminders(Protocol):
    async def remind(self, turn: TurnContext, when: str, text: str) -> str:
        """Set one for the turn's member, and say what was understood. Raises `Refusal`."""


class CreateReminder(Tool):
    has_effects = True
    mark = "reminder"

    def __init__(self, texts: Texts, reminders: Reminders) -> None:
        self._reminders = reminders
        properties = {
            name: {"type": "string", "description": texts(f"reminders.tool.{name}")} for name in ("when", "text")
        }
        parameters = {"type": "object", "properties": properties, "required": list(properties)}
        self.spec = ToolSpec("create_reminder", texts("reminders.tool.about"), parameters)

    def assemble(self, turn: TurnContext) -> ToolSpec | None:
        """Only a person gets one, or a schedule could breed schedules."""
        return self.spec if turn.member.kind is AuthorKind.PERSON else None

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        confirmation = await self._reminders.remind(turn, arguments["when"], arguments["text"])
        return turn.texts("reminders.tool.done", confirmation=confirmation)
