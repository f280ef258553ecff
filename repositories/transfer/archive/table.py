"""The declaration of one table, and the SQL that follows from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

from repositories.transfer.archive.columns import (
    ArchiveColumn,
    ArchiveConversationIdColumn,
    ArchiveForeignKeyColumn,
    ArchiveJsonColumn,
    ArchiveMemberIdColumn,
    ArchiveMessageRefColumn,
    ArchivePermissionsColumn,
    ArchiveTimelinePositionColumn,
)

ArchiveLine = dict[str, Any]  # one line of an archive


class ArchiveSection(StrEnum):
    """A section of a group's data that can be exported by itself."""

    CONFIG = "config"
    MEMORIES = "memories"
    TIMELINE = "timeline"


EVERYTHING = frozenset(ArchiveSection)


@dataclass(frozen=True, eq=False)
class ArchiveTable:
    """Declares how one database table is exported and imported.

    Who may see a row follows from its `ArchiveConversationIdColumn`, `sharing`, `access`, `ArchiveMemberIdColumn` and
    `owner`.
    """

    name: str
    part: ArchiveSection | None  # None: every archive needs it
    key: Sequence[str]  # the columns by which an import knows a row again
    columns: Sequence[ArchiveColumn]
    # A further column: the row is exported and imported only together with the one that it refers to.
    owner: ArchiveForeignKeyColumn | None = None
    order: Sequence[str] = ()  # of the lines, if not by key. The first column should be indexed
    dated_by: str | None = None  # the column that tells whether a row is from before an erasure
    omitted: Mapping[str, str | None] = field(default_factory=dict)  # columns, with SQL where the default will not do
    where: str = "1 = 1"  # for a row to be exported
    unless: str = "1 = 0"  # for a line to be imported; its fields are the parameters
    personal: str | None = None  # for a row to be in the archive of `:member`. None: no row is
    member_may_import: bool = False
    is_bulky: bool = False  # it grows with the timeline, so it is written in batches ahead of the rest
    is_lasting: bool = False  # it guards privacy or is the bill, so a replacing import only adds to it
    is_detail: bool = False  # it says more about a provenance, and is no item by itself
    is_digest: Callable[[ArchiveLine], bool] = lambda fields: False  # made of other items, which it does not list
    folder: str | None = None  # where each row has a file that is named by its `id`

    @cached_property
    def all_columns(self) -> Sequence[ArchiveColumn]:
        return [*([self.owner] if self.owner else []), *self.columns]

    @cached_property
    def member_fields(self) -> Sequence[str]:
        return [each.field for each in self.columns if isinstance(each, ArchiveMemberIdColumn)]

    @cached_property
    def message_fields(self) -> Sequence[str]:
        """Those that hold the platform id of a message in the row's conversation."""
        kinds, names = (ArchiveMessageRefColumn, ArchiveTimelinePositionColumn), ("platform_id", "reply_to")
        return [each.field for each in self.all_columns if isinstance(each, kinds) or each.name in names]

    @cached_property
    def json_fields(self) -> Sequence[str]:
        return [each.field for each in self.columns if isinstance(each, ArchiveJsonColumn)]

    @cached_property
    def origin(self) -> ArchiveConversationIdColumn | None:
        return next((each for each in self.columns if isinstance(each, ArchiveConversationIdColumn)), None)

    @cached_property
    def has_sharing(self) -> bool:
        return any(each.name == "sharing" for each in self.columns)

    @cached_property
    def keeps_access(self) -> bool:
        return any(isinstance(each, ArchivePermissionsColumn) for each in self.columns)

    @cached_property
    def key_fields(self) -> Sequence[str]:
        fields = [each.field for each in self.all_columns if each.name in self.key]
        return [*fields, "conversation_id"] if "message_seq" in self.key else fields

    def is_in(self, parts: frozenset[ArchiveSection]) -> bool:
        return self.part is None or self.part in parts

    @cached_property
    def same_row(self) -> str:
        """SQL that holds for the row that a line stands for."""
        keys = (f"{self.name}.{each.name} = {each.write()}" for each in self.all_columns if each.name in self.key)
        return " AND ".join([f"{self.name}.group_id = :group", *(keys if self.key else ["1 = 0"])])

    @cached_property
    def values(self) -> dict[str, str]:
        """The SQL that makes each column from a line."""
        values = {each.name: each.write() for each in self.all_columns if each.is_stored}
        return values | {name: sql for name, sql in self.omitted.items() if sql}

    @cached_property
    def insert(self) -> str:
        values = self.values
        conditions = [f"NOT ({self.unless})", f"NOT EXISTS (SELECT 1 FROM {self.name} WHERE {self.same_row})"]
        if owner := self.owner:
            is_new = "> :last_message" if owner.to == "messages" else "IS NOT NULL"
            conditions.append(f"{owner.write()} {is_new}")
        return f"""INSERT INTO {self.name} (group_id, {", ".join(values)}) SELECT :group, {", ".join(values.values())}
                   WHERE {" AND ".join(conditions)} ON CONFLICT DO NOTHING"""
