"""The words of the latest prompts and tool calls. They are never stored, and last only while their sources stand."""

import weakref
from collections import deque

from bot.chat.planning import Turn
from bot.core.trace import Trace
from repositories.activity import Shelf
from repositories.storage import GroupStore

TURNS_KEPT = 100  # of all groups together


class Traces:
    def __init__(self) -> None:
        self._kept = deque[tuple[weakref.ref[Shelf], str]]()

    async def follow(self, turn: Turn) -> None:
        """Call this before the prompt's sources are read, so that a deletion in between takes the trace too."""
        shelf = await turn.room.store.activity.shelf()
        shelf[turn.id] = turn.trace
        self._kept.append((weakref.ref(shelf), turn.id))
        if len(self._kept) > TURNS_KEPT:
            oldest, turn_id = self._kept.popleft()
            (oldest() or Shelf()).pop(turn_id, None)

    async def find(self, store: GroupStore, turn_id: str) -> Trace | None:
        found = (await store.activity.shelf()).get(turn_id)
        return found if isinstance(found, Trace) else None
