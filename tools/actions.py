"""Defines the tools with which the model reacts, sends a sticker, starts a thread and pins."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import regex

from locales import Refusal, Texts
from tools.chat import Ability, ChatActionTarget
from tools.context import TurnContext
from tools.tool import Tool, ToolSpec

# One character as people count them, which begins with a picture or a flag's letter, or is a keycap.
ONE_EMOJI = regex.compile(r"(?=\p{Extended_Pictographic}|\p{Regional_Indicator}{2}|[0-9#*]\ufe0f?\u20e3)\X")
LONGEST_THREAD_NAME = 100


class _ChatActionTool(Tool):
    """Base class of the tools that are offered only where the chat has their `ability`."""

    ability: Ability
    has_effects = shows_itself = True
    absence = "actions.absent"

    def assemble(self, turn: TurnContext) -> ToolSpec | None:
        return self.spec if self.ability in turn.chat.abilities else None


class ReactTool(_ChatActionTool):
    """The tool `react`, which puts one emoji on the latest message or on the one that it replies to."""

    ability = Ability.REACT

    def __init__(self, texts: Texts) -> None:
        parameters = _object({"emoji": {"type": "string"}, "message": _target()}, "emoji")
        self.spec = ToolSpec("react", texts("actions.about.react"), parameters)

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        if not ONE_EMOJI.fullmatch(emoji := arguments["emoji"].strip()):
            raise Refusal("actions.not_an_emoji")
        await turn.chat.react(emoji, ChatActionTarget(arguments.get("message", ChatActionTarget.LATEST)))
        return turn.texts("tools.done")


class SendStickerTool(_ChatActionTool):
    """The tool `send_sticker`, which posts one of the stickers that the chat has."""

    ability = Ability.STICKER
    absence = "actions.no_stickers"

    def __init__(self, texts: Texts) -> None:
        self.spec = ToolSpec("send_sticker", texts("actions.about.send_sticker"), _object({}))

    def assemble(self, turn: TurnContext) -> ToolSpec | None:
        names = {"type": "string", "enum": list(turn.chat.stickers)}
        return (spec := super().assemble(turn)) and replace(spec, parameters=_object({"name": names}, "name"))

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        await turn.chat.send_sticker(arguments["name"])
        return turn.texts("tools.done")


class CreateThreadTool(_ChatActionTool):
    """The tool `create_thread`, which starts a named thread from a message."""

    ability = Ability.THREAD
    shown_arguments = ("name",)

    def __init__(self, texts: Texts) -> None:
        name = {"type": "string", "maxLength": LONGEST_THREAD_NAME}
        parameters = _object({"name": name, "message": _target()}, "name")
        self.spec = ToolSpec("create_thread", texts("actions.about.create_thread"), parameters)

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        if not (name := " ".join(arguments["name"].split())):
            raise Refusal("actions.no_name")
        await turn.chat.create_thread(name, ChatActionTarget(arguments.get("message", ChatActionTarget.LATEST)))
        return turn.texts("actions.thread_created")


class PinMessageTool(_ChatActionTool):
    """The tool `pin_message`, which by default pins the message that was replied to, or else the latest."""

    ability = Ability.PIN

    def __init__(self, texts: Texts) -> None:
        self.spec = ToolSpec("pin_message", texts("actions.about.pin_message"), _object({"message": _target()}))

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        target = ChatActionTarget.REPLIED_TO if turn.chat.is_reply else ChatActionTarget.LATEST
        await turn.chat.pin(ChatActionTarget(arguments.get("message", target)))
        return turn.texts("tools.done")


def action_tools(texts: Texts) -> list[Tool]:
    return [ReactTool(texts), SendStickerTool(texts), CreateThreadTool(texts), PinMessageTool(texts)]


def _target() -> dict[str, Any]:
    """Return the schema of `message`.

    It is the same whether or not the question is a reply, so that providers' prompt caches hit.
    """
    return {"type": "string", "enum": [each.value for each in ChatActionTarget]}


def _object(properties: Mapping[str, Any], *required: str) -> dict[str, Any]:
    return {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})
