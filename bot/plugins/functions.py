"""Wraps a plugin's plain functions as commands, tools and context sources."""

import functools
import inspect
import typing
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pydantic
from pydantic.json_schema import GenerateJsonSchema

from bot.chat.context.source import Material
from bot.commands.framework.call import Reply
from bot.commands.framework.declaration import Handler
from bot.core.prompt import PromptMessage, clip
from bot.core.transcript import indent
from locales import Refusal
from tools.context import TurnContext
from tools.tool import Tool, ToolSpec


def accepting_text(handler: Callable[..., Awaitable[Reply | str]]) -> Handler:
    """Wrap a command's function, so that a string that it returns becomes a private reply."""

    @functools.wraps(handler)
    async def run(*arguments: object, **options: object) -> Reply:
        result: object = await handler(*arguments, **options)
        if isinstance(result, Reply):
            return result
        if isinstance(result, str) and result.strip():
            return Reply(result)
        raise TypeError(f"{handler.__name__} must return a Reply or some text, not {result!r}")

    return run


class _SchemaWithoutTitles(GenerateJsonSchema):
    """Generates JSON Schema without field titles, which repeat the names and cost tokens in every prompt."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


class FunctionTool(Tool):
    """A tool that calls a plugin's function, whose signature gives the schema and docstring the description."""

    brings_data = True

    def __init__(self, function: Callable[..., Awaitable[str]]) -> None:
        hints = typing.get_type_hints(function, include_extras=True)
        _, *parameters = inspect.signature(function).parameters.values()
        fields: dict[str, Any] = {
            each.name: (hints.get(each.name, str), ... if each.default is each.empty else each.default)
            for each in parameters
        }
        self._function, self._arguments = function, pydantic.create_model("Arguments", **fields)
        schema = self._arguments.model_json_schema(schema_generator=_SchemaWithoutTitles)
        del schema["title"]
        self.spec = ToolSpec(function.__name__, inspect.getdoc(function) or function.__name__, schema)

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        try:
            parsed = self._arguments.model_validate(arguments)
        except pydantic.ValidationError as error:  # what a schema only hints at, such as a date
            problem = error.errors()[0]
            raise Refusal("prompt.tools.bad_arguments", where=problem["loc"][0], problem=problem["msg"]) from None
        return str(await self._function(turn, **dict(parsed)))


@dataclass(frozen=True)
class FunctionContextSource:
    """A context source that puts the note from a plugin's function into the prompt, cut to its budget."""

    name: str
    share: float
    function: Callable[[Material], Awaitable[str | None]]
    is_steady: bool

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        if not tokens or not (note := await self.function(material)):
            return []
        return [PromptMessage("system" if self.is_steady else "user", clip(f"[{indent(note)}]", tokens))]
