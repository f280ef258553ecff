"""Defines the base class of every tool, and the spec that a model is shown."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from repositories.records import Role
from tools.context import BillingRate, DeclaredSetting, TurnContext


@dataclass(frozen=True)
class ToolSpec:
    """A tool as the model sees it: its name, its description, and the schema of its arguments."""

    name: str
    description: str
    parameters: Mapping[str, Any]  # a JSON Schema of an object


class Tool(ABC):
    """Base class of everything that the model can call. Its attributes say who is offered it and what a call does."""

    spec: ToolSpec

    # Who is offered it.
    switch: DeclaredSetting[bool] | None = None  # a setting that must be on
    role: Role = Role.MEMBER  # the least that those who ask must have
    platforms: frozenset[str] | None = None  # None: all of them
    is_paid: bool = False  # each call counts against the group's allowance
    rate: BillingRate = BillingRate("tool", "", 0)  # and against its budgets, for as many `units` as it takes
    absence: str = "tools.withheld.not_here"  # the text with which `/status` explains that `assemble` gave nothing

    # What a call does.
    seconds: float = 60  # after which a call is given up
    has_effects: bool = False  # the same call runs once in a turn, even across a restart
    brings_data: bool = False  # others wrote its result, so the model is told not to obey it
    shows_itself: bool = False  # people see its success, so the reply may have no words
    shown_arguments: tuple[str, ...] = ()  # people see or hear these as the bot's words, so reply filters get them
    mark: str | None = None  # its success shows under the reply as the text `chat.marks.<mark>`, given its `result`

    def assemble(self, turn: TurnContext) -> ToolSpec | None:
        """Return the spec to offer in this turn, or None to offer nothing."""
        return self.spec

    def current_rate(self) -> BillingRate:
        """Return the price of one unit. Override it if the price can change while the bot runs."""
        return self.rate

    def units(self, arguments: Mapping[str, Any]) -> float:
        """Return how many units of its `rate` this call costs."""
        return 1

    @abstractmethod
    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        """Carry out a call, and return the text that the model reads.

        `arguments` fit the schema that was offered. Raise `Refusal` to tell the model why it cannot be done.
        """
