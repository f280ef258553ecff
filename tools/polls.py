"""Defines the tool with which the model starts a poll."""

import re
from collections.abc import Mapping
from typing import Any

from locales import Refusal, Texts
from tools.chat import DIE
from tools.context import TurnContext
from tools.tool import Tool, ToolSpec

# Within these, a poll in plain text is one message on every platform.
MOST_OPTIONS, LONGEST_QUESTION, LONGEST_OPTION = 12, 300, 100


class CreatePollTool(Tool):
    """The tool `create_poll`, which posts a question and its options for people to vote on."""

    has_effects = shows_itself = True
    shown_arguments = ("question", "options")

    def __init__(self, texts: Texts) -> None:
        properties = {"question": {"type": "string"}, "options": {"type": "array", "items": {"type": "string"}}}
        parameters = {"type": "object", "properties": properties, "required": list(properties)}
        self.spec = ToolSpec("create_poll", texts("polls.about"), parameters)

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        question, *options = (
            " ".join(each.replace(DIE, "").split()) for each in (arguments["question"], *arguments["options"])
        )
        options = _without_numbering(options)
        is_distinct = len({each.casefold() for each in options}) == len(options)
        if not (question and all(options) and is_distinct and 2 <= len(options) <= MOST_OPTIONS):
            raise Refusal("polls.bad_options", most=MOST_OPTIONS)
        if len(question) > LONGEST_QUESTION or max(map(len, options)) > LONGEST_OPTION:
            raise Refusal("polls.too_long", question=LONGEST_QUESTION, option=LONGEST_OPTION)
        await turn.chat.create_poll(question, options)
        return turn.texts("polls.posted", question=question)


def _without_numbering(options: list[str]) -> list[str]:
    """Strip the "1.", "2." with which a model has numbered every option, since a poll numbers them itself."""
    numbered = [re.fullmatch(rf"{number}[.)] (.+)", each) for number, each in enumerate(options, 1)]
    return [each[1] for each in numbered if each] if all(numbered) else options
