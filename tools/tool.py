"""How a tool is declared."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from repositories.records import Role
from tools.context import TurnContext


@dataclass(frozen=True)
class ToolSpec:
    """A tool as the model sees it."""

    name: str
    description: str
    parameters: Mapping[str, Any]  # a JSON Schema of an object


class Tool(ABC):
    spec: ToolSpec
    role: Role = Role.MEMBER
    platforms: frozenset[str] | None = None  # None: all of them
    has_effects: bool = False  # if so, the same call runs once in a turn, even across a restart
    mark: str | None = None  # its success shows under the reply, as the text `chat.marks.<mark>`

    def assemble(self, turn: TurnContext) -> ToolSpec | None:
        """The variant to offer in this turn, or None to offer nothing."""
        return self.spec

    @abstractmethod
    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        """`arguments` fit the schema that was offered. Raise `Refusal` to tell the model why it cannot be done."""
