"""Read-only queries on past turns, for reports and diagnostics."""

from collections.abc import Sequence
from typing import NamedTuple

import orjson

from repositories.db.cache import REVISION
from repositories.db.scope import GroupRepository
from repositories.records import TurnState


class DailyTurnCount(NamedTuple):
    """How many of one day's turns are in one conversation ended in one way."""

    day: int
    conversation_id: str
    state: TurnState
    failure: str
    turns: int


class TurnToolUse(NamedTuple):
    """The names of the tools that a turn was offered, and of those that it called."""

    offered: Sequence[str] = ()
    called: Sequence[tuple[str, bool]] = ()  # each with whether it succeeded


class TurnStatsRepository(GroupRepository):
    """Reports turn counts and tool use, and when the group last changed or retracted anything."""

    async def turns_by_day(self, first_day: int, day_length: int) -> list[DailyTurnCount]:
        rows = await self._db.fetch(
            """SELECT created_at / :length, conversation_id, state, COALESCE(failure, ''), COUNT(*) FROM turns
               WHERE group_id = :group AND created_at >= :since GROUP BY 1, 2, 3, 4""",
            length=day_length,
            since=first_day * day_length,
        )
        return [DailyTurnCount(day, where, TurnState(state), *rest) for day, where, state, *rest in rows]

    async def tool_use(self, turn_id: str) -> TurnToolUse:
        rows = await self._db.fetch("SELECT tool_use FROM turns WHERE group_id = :group AND id = :turn", turn=turn_id)
        return TurnToolUse(**orjson.loads(rows[0][0])) if rows else TurnToolUse()

    async def last_known_revision(self) -> int:
        async def load() -> int:
            [(revision,)] = await self._db.fetch(f"SELECT COALESCE({REVISION}, 0)")
            return int(revision)

        return await self._db.cached("revision", load)

    async def last_retraction(self) -> int:
        """The revision at which any process last edited, deleted or hid something in the group."""
        rows = await self._db.fetch("SELECT retraction FROM group_revisions WHERE id = :group")
        return int(rows[0][0]) if rows else 0
