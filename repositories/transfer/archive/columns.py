"""The kinds of column. Each gives the shape of its field in an archive, and the SQL that converts to and from it.

A field never holds a sequence number, which means nothing in another database: it names what the number stands for.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, Field

from repositories.audience.permissions import load_permissions
from repositories.audience.predicate import AccessLevel, SharingMode, readable_by_all, sharing_now
from repositories.messages.queries import REWIND_PREFIX

REQUIRED: Any = ...
END_OF_TIME = 253_370_764_800_000  # the year 9999
DIGITS = "'0123456789'"
IN_CONVERSATION = "m.group_id = :group AND m.conversation_id = :conversation_id"


def text(longest: int) -> Any:
    return Annotated[str, Field(max_length=longest)]


Id = Annotated[str, Field(min_length=1, max_length=300, pattern=r"^[^\x00-\x1f]+$")]
Token = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
Flag = Annotated[int, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Time = Annotated[int, Field(ge=0, lt=END_OF_TIME)]
Edge = Annotated[int, Field(ge=0, le=2**62)]  # the time of a position, which may be "never"
Name, Text = text(1000), text(1 << 24)
IdOrEmpty = Annotated[str, Field(max_length=300)]
CitationFields = Annotated[tuple[Count, IdOrEmpty, IdOrEmpty, IdOrEmpty, Count], Field(strict=False)]


@dataclass(frozen=True)
class ArchiveColumn:
    """Declares one archived column: its field's type and default, and the SQL that exports and imports it."""

    name: str
    shape: Any = Text
    default: Any = REQUIRED

    is_stored: ClassVar[bool] = True

    @cached_property
    def field(self) -> str:
        return self.name.removesuffix("_seq")

    def read(self, table: str) -> str:
        return f"{table}.{self.name}"

    def write(self) -> str:
        return f":{self.field}"


@dataclass(frozen=True)
class ArchiveJsonColumn(ArchiveColumn):
    """A column that is JSON text in the database, and the value itself in an archive."""

    shape: Any = Any


@dataclass(frozen=True)
class ArchiveComputedColumn(ArchiveColumn):
    """A column that is exported as the expression `sql` gives it."""

    sql: str = ""

    def read(self, table: str) -> str:
        return self.sql


@dataclass(frozen=True)
class ArchiveIsOpenColumn(ArchiveColumn):
    """A conversation's `access` column. An archive says only whether its whole group could read it.

    Who can read it after an import is for the importer to say, in the line's `access`.
    """

    name: str = "access"
    shape: Any = Flag
    default: Any = 0

    @cached_property
    def field(self) -> str:
        return "is_open"

    def read(self, table: str) -> str:
        is_imported = f"{table}.access = {AccessLevel.IMPORTED:d}"
        is_declared = f"{sharing_now(f'{table}.id')} = {SharingMode.OPEN:d}"
        return f"CASE WHEN {is_imported} OR {is_declared} OR {readable_by_all(f'{table}.id')} THEN 1 ELSE 0 END"

    def write(self) -> str:
        return ":access"


def _canonical(permissions: str) -> str:
    try:
        return load_permissions(permissions).dump()
    except TypeError as error:
        raise ValueError(error) from None


@dataclass(frozen=True)
class ArchivePermissionsColumn(ArchiveColumn):
    """An item's `access` column, archived as the permissions that its conversation had when it was added.

    The importer gives them a number before it writes the row.
    """

    name: str = "access"
    shape: Any = Annotated[str, Field(max_length=1 << 16), AfterValidator(_canonical)] | None
    default: Any = None

    def read(self, table: str) -> str:
        return f"(SELECT permissions FROM permission_sets WHERE group_id = :group AND number = {table}.access)"

    def write(self) -> str:
        return "(SELECT number FROM permission_sets WHERE group_id = :group AND permissions = :access)"


@dataclass(frozen=True)
class ArchiveMemberIdColumn(ArchiveColumn):
    """A column that names a member. The row is neither exported nor imported without that member's consent."""

    shape: Any = Id


@dataclass(frozen=True)
class ArchiveMemberTextColumn(ArchiveColumn):
    """A column that is blanked, while its row stays, if the member in the column `member` does not consent."""

    member: str = ""
    blank: str = "''"  # SQL

    def read(self, table: str) -> str:
        return self._unless(f"m.id = {table}.{self.member} AND m.opted_out = 1", f"{table}.{self.name}")

    def write(self) -> str:
        objects = f"m.id = :{self.member} AND (m.opted_out = 1 OR m.erased_at >= :exported_at)"
        return self._unless(objects, f":{self.field}")

    def _unless(self, member: str, value: str) -> str:
        objects = f"EXISTS (SELECT 1 FROM members m WHERE m.group_id = :group AND {member})"
        return f"CASE WHEN {objects} THEN {self.blank} ELSE {value} END"


@dataclass(frozen=True)
class ArchiveConversationIdColumn(ArchiveColumn):
    """The column that names a row's origin. Empty, where the shape allows it, means the whole group."""

    name: str = "conversation_id"
    shape: Any = Id


@dataclass(frozen=True)
class ArchiveMessageConversationColumn(ArchiveConversationIdColumn):
    """An unstored origin column, for a table that has `message_seq` and no conversation of its own."""

    is_stored: ClassVar[bool] = False

    def read(self, table: str) -> str:
        return f"(SELECT m.conversation_id FROM messages m WHERE m.seq = {table}.message_seq)"


@dataclass(frozen=True)
class ArchiveForeignKeyColumn(ArchiveColumn):
    """A column that holds the `by` column of a row of `to`, which an archive knows by its `known_by` column."""

    shape: Any = Id
    to: str = ""
    by: str = "id"
    known_by: str = "id"

    def read(self, table: str) -> str:
        same = f"m.{self.by} = {table}.{self.name}"
        return f"(SELECT m.{self.known_by} FROM {self.to} m WHERE m.group_id = :group AND {same})"

    def write(self) -> str:
        return f"(SELECT m.{self.by} FROM {self.to} m WHERE m.group_id = :group AND m.{self.known_by} = :{self.field})"


@dataclass(frozen=True)
class ArchiveProvenanceRefColumn(ArchiveForeignKeyColumn):
    """A reference to a provenance, which an archive knows by its uid."""

    name: str = "provenance_seq"
    to: str = "provenance"
    by: str = "seq"
    known_by: str = "uid"


@dataclass(frozen=True)
class ArchiveMessageRefColumn(ArchiveForeignKeyColumn):
    """A reference to a message, which an archive knows by its platform id in the row's conversation."""

    name: str = "message_seq"
    to: str = "messages"
    by: str = "seq"
    known_by: str = "platform_id"

    def write(self) -> str:
        return _message(f":{self.field}")


@dataclass(frozen=True)
class ArchiveTimelinePositionColumn(ArchiveColumn):
    """The sequence half of a timeline position whose time is in `at`, archived as the last message up to it."""

    shape: Any = Id | None
    default: Any = None
    at: str = ""

    def read(self, table: str) -> str:
        conversation = f"{table}.{'id' if table == 'conversations' else 'conversation_id'}"
        at, seq = f"{table}.{self.at}", f"{table}.{self.name}"
        return f"""(SELECT m.platform_id FROM messages m
                    WHERE m.group_id = :group AND m.conversation_id = {conversation} AND {seq} > 0
                    AND (m.sent_at, m.seq) <= ({at}, {seq}) ORDER BY m.sent_at DESC, m.seq DESC LIMIT 1)"""

    def write(self) -> str:
        earlier = f"""SELECT m.seq FROM messages m WHERE {IN_CONVERSATION} AND :{self.field} IS NOT NULL
                      AND m.sent_at <= :{self.at} ORDER BY m.sent_at DESC, m.seq DESC LIMIT 1"""
        return f"CASE WHEN :{self.at} IS NOT NULL THEN COALESCE({_message(f':{self.field}')}, ({earlier}), 0) END"


@dataclass(frozen=True)
class ArchiveTurnIdColumn(ArchiveColumn):
    """A column that holds a turn's id.

    Those are unique in the installation, so an imported one gets its group's id as a prefix.
    """

    name: str = "turn_id"
    shape: Any = Token | None

    def read(self, table: str) -> str:
        return f"REPLACE({table}.{self.name}, :group || '~', '')"

    def write(self) -> str:
        own = f"SELECT m.id FROM turns m WHERE m.group_id = :group AND m.id = :{self.field}"
        return f"COALESCE(({own}), :group || '~' || :{self.field})"


@dataclass(frozen=True)
class ArchiveHiddenByColumn(ArchiveTurnIdColumn):
    """The column that says what hides a message: a turn, a rewind, or `<reply>/<swipe>`."""

    name: str = "hidden_by"
    shape: Any = Token | Annotated[str, Field(max_length=320, pattern=r"^.*/[0-9]+$")] | None
    default: Any = None

    def read(self, table: str) -> str:
        reply, swipe = _branch(stored := f"{table}.{self.name}")
        named = f"(SELECT m.platform_id FROM messages m WHERE m.seq = CAST({reply} AS BIGINT))"
        return f"CASE WHEN {stored} LIKE '%/%' THEN COALESCE({named}, '') || {swipe} ELSE {super().read(table)} END"

    def write(self) -> str:
        reply, swipe = _branch(given := f":{self.field}")
        return f"""CASE WHEN {given} IS NULL THEN NULL WHEN {given} LIKE '{REWIND_PREFIX}%' THEN {given}
                   WHEN {given} LIKE '%/%' THEN COALESCE({_message(reply)}, 0) || {swipe} ELSE {super().write()} END"""


def position(at: str, seq: str, shape: Any = Edge, default: Any = 0) -> tuple[ArchiveColumn, ArchiveColumn]:
    return ArchiveColumn(at, shape, default), ArchiveTimelinePositionColumn(seq, at=at)


def _message(platform_id: str) -> str:
    return f"(SELECT m.seq FROM messages m WHERE {IN_CONVERSATION} AND m.platform_id = {platform_id})"


def _branch(value: str) -> tuple[str, str]:
    """What comes before the last slash, and the rest."""
    slash = f"LENGTH(RTRIM({value}, {DIGITS}))"
    return f"SUBSTR({value}, 1, {slash} - 1)", f"SUBSTR({value}, {slash})"
