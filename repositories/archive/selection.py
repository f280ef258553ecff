"""Which of a group's rows an export holds. A replacing import deletes the same."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from repositories.archive.table import EVERYTHING, Part, Table
from repositories.archive.tables import BY_NAME, TABLES
from repositories.audience import NO_HORIZON
from repositories.provenance import OPTED_OUT


@dataclass(frozen=True)
class Sight:
    """The conversations that somebody can read: wholly, or only as far as they are open."""

    whole: Collection[str]
    open: Collection[str] = ()


@dataclass(frozen=True)
class Selection:
    parts: frozenset[Part] = EVERYTHING
    sight: Sight | None = None  # None: the operator's
    member_id: str | None = None  # only this member's own data

    @property
    def tables(self) -> list[Table]:
        return [each for each in TABLES if each.is_in(self.parts) and (each.personal or not self.member_id)]

    @property
    def with_replies(self) -> bool:
        """Whether it has every message that its items stand on, and the turns that made them."""
        return Part.TIMELINE in self.parts and not self.member_id

    @cached_property
    def params(self) -> dict[str, object]:
        listed = [*self.sight.whole, *self.sight.open] if self.sight else []
        named = {"member": self.member_id or "", "with_replies": int(self.with_replies), "horizon": NO_HORIZON}
        return named | {f"seen_{number}": each for number, each in enumerate(listed)}

    def holds(self, table: Table) -> str:
        """SQL for a row of `table`. Bind `params` with it."""
        name = table.name
        conditions = [f"{name}.group_id = :group", table.where]
        conditions += [
            f"COALESCE({name}.{column}, '') NOT IN ({OPTED_OUT} AND id <> :member)" for column in table.member_fields
        ]
        if self.member_id:
            conditions.append(table.personal or "1 = 0")
        if owner := table.owner:
            owned = f"{owner.to}.{owner.by} = {name}.{owner.name} AND {self.holds(BY_NAME[owner.to])}"
            conditions.append(f"EXISTS (SELECT 1 FROM {owner.to} WHERE {owned})")
        if self.sight and table.origin and table.origin.is_stored:
            origin, whole = table.origin.read(name), len(self.sight.whole)
            was_open = f"{name}.was_open = 1" if table.has_was_open else "1 = 1"
            is_open = _among(origin, range(whole, whole + len(self.sight.open)))
            conditions.append(f"{_among(origin, range(whole))} OR {is_open} AND {was_open}")
        return " AND ".join(f"({each})" for each in conditions)


def _among(column: str, numbers: range) -> str:
    """The empty id is the whole group's."""
    return f"{column} IN (''{''.join(f', :seen_{number}' for number in numbers)})"
