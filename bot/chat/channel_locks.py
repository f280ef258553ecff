"""One generation at a time in a conversation, however many processes share the database."""

import contextlib
from collections.abc import AsyncIterator, Callable

from bot.core.locks import KeyedLocks


class ChannelLocks:
    def __init__(self, lease: Callable[[str], contextlib.AbstractAsyncContextManager[object]]) -> None:
        self._lease, self._here = lease, KeyedLocks()

    def __len__(self) -> int:
        """How many conversations are busy in this process."""
        return len(self._here)

    @contextlib.asynccontextmanager
    async def hold(self, conversation_id: str) -> AsyncIterator[None]:
        async with self._here.hold(conversation_id), self._lease(conversation_id):
            yield
