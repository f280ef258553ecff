"""Caches what is read on every message, for the groups that were active last."""

from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar

from cachetools import LRUCache

from repositories.db.database import Transaction

T = TypeVar("T")
MAX_CACHED_GROUPS = 512
REVISION = "(SELECT revision FROM group_revisions WHERE id = :group)"  # new in every `write_cached`


class GroupCache:
    """Keeps loaded values in memory for each group, until a write to that group invalidates them."""

    def __init__(self) -> None:
        self._groups = LRUCache[str, dict[Hashable, tuple[Hashable, Any]]](MAX_CACHED_GROUPS)
        self._versioned = LRUCache[str, tuple[Hashable, Any]](MAX_CACHED_GROUPS)

    async def get(self, group_id: str, key: Hashable, load: Callable[[], Awaitable[T]], version: Hashable = None) -> T:
        """What changes without a write belongs in `version`. In the key, it would leave every old value behind."""
        entries = self._groups.setdefault(group_id, {})
        if not (entry := entries.get(key)) or entry[0] != version:
            # If the group is invalidated meanwhile, the stale value lands in a dict that nobody reads again.
            entry = entries[key] = (version, await load())
        value: T = entry[1]
        return value

    async def get_by_version(self, group_id: str, version: Hashable, load: Callable[[], Awaitable[T]]) -> T:
        """Get a group's one value that is costly to load. It survives invalidation, until its version changes."""
        entry = self._versioned.get(group_id)
        if not entry or entry[0] != version:
            entry = self._versioned[group_id] = (version, await load())
        value: T = entry[1]
        return value

    def invalidate(self, group_id: str) -> None:
        self._groups.pop(group_id, None)


async def bump_revision(tx: Transaction, group_id: str, *, retracts: bool = True) -> None:
    """Tell other processes that what they have cached of this group is stale.

    Call it last: all groups share the counter, whose lock makes revisions commit in their order.
    """
    await tx.execute("UPDATE last_revision SET revision = revision + 1")
    retraction = "excluded.retraction" if retracts else "group_revisions.retraction"
    await tx.execute(
        f"""INSERT INTO group_revisions (id, revision, retraction)
            VALUES (:group, (SELECT revision FROM last_revision), (SELECT revision FROM last_revision))
            ON CONFLICT (id) DO UPDATE SET revision = excluded.revision, retraction = {retraction}""",
        group=group_id,
    )
