"""What a reader of one file format is, and what it finds."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple, Protocol

from bot.core.messages import ChannelInfo, IncomingMessage
from locales import Texts
from repositories.groups.group import Group
from repositories.transfer.archive.table import ArchivePart


@dataclass(frozen=True, slots=True)
class ImportNotice:
    """Something that the person who imports should know. Its text is `transfer.remark.<key>`."""

    key: str
    values: Mapping[str, object]

    def explain(self, texts: Texts) -> str:
        return texts(f"transfer.remark.{self.key}", **self.values)


class ImportRow(NamedTuple):
    """A line of one of an archive's tables, yet to be checked. It comes after the record that it belongs to."""

    table: str
    fields: object
    where: str  # in the file, for an error message
    is_trusted: bool = False  # the reader has built it, in order, from checked values, so it needs no further check


@dataclass(frozen=True, slots=True)
class ImportAttachment:
    """The file of a record. `read` works for as long as the imported file is open."""

    table: str
    id: str
    read: Callable[[], bytes]


@dataclass(frozen=True, slots=True)
class ArchiveOrigin:
    """Says that the file holds these parts of a group whole, so that it can replace them."""

    group: Group
    parts: frozenset[ArchivePart]
    exported_at: int
    member_id: str | None = None  # it has only their data


ImportItem = ChannelInfo | IncomingMessage | ImportNotice | ImportRow | ImportAttachment | ArchiveOrigin


class ImportFormatReader(Protocol):
    @property
    def name(self) -> str:
        """The report's `format`. People see it as the text `transfer.format.<name>`."""

    def recognises(self, head: bytes) -> bool:
        """Whether a file that begins like this is meant to be of this format, sound or not."""

    def read(self, file: BinaryIO) -> Iterator[ImportItem]:
        """Each place, and its messages in any order. Raises `Refusal`, naming the cause and where it lies.

        A place that is not `is_public` is one that the file itself marks as private.
        """
