"""Selects which of a group's rows an export holds. A replacing import deletes the same."""

from dataclasses import dataclass
from functools import cached_property

from repositories.audience.predicate import OPERATOR, Audience, readable, visible
from repositories.privacy.consent import consented, unerased
from repositories.provenance import OPTED_OUT
from repositories.transfer.archive.table import EVERYTHING, ArchiveSection, ArchiveTable
from repositories.transfer.archive.tables import BY_NAME, FORMER_NAMES, MEMBERS, MESSAGES, TABLES


@dataclass(frozen=True)
class ArchiveSelection:
    """The scope of an archive: which parts, for which audience, and whether only one member's data."""

    parts: frozenset[ArchiveSection] = EVERYTHING
    audience: Audience = OPERATOR
    member_id: str | None = None  # only this member's own data

    @property
    def tables(self) -> list[ArchiveTable]:
        return [each for each in TABLES if each.is_in(self.parts) and (each.personal or not self.member_id)]

    @property
    def with_replies(self) -> bool:
        """Whether it has every message that its items stand on, and the turns that made them."""
        return ArchiveSection.TIMELINE in self.parts and not self.member_id

    @cached_property
    def params(self) -> dict[str, object]:
        return self.audience.params | {"member": self.member_id or "", "with_replies": int(self.with_replies)}

    def holds(self, table: ArchiveTable) -> str:
        """SQL for a row of `table`. Bind `params` with it."""
        name = table.name
        conditions = [f"{name}.group_id = :group", table.where]
        conditions += [
            f"COALESCE({name}.{column}, '') NOT IN ({OPTED_OUT} AND id <> :member)" for column in table.member_fields
        ]
        if table is MESSAGES:
            conditions.append(unerased(name) if self.member_id else consented(name))
        if self.member_id:
            conditions.append(table.personal or "1 = 0")
        if owner := table.owner:
            owned = f"{owner.to}.{owner.by} = {name}.{owner.name} AND {self.holds(BY_NAME[owner.to])}"
            conditions.append(f"EXISTS (SELECT 1 FROM {owner.to} WHERE {owned})")
        if self.audience != OPERATOR and table.origin and table.origin.is_stored:
            origin = table.origin.read(name)
            shows = visible(name, keeps_access=table.keeps_access) if table.has_sharing else readable(origin)
            conditions.append(f"{origin} = '' OR {shows}")  # the empty id is the whole group's
        if self.audience != OPERATOR and not self.member_id and table in (MEMBERS, FORMER_NAMES):
            conditions.append(f"{name}.{table.key[0]} NOT IN ({self._unseen_members})")
        return " AND ".join(f"({each})" for each in conditions)

    @cached_property
    def _unseen_members(self) -> str:
        """SQL for those who wrote only where the audience cannot read, and whom nothing that it can read names.

        The record of an opt-out or an erasure goes along all the same, so that it holds wherever the archive is opened.
        """
        named = (
            f"SELECT {each.name}.{column} FROM {each.name} WHERE {self.holds(each)}"
            for each in TABLES
            if _is_of_a_conversation(each)
            for column in each.member_fields
        )
        guarded = "SELECT id FROM members WHERE group_id = :group AND (opted_out = 1 OR erased_at > 0)"
        return " EXCEPT ".join(("SELECT author_id FROM messages WHERE group_id = :group", *named, guarded))


def _is_of_a_conversation(table: ArchiveTable) -> bool:
    if table.origin and table.origin.is_stored:
        return True
    return bool(table.owner and _is_of_a_conversation(BY_NAME[table.owner.to]))
