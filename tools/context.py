"""Declares all that a tool may know of the turn that calls it. `bot.chat` implements the protocols."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol, TypeVar
from zoneinfo import ZoneInfo

from locales import Refusal, Texts
from repositories.memory.lists import ItemState
from repositories.records import Member, Role
from tools.chat import ChatActions

RESULT_TOKENS = 2000  # under the default budget
T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class DeclaredSetting(Protocol[T_co]):
    """The part of a setting's declaration that tools need: its key and its default."""

    @property
    def key(self) -> str: ...

    @property
    def default(self) -> T_co: ...


class SettingsView(Protocol):
    """Gives a tool the values of the settings in force in the turn's conversation."""

    def __getitem__(self, setting: DeclaredSetting[T]) -> T: ...


@dataclass(frozen=True)
class BillingRate:
    """The price of work that is paid for by the unit, such as a picture, a character or a second."""

    purpose: str
    model: str
    dollars: float  # for one
    is_assumed: bool = False


class UnbilledRefusal(Refusal):
    """A paid call has failed in a way that surely cost nothing, so its price is not charged."""


class ToolBudget(Protocol):
    """The interface through which paid tools are charged against the group's allowance and budgets."""

    @property
    def has_room(self) -> bool:
        """Whether paid tools could still be used when the turn began."""

    def paying(self, rate: BillingRate, units: float = 1) -> AbstractAsyncContextManager[None]:
        """Charge for one call of a paid tool, made inside the block.

        Raises `Refusal` if the allowance or a budget is used up.
        """

    def charging(self, rate: BillingRate, *, unless: type[Exception]) -> AbstractAsyncContextManager[None]:
        """Charge as `paying` does, but outside the allowance, and nothing if the block raises `unless`."""


class MemoryAccess(Protocol):
    """Lets a tool search and change the group's memory, as far as its conversation may see it.

    A change may raise `Refusal`.
    """

    async def remember(self, text: str, about: str) -> str:
        """Store a fact, and return its id. `about` is a member's name, or empty for the group."""

    async def add_nickname(self, nickname: str, member: str) -> Member:
        """Give a nickname to the member of that name, or with no name to the one who asked. Return the member."""

    async def update(self, fact_id: str, text: str | None) -> None:
        """Change a fact's text, or with None forget the fact. A nickname in place of the id is forgotten likewise."""

    async def set_note(self, key: str, value: str | None) -> None:
        """Set one of the group's notes, or with None remove it."""

    async def change_list(self, name: str, items: Sequence[str], state: ItemState) -> str:
        """Add, tick off or remove items of a list in the notes, and return the list as it then stands."""

    async def set_part(self, part: str, value: str | None) -> str:
        """Set one part of the working memory, and return all of it as it then stands."""

    async def search(self, query: str, filters: Mapping[str, str] | None = None, tokens: int = RESULT_TOKENS) -> str:
        """Return what matches, as text. `filters` may have `person`, `channel`, `after` and `before`."""

    async def read_history(self, arguments: Mapping[str, str], tokens: int) -> str:
        """Return a page of old messages. `arguments` may have `around`, `after`, `before` and `channel`."""


@dataclass(frozen=True)
class TurnContext:
    """What a tool is given with each call: who asked, where, the settings, and access to memory and the chat.

    It is made anew for each turn, so one tool object can serve many chats at once.
    """

    turn_id: str
    platform: str
    group_id: str
    conversation_id: str
    member: Member  # who triggered the turn; of several, the last
    askers: Sequence[Member]  # all whom the turn answers
    role: Role  # the lowest of theirs
    now: int  # in milliseconds since 1970, UTC
    zone: ZoneInfo  # the group's
    texts: Texts
    model_calls_tools: bool
    disabled_tools: Collection[str]
    settings: SettingsView
    spending: ToolBudget
    memory: MemoryAccess
    chat: ChatActions
    room: object  # `Plugin.chat` and `Plugin.storage` read it. Its type is from a layer above this one
    forbidden_tools: Collection[str] = ()  # by the access rules, here or to any of those who asked
    may_stay_silent: bool = False  # nobody clearly asked for this turn
    has_reminders: bool = False  # that are pending, and may be seen here
    result_tokens: int = RESULT_TOKENS  # a longer result of this call is cut short
    question: str = ""  # the text of the messages that the turn answers
    question_id: str | None = None  # the platform's id of the one that the reply quotes
