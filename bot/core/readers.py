"""What only some platforms can tell: which conversations one person may read."""

from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

from repositories.conversations import Conversation


@runtime_checkable
class KnowsReaders(Protocol):
    async def may_read(self, member_id: str, home_id: str, conversations: Sequence[Conversation]) -> Mapping[str, bool]:
        """By conversation id, without those of which it cannot be sure. Raises `PlatformError`."""
