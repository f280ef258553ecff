"""Defines the interface of a file format's reader, and the items that a reader yields."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple, Protocol

from bot.core.messages import ChannelInfo, IncomingMessage
from locales import Texts
from repositories.groups.group import Group
from repositories.transfer.archive.table import ArchiveSection

DETACHED = "-export"  # ends the name of a platform that is none: its conversations exist only as imports


@dataclass(frozen=True, slots=True)
class ImportNotice:
    """A warning or a note for the person who imports. Its text is `transfer.remark.<key>`."""

    key: str
    values: Mapping[str, object]

    def explain(self, texts: Texts) -> str:
        return texts(f"transfer.remark.{self.key}", **self.values)


class ImportRow(NamedTuple):
    """A row for one of an archive's tables, yet to be validated. It comes after the row that it belongs to."""

    table: str
    fields: object
    where: str  # in the file, for an error message
    is_trusted: bool = False  # the reader has built it, in order, from checked values, so it needs no further check


@dataclass(frozen=True, slots=True)
class ImportedRowFile:
    """A file that belongs to an imported row. `read` works for as long as the imported file is open."""

    table: str
    id: str
    read: Callable[[], bytes]


@dataclass(frozen=True, slots=True)
class ArchiveOrigin:
    """The group that an archive was exported from, and the parts that it holds in full, which an import may replace."""

    group: Group
    parts: frozenset[ArchiveSection]
    exported_at: int
    member_id: str | None = None  # it has only their data


ImportItem = ChannelInfo | IncomingMessage | ImportNotice | ImportRow | ImportedRowFile | ArchiveOrigin


class ImportFormatReader(Protocol):
    """The interface of a reader, which recognises one file format and turns such a file into import items."""

    def recognises(self, head: bytes) -> bool:
        """Whether a file that begins like this is meant to be of this format, sound or not."""

    def read(self, file: BinaryIO) -> Iterator[ImportItem]:
        """Yield each channel, and its messages in any order. Raises `Refusal`, naming the cause and where it lies.

        A channel that is not `is_public` is one that the file itself marks as private.
        """
