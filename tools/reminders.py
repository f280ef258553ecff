"""Defines the tools with which the model sets, moves and cancels reminders."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol

from locales import Texts
from repositories.records import AuthorKind, Member
from tools.context import TurnContext
from tools.tool import Tool, ToolSpec

CANCEL = "cancel"


class ReminderScheduler(Protocol):
    """The interface through which the reminder tools parse times and store reminders."""

    async def remind(self, turn: TurnContext, member: Member, when: str, text: str, who: str) -> str:
        """Set a reminder, and return a text that says what was understood. Raises `Refusal`."""

    async def change(self, turn: TurnContext, reminder_id: str, when: str | None) -> str:
        """Move a reminder, or with None cancel it, and return a text that says so. Raises `Refusal`."""


class CreateReminderTool(Tool):
    """The tool `create_reminder`, which sets a reminder that one of the turn's askers wants."""

    has_effects = True
    mark = "reminder"

    def __init__(self, texts: Texts, reminders: ReminderScheduler) -> None:
        self._reminders = reminders
        properties = {name: _text(texts(f"reminders.tool.{name}")) for name in ("when", "text", "who")}
        self.spec = ToolSpec("create_reminder", texts("reminders.tool.about"), _schema(properties))

    def assemble(self, turn: TurnContext) -> ToolSpec | None:
        if not (people := _people(turn)):
            return None
        if len(turn.askers) == 1:
            return self.spec
        member = {"type": "string", "enum": list(people), "description": turn.texts("reminders.tool.member")}
        return replace(self.spec, parameters=_schema({**self.spec.parameters["properties"], "member": member}))

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        member = turn.member if len(turn.askers) == 1 else _people(turn)[arguments["member"]]
        return await self._reminders.remind(
            turn, member, arguments["when"], arguments["text"], arguments.get("who", "")
        )


class ChangeReminderTool(Tool):
    """The tool `change_reminder`, which moves or cancels a reminder. It is offered only while there are some."""

    has_effects = True
    mark = "reminder"

    def __init__(self, texts: Texts, reminders: ReminderScheduler) -> None:
        self._reminders = reminders
        properties = {"id": {"type": "string"}, "when": _text(texts("reminders.tool.new_when", cancel=CANCEL))}
        self.spec = ToolSpec("change_reminder", texts("reminders.tool.change"), _schema(properties))

    def assemble(self, turn: TurnContext) -> ToolSpec | None:
        # Whose they are does not count, or the prompt's prefix would change with each speaker.
        return self.spec if turn.has_reminders and any(each.kind is AuthorKind.PERSON for each in turn.askers) else None

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        when = arguments["when"]
        return await self._reminders.change(turn, arguments["id"], None if when.strip().lower() == CANCEL else when)


def _people(turn: TurnContext) -> dict[str, Member]:
    """The askers whom a name tells apart. Only people count, or a scheduled prompt could add schedules."""
    names = Counter(each.name for each in turn.askers)
    return {each.name: each for each in turn.askers if each.kind is AuthorKind.PERSON and names[each.name] == 1}


def _text(description: str) -> dict[str, str]:
    return {"type": "string", "description": description}


def _schema(properties: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": [name for name in properties if name != "who"]}
