"""The words of the latest prompts and tool calls. They are never stored, and show only while their sources stand."""

from cachetools import FIFOCache

from bot.chat.planning import Turn
from bot.core.trace import TurnTrace
from repositories.storage import GroupStore

TURNS_KEPT = 100  # of all groups together


class TurnTraceCache:
    """Whatever edits, deletes or hides something is a retraction in its group, whichever process does it."""

    def __init__(self, *, is_wanted: bool) -> None:
        self._is_wanted, self._kept = is_wanted, FIFOCache[str, tuple[int, TurnTrace]](TURNS_KEPT)

    async def follow(self, turn: Turn) -> None:
        """Call this before the prompt's sources are read, so that a deletion in between counts too."""
        if self._is_wanted:
            self._kept[turn.id] = await turn.room.store.turn_stats.last_known_revision(), turn.trace

    async def find(self, store: GroupStore, turn_id: str) -> TurnTrace | None:
        revision, trace = self._kept.get(turn_id, (0, None))
        return None if await store.turn_stats.has_retracted_since(revision) else trace
