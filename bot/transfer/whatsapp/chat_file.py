"""Finds the chat in a file that may be a zip. Nothing is extracted, so a member's path can lead nowhere."""

import contextlib
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO

from bot.transfer.archive.safe_zip import ZIP_MAGIC
from bot.transfer.whatsapp.transcript import is_transcript
from locales import Refusal

IOS_NAME = "_chat.txt"
LARGEST_CHAT = 1 << 30
MOST_EXPANSION, ALWAYS_ALLOWED = 200, 1 << 24
MOST_TEXT_FILES = 1000
HEAD_BYTES = 1 << 14
ENCRYPTED = 0x1  # a flag of a member


@contextlib.contextmanager
def open_chat(file: IO[bytes]) -> Iterator[tuple[IO[bytes], str]]:
    """Open the chat's text, and give its name in the zip if it is in one."""
    file.seek(0)
    if file.read(len(ZIP_MAGIC)) != ZIP_MAGIC:
        yield file, ""
        return
    try:
        with zipfile.ZipFile(file) as archive, archive.open(member := _find_chat(archive)) as chat:
            yield chat, _name(member)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError) as error:
        raise Refusal("whatsapp_export.zip.damaged") from error


def _name(member: zipfile.ZipInfo) -> str:
    return PurePosixPath(member.filename).name


def _find_chat(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    """Pick the chat among the zip's text files.

    Those that were sent in it lie beside it, and macOS adds binary ones.
    """
    texts = [each for each in archive.infolist() if _name(each).lower().endswith(".txt")]
    likely = [each for each in texts if _name(each) == IOS_NAME] or texts
    chats = [each for each in likely[:MOST_TEXT_FILES] if _is_chat(archive, each)]
    chats = [each for each in chats if "whatsapp" in _name(each).lower()] or chats
    if not chats:
        raise Refusal("whatsapp_export.zip.no_chat")
    if len(chats) > 1:
        raise Refusal("whatsapp_export.zip.several", first=chats[0].filename, second=chats[1].filename)
    return chats[0]


def _is_chat(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    # With these two methods, `zipfile` never unpacks more than the size that a member states.
    if member.flag_bits & ENCRYPTED or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refusal("whatsapp_export.zip.locked", name=member.filename)
    if member.file_size > min(LARGEST_CHAT, max(ALWAYS_ALLOWED, member.compress_size * MOST_EXPANSION)):
        raise Refusal(
            "whatsapp_export.zip.too_large",
            name=member.filename,
            size=member.file_size,
            largest=LARGEST_CHAT,
            times=MOST_EXPANSION,
        )
    with archive.open(member) as file:
        return is_transcript(file.read(HEAD_BYTES))
