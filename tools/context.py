"""All that a tool may know of the turn that calls it."""

from dataclasses import dataclass
from typing import Protocol

from locales import Texts
from repositories.records import Member, Role


class Memory(Protocol):
    """The memory of the turn's group, as far as its conversation may see it. A change may raise `Refusal`."""

    @property
    def is_offered(self) -> bool: ...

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
    conversation_id: str
    member: Member  # who triggered the turn; a tool acts with their rights alone
    role: Role
    texts: Texts
    memory: Memory
