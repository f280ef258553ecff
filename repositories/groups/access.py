"""Stores a group's access rules. What they mean is in `bot.chat.admission.access`."""

from collections.abc import Mapping, Sequence

from locales import Refusal
from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.groups.configuration import AccessRule, AccessSubject, configuration

MOST_RULES = 500


class AccessRuleRepository(GroupRepository):
    """Lists, sets and removes the rules that allow or deny a feature to members, roles and channels."""

    async def all(self) -> Mapping[str, Sequence[AccessRule]]:
        """Return the rules by feature."""
        return (await configuration(self._db)).rules

    async def put(self, feature: str, subjects: Sequence[AccessSubject], *, allows: bool) -> None:
        """Set the subjects' rule for a feature. Raises `Refusal` if the group has too many."""
        await self._db.write_cached(lambda tx: put_rules(tx, feature, subjects, allows=allows))

    async def remove(self, feature: str, subjects: Sequence[AccessSubject]) -> int:
        """Remove the subjects' rules for a feature, and return how many there were."""
        return await self._db.write_cached(lambda tx: _remove(tx, feature, subjects))


async def put_rules(tx: Transaction, feature: str, subjects: Sequence[AccessSubject], *, allows: bool) -> None:
    await _remove(tx, feature, subjects)
    [(count,)] = await tx.fetch("SELECT COUNT(*) FROM access_rules WHERE group_id = :group")
    if count + len(subjects) > MOST_RULES:
        raise Refusal("commands.access.too_many", limit=MOST_RULES)
    await tx.execute_many(
        """INSERT INTO access_rules (group_id, feature, kind, subject_id, label, allows)
           VALUES (:group, :feature, :kind, :id, :label, :allows)""",
        [{"feature": feature, "allows": int(allows), **subject._asdict()} for subject in subjects],
    )


async def _remove(tx: Transaction, feature: str, subjects: Sequence[AccessSubject]) -> int:
    sql = (
        "DELETE FROM access_rules WHERE group_id = :group AND feature = :feature AND kind = :kind AND subject_id = :id"
    )
    return sum([await tx.execute(sql, feature=feature, kind=each.kind, id=each.id) for each in subjects])
