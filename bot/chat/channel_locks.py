"""Allows one generation at a time in a conversation, however many processes share the database."""

import contextlib
from collections.abc import AsyncIterator, Callable

from bot.core.locks import KeyedLocks


class ChannelLocks:
    """Locks a conversation, first within this process and then with a lease that other processes see."""

    def __init__(self, lease: Callable[[str], contextlib.AbstractAsyncContextManager[object]]) -> None:
        self._lease, self._local_locks = lease, KeyedLocks()

    def __len__(self) -> int:
        """How many conversations are busy in this process."""
        return len(self._local_locks)

    @contextlib.asynccontextmanager
    async def hold(self, conversation_id: str) -> AsyncIterator[None]:
        async with self._local_locks.hold(conversation_id), self._lease(conversation_id):
            yield
