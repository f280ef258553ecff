"""All that a tool may know of the turn that calls it."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol, TypeVar
from zoneinfo import ZoneInfo

from locales import Refusal, Texts
from repositories.groups.plugin_data import PluginStore
from repositories.records import Member, Role
from tools.chat import ChatActions

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class DeclaredSetting(Protocol[T_co]):
    """A setting's declaration."""

    @property
    def key(self) -> str: ...

    @property
    def default(self) -> T_co: ...


class SettingsView(Protocol):
    """The values in force in the turn's conversation."""

    def __getitem__(self, setting: DeclaredSetting[T]) -> T: ...


@dataclass(frozen=True)
class BillingRate:
    """The price of work that is paid for by the unit, such as a picture, a character or a second."""

    purpose: str
    model: str
    dollars: float  # for one
    is_assumed: bool = False


class UnbilledRefusal(Refusal):
    """A paid call has failed in a way that surely cost nothing."""


class ToolBudget(Protocol):
    @property
    def has_room(self) -> bool:
        """As it stood when the turn began."""

    def paying(self, rate: BillingRate, units: float = 1) -> AbstractAsyncContextManager[None]:
        """Around one call of a paid tool. Raises `Refusal` if the allowance or a budget is used up."""

    def charging(self, rate: BillingRate, *, unless: type[Exception]) -> AbstractAsyncContextManager[None]:
        """As `paying`, for a request that the allowance does not count, and that is free if it raises `unless`."""


class MemoryAccess(Protocol):
    """The memory of the turn's group, as far as its conversation may see it. A change may raise `Refusal`."""

    async def remember(self, text: str, about: str) -> str:
        """Return the fact's id. `about` is a member's name, or empty for the group."""

    async def update(self, fact_id: str, text: str | None) -> None:
        """None forgets the fact."""

    async def set_note(self, key: str, value: str | None) -> None: ...

    async def set_part(self, part: str, value: str | None) -> str:
        """Return the working memory as it then stands."""

    async def search(self, query: str) -> str: ...


@dataclass(frozen=True)
class TurnContext:
    """Made anew for each turn and passed into each call, so one tool object can serve many chats at once."""

    turn_id: str
    platform: str
    group_id: str
    conversation_id: str
    member: Member  # who triggered the turn; of several, the last
    askers: Sequence[Member]  # all whom the turn answers
    role: Role  # the lowest of theirs
    now: int
    zone: ZoneInfo
    texts: Texts
    model_calls_tools: bool
    disabled_tools: Collection[str]
    settings: SettingsView
    spending: ToolBudget
    memory: MemoryAccess
    chat: ChatActions
    plugin_store: Callable[[str, Member | None], PluginStore]  # `Plugin.storage` calls it
    forbidden_tools: Collection[str] = ()  # by the access rules, here or to any of those who asked
