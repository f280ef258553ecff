"""Defines the tool with which the model sets a reminder."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol

from locales import Texts
from repositories.records import AuthorKind, Member
from tools.context import TurnContext
from tools.tool import Tool, ToolSpec


class ReminderScheduler(Protocol):
    """The interface through which the reminder tool parses a time and stores a reminder."""

    async def remind(self, turn: TurnContext, member: Member, when: str, text: str) -> str:
        """Set a reminder, and return a text that says what was understood. Raises `Refusal`."""


class CreateReminderTool(Tool):
    """The tool `create_reminder`, which sets a reminder for one of the people whom the turn answers."""

    has_effects = True
    mark = "reminder"

    def __init__(self, texts: Texts, reminders: ReminderScheduler) -> None:
        self._reminders = reminders
        properties = {
            name: {"type": "string", "description": texts(f"reminders.tool.{name}")} for name in ("when", "text")
        }
        self.spec = ToolSpec("create_reminder", texts("reminders.tool.about"), _all_required(properties))

    def assemble(self, turn: TurnContext) -> ToolSpec | None:
        if not (people := _people(turn)):
            return None
        if len(turn.askers) == 1:
            return self.spec
        member = {"type": "string", "enum": list(people), "description": turn.texts("reminders.tool.member")}
        return replace(self.spec, parameters=_all_required({**self.spec.parameters["properties"], "member": member}))

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        member = turn.member if len(turn.askers) == 1 else _people(turn)[arguments["member"]]
        return await self._reminders.remind(turn, member, arguments["when"], arguments["text"])


def _people(turn: TurnContext) -> dict[str, Member]:
    """The askers whom a name tells apart. Only a person gets a reminder, or a schedule could breed schedules."""
    names = Counter(each.name for each in turn.askers)
    return {each.name: each for each in turn.askers if each.kind is AuthorKind.PERSON and names[each.name] == 1}


def _all_required(properties: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}
