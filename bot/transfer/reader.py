"""What a reader of one file format is, and what it finds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import BinaryIO, Protocol

from bot.core.messages import Incoming, Place
from locales import Texts


@dataclass(frozen=True, slots=True)
class Remark:
    """Something that the person who imports should know. Its text is `transfer.remark.<key>`."""

    key: str
    values: Mapping[str, object]

    def explain(self, texts: Texts) -> str:
        return texts(f"transfer.remark.{self.key}", **self.values)


Found = Place | Incoming | Remark


class Reader(Protocol):
    @property
    def name(self) -> str:
        """The report's `format`. People see it as the text `transfer.format.<name>`."""

    def recognises(self, head: bytes) -> bool:
        """Whether a file that begins like this is meant to be of this format, sound or not."""

    def read(self, file: BinaryIO) -> Iterator[Found]:
        """Each place, and its messages in any order. Raises `Refusal`, naming the cause and where it lies.

        A place that is not `is_public` is one that the file itself marks as private.
        """
