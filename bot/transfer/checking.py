"""The first half of an import: find the file's format, and read all of it, before anything is written."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

from bot.core.clock import DAY
from bot.core.messages import Incoming, Place
from bot.transfer.discord_export import DiscordExport
from bot.transfer.reader import Reader, Remark
from locales import Refusal, Texts
from repositories.records import IMPORTED, Disposition, NewMessage, Verdict
from repositories.staging import Contents, Staging, open_staging

READERS: Sequence[Reader] = (DiscordExport(),)  # the first that recognises a file reads it
HEAD_BYTES = 1 << 16
VERDICT = Verdict(Disposition.TOO_OLD, IMPORTED)


@dataclass(frozen=True)
class CheckedFile:
    format: str
    places: Sequence[Place]
    contents: Contents
    remarks: Sequence[Remark]
    staging: Staging


@contextlib.contextmanager
def check_file(file: BinaryIO, texts: Texts, now: int) -> Iterator[CheckedFile]:
    """Blocks while it reads. Raises `Refusal` for a file that is not sound from its first byte to its last."""
    reader = _detect(file, texts)
    places, remarks, repeats = [], [], 0
    with open_staging(VERDICT) as staging:
        for found in reader.read(file):
            if isinstance(found, Incoming):
                repeats += not staging.add(_to_record(found))
            elif isinstance(found, Place):
                places.append(found)
            else:
                remarks.append(found)
        contents = staging.contents()
        if repeats:
            remarks.append(Remark("repeats", {"count": repeats}))
        if contents.last is None:
            remarks.append(Remark("empty", {}))
        elif contents.last > now + DAY:
            remarks.append(Remark("future", {}))
        yield CheckedFile(reader.name, places, contents, remarks, staging)


def _detect(file: BinaryIO, texts: Texts) -> Reader:
    head = file.read(HEAD_BYTES)
    file.seek(0)
    if not head:
        raise Refusal("transfer.empty")
    for reader in READERS:
        if reader.recognises(head):
            return reader
    raise Refusal("transfer.foreign", formats=", ".join(texts(f"transfer.format.{each.name}") for each in READERS))


def _to_record(message: Incoming) -> NewMessage:
    place_id, text = message.place.id, message.full_text
    return NewMessage(
        place_id, message.id, message.author, text, message.sent_at, VERDICT, message.reply_to, message.edited_at
    )
