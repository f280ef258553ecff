"""Keeps the text of the latest prompts and tool calls in memory, for the dashboard. It is never stored."""

from cachetools import FIFOCache

from bot.chat.planning import Turn
from bot.core.trace import TurnTrace
from repositories.storage import GroupStore

TURNS_KEPT = 100  # of all groups together


class TurnTraceCache:
    """Holds the traces of the latest turns.

    A trace is withheld once any process has edited, deleted or hidden something in its group.
    """

    def __init__(self, *, is_enabled: bool) -> None:
        self._is_enabled, self._traces = is_enabled, FIFOCache[str, tuple[int, TurnTrace]](TURNS_KEPT)

    async def register(self, turn: Turn) -> None:
        """Keep the turn's trace.

        Call this before the prompt's sources are read, so that a deletion in between counts.
        """
        if self._is_enabled:
            self._traces[turn.id] = await turn.room.store.turn_stats.last_known_revision(), turn.trace

    async def find(self, store: GroupStore, turn_id: str) -> TurnTrace | None:
        revision, trace = self._traces.get(turn_id, (0, None))
        return None if await store.turn_stats.last_retraction() > revision else trace
