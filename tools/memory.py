"""Defines the tools with which the model keeps and finds memories."""

from collections.abc import Mapping, Sequence
from typing import Any

from locales import Texts
from repositories.memory.lists import ItemState
from tools.context import DeclaredSetting, TurnContext
from tools.tool import Tool, ToolSpec

SAVED = "saved"
SEARCH_FILTERS = ("person", "channel", "after", "before")
HISTORY_ARGUMENTS = ("around", "after", "before", "channel")
LIST_ACTIONS = {"add": ItemState.OPEN, "tick": ItemState.TICKED, "remove": ItemState.REMOVED}
NOT_GIVEN = ("", "null", "none", "all", "any", "anyone", "now")  # as models write an argument that they mean to omit


def _spec(name: str, texts: Texts, *arguments: str, required: int = 1) -> ToolSpec:
    """Build the spec of a memory tool, whose arguments are all text. The first are required."""
    properties = {
        argument: {"type": "string", "description": texts(f"tools.{name}.{argument}_argument")}
        for argument in arguments
    }
    schema = {"type": "object", "properties": properties} | ({"required": [*arguments[:required]]} if required else {})
    return ToolSpec(name, texts(f"tools.{name}.about"), schema)


def _given(arguments: Mapping[str, Any], names: Sequence[str]) -> dict[str, str]:
    written = {name: arguments.get(name, "").strip() for name in names}
    return {name: value for name, value in written.items() if value.lower() not in NOT_GIVEN}


class _MemoryWriteTool(Tool):
    """Base class of the tools that change memory."""

    has_effects = True
    mark: str | None = SAVED


class RememberTool(_MemoryWriteTool):
    """The tool `remember`, which stores a fact about the group or a member, or else a member's nickname."""

    def __init__(self, texts: Texts) -> None:
        self.spec = _spec("remember", texts, "text", "about", "nickname")

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        if nickname := arguments.get("nickname"):
            member = await turn.memory.add_nickname(nickname, arguments.get("about", ""))
            return turn.texts("tools.remember.nickname_done", name=" ".join(member.name.split()))
        return turn.texts(
            "tools.remember.done", id=await turn.memory.remember(arguments["text"], arguments.get("about", ""))
        )


class UpdateMemoryTool(_MemoryWriteTool):
    """The tool `update_memory`, which changes a fact's text, or without a text forgets the fact."""

    def __init__(self, texts: Texts) -> None:
        self.spec = _spec("update_memory", texts, "id", "text")

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        await turn.memory.update(arguments["id"], arguments.get("text") or None)
        return turn.texts("tools.done")


class UpdateNotesTool(_MemoryWriteTool):
    """The tool `update_notes`, which sets or removes one key of the group's notes."""

    def __init__(self, texts: Texts) -> None:
        self.spec = _spec("update_notes", texts, "key", "value")

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        await turn.memory.set_note(arguments["key"], arguments.get("value") or None)
        return turn.texts("tools.done")


class UpdateListTool(_MemoryWriteTool):
    """The tool `update_list`, which changes single items of a list in the notes, and leaves the others alone."""

    def __init__(self, texts: Texts) -> None:
        properties = {
            "list": {"type": "string"},
            "action": {"type": "string", "enum": list(LIST_ACTIONS)},
            "items": {"type": "array", "items": {"type": "string"}},
        }
        schema = {"type": "object", "properties": properties, "required": list(properties)}
        self.spec = ToolSpec("update_list", texts("tools.update_list.about"), schema)

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        return await turn.memory.change_list(arguments["list"], arguments["items"], LIST_ACTIONS[arguments["action"]])


class UpdateWorkingMemoryTool(_MemoryWriteTool):
    """The tool `update_working_memory`, which sets or removes one part of the conversation's scratch state."""

    mark = None  # scratch state changes all the time, and is not worth a sign

    def __init__(self, texts: Texts) -> None:
        self.spec = _spec("update_working_memory", texts, "part", "value")

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        return await turn.memory.set_part(arguments["part"], arguments.get("value") or None)


class SearchMemoryTool(Tool):
    """The tool `search_memory`, which searches as much of the group's memory as this conversation may see."""

    brings_data = True

    def __init__(self, texts: Texts) -> None:
        self.spec = _spec("search_memory", texts, "query", *SEARCH_FILTERS)

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        filters = _given(arguments, SEARCH_FILTERS)
        found = await turn.memory.search(arguments["query"], filters, turn.result_tokens)
        return found or turn.texts(f"tools.search_memory.{'nothing_within' if filters else 'nothing'}")


class ReadHistoryTool(Tool):
    """The tool `read_history`, which reads on from a message or through a period, in pages."""

    brings_data = True

    def __init__(self, texts: Texts) -> None:
        self.spec = _spec("read_history", texts, *HISTORY_ARGUMENTS, required=0)

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        return await turn.memory.read_history(_given(arguments, HISTORY_ARGUMENTS), turn.result_tokens)


def memory_tools(texts: Texts, switch: DeclaredSetting[bool]) -> list[Tool]:
    kinds = (
        RememberTool,
        UpdateMemoryTool,
        SearchMemoryTool,
        ReadHistoryTool,
        UpdateNotesTool,
        UpdateListTool,
        UpdateWorkingMemoryTool,
    )
    tools: list[Tool] = [kind(texts) for kind in kinds]
    for tool in tools:
        tool.switch = switch
    return tools
