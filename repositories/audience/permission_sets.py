"""Numbers a group's distinct channel permissions, and compares them to make an audience's flags."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from repositories.audience.permissions import EVERYONE, ChannelPermissions, ServerMember, load_permissions
from repositories.audience.predicate import FIRST_PERMISSION_SET, AccessLevel
from repositories.db.database import Transaction
from repositories.db.scope import GroupScopedDatabase

SUMMARY = f"""
    SELECT members_role_id,
           (SELECT token FROM permission_sets WHERE group_id = :group ORDER BY number DESC LIMIT 1),
           (SELECT COUNT(*) FROM conversations WHERE group_id = :group),
           EXISTS (SELECT 1 FROM conversations WHERE group_id = :group AND (access >= {AccessLevel.PUBLIC:d}
                   OR access = {AccessLevel.IMPORTED:d} AND home_id = groups.home_id))
    FROM groups WHERE id = :group"""


class PermissionSummary(NamedTuple):
    """A few cached facts about a group's permissions. Its `token` changes whenever a set is added."""

    members_role_id: str | None = None
    token: str | None = None
    conversations: int = 0
    is_a_server: bool = False


@dataclass(frozen=True)
class PermissionSets:
    """A group's distinct channel permissions by number.

    It answers who can read what with a flag for each access number, and caches its answers.
    """

    sets: Mapping[int, ChannelPermissions]
    members_role_id: str | None
    _answers: dict[tuple[str, ChannelPermissions], str] = field(default_factory=dict)

    def readable_by(self, reader: ServerMember) -> str:
        return self._flags(lambda each: each.lets_read(reader))

    def readable_in(self, channel: ChannelPermissions) -> str:
        """Flag the sets that everyone who may view the channel can read."""
        return self._remembered("in", channel, lambda each: self._includes(each, channel))

    def within(self, channel: ChannelPermissions) -> str:
        """Flag the sets whose viewers can all read the channel."""
        return self._remembered("within", channel, lambda each: self._includes(channel, each))

    def _includes(self, origin: ChannelPermissions, viewed: ChannelPermissions) -> bool:
        return origin.find_outsider(viewed, self.members_role_id) is None

    def _remembered(
        self, question: str, channel: ChannelPermissions, holds: Callable[[ChannelPermissions], bool]
    ) -> str:
        if (key := (question, channel)) not in self._answers:
            self._answers[key] = self._flags(holds)
        return self._answers[key]

    def _flags(self, holds: Callable[[ChannelPermissions], bool]) -> str:
        public = holds(EVERYONE)
        flags: dict[int, bool] = {AccessLevel.GROUP: public, AccessLevel.PUBLIC: public}
        flags |= {number: holds(each) for number, each in self.sets.items()}
        return "".join("1" if flags.get(number) else "0" for number in range(1, max(flags) + 1))


async def load_summary(db: GroupScopedDatabase) -> PermissionSummary:
    async def load() -> PermissionSummary:
        rows = await db.fetch(SUMMARY)
        return PermissionSummary(*rows[0]) if rows else PermissionSummary()

    return await db.cached("permissions", load)


async def load_sets(db: GroupScopedDatabase, summary: PermissionSummary) -> PermissionSets:
    async def load() -> PermissionSets:
        rows = await db.fetch("SELECT number, permissions FROM permission_sets WHERE group_id = :group")
        return PermissionSets({number: load_permissions(text) for number, text in rows}, summary.members_role_id)

    if not summary.token:
        return PermissionSets({}, summary.members_role_id)
    return await db.cached_by_version((summary.token, summary.members_role_id), load)


async def number_of(tx: Transaction, access: AccessLevel | ChannelPermissions) -> int:
    """Return the access number for a level or a permission set. A new set is stored under the next number."""
    if isinstance(access, AccessLevel):
        return int(access)
    permissions = access.dump()
    rows = await tx.fetch(
        "SELECT number FROM permission_sets WHERE group_id = :group AND permissions = :permissions",
        permissions=permissions,
    ) or await tx.fetch(
        f"""INSERT INTO permission_sets (group_id, number, permissions, token)
            SELECT :group, COALESCE(MAX(number) + 1, {FIRST_PERMISSION_SET}), :permissions, :token
            FROM permission_sets WHERE group_id = :group RETURNING number""",
        permissions=permissions,
        token=secrets.token_hex(8),
    )
    return int(rows[0][0])
