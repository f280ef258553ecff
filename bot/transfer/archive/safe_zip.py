"""Reads an untrusted zip within size limits. Nothing is ever extracted, so no name in it becomes a path."""

import codecs
import contextlib
import itertools
import reprlib
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import PureWindowsPath
from typing import IO

from bot.transfer.archive.manifest import MANIFEST
from locales import Refusal
from repositories.files import MEGABYTE

ZIP_MAGIC = b"PK\x03\x04"
LONGEST_LINE, LARGEST_ENTRY = 16 * MEGABYTE, 128 * MEGABYTE
MOST_EXPANSION, FREE_EXPANSION = 200, 64 * MEGABYTE
CORRUPTION_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError, OSError)
IS_ENCRYPTED = 1
MOST_HEADS = 20


class SafeZipReader:
    """Reads a zip's entries, and refuses one that is encrypted, expands too far or has unsafe paths.

    Entries are named from the manifest's folder, so an archive may be unpacked and zipped again.
    """

    def __init__(self, file: IO[bytes], largest_unpacked: int | None, manifest: str = MANIFEST) -> None:
        size = file.seek(0, 2)
        try:
            self._zip = zipfile.ZipFile(file)
        except CORRUPTION_ERRORS:
            raise Refusal("transfer.archive.truncated", size=size) from None
        entries = [each for each in self._zip.infolist() if not each.filename.endswith("/")]
        for entry in entries:
            _require_plain(entry)
        limit = min(max(FREE_EXPANSION, size * MOST_EXPANSION), largest_unpacked or 2**63)
        if (unpacked := sum(each.file_size for each in entries)) > limit:
            raise Refusal("transfer.archive.expands", megabytes=unpacked // MEGABYTE, limit=limit // MEGABYTE)
        manifests = [each.filename for each in entries if each.filename.rpartition("/")[2] == manifest]
        folder = min(manifests, key=len, default="").removesuffix(manifest)
        self.has_other_manifests = any(not each.startswith(folder) for each in manifests)  # beside its folder
        self._entries = {each.filename.removeprefix(folder): each for each in entries}
        if len(self._entries) < len(entries):
            raise Refusal("transfer.archive.doubled")

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def read(self, name: str, largest: int = LARGEST_ENTRY) -> bytes:
        with self._reading(name) as entry:
            if entry.file_size > largest:
                raise Refusal("transfer.archive.too_long", where=name, limit=largest // MEGABYTE)
            with self._zip.open(entry) as opened:
                return opened.read(largest + 1)

    @contextlib.contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        with self._reading(name) as entry, self._zip.open(entry) as opened:
            yield opened

    def lines(self, name: str, longest: int) -> Iterator[tuple[int, bytes]]:
        """Yield an entry's lines that are not blank, with their numbers."""
        with self.open(name) as opened:
            for number, line in enumerate(iter(lambda: opened.readline(longest + 1), b""), 1):
                if len(line) > longest:
                    raise Refusal("transfer.archive.too_long", where=f"{name}:{number}", limit=longest // MEGABYTE)
                if line := line.removeprefix(codecs.BOM_UTF8).strip():
                    yield number, line

    @contextlib.contextmanager
    def _reading(self, name: str) -> Iterator[zipfile.ZipInfo]:
        if name not in self._entries:
            raise Refusal("transfer.archive.lacks", name=name)
        try:
            yield self._entries[name]
        except CORRUPTION_ERRORS:
            raise Refusal("transfer.archive.damaged", name=name) from None


def heads_of_entries(file: IO[bytes], names: Collection[str], size: int) -> list[bytes]:
    """Return how the entries of these names begin, in whichever folder. A file that is no sound zip has none."""
    heads = []
    with contextlib.suppress(*CORRUPTION_ERRORS, Refusal), zipfile.ZipFile(file) as archive:
        named = (each for each in archive.infolist() if each.filename.rpartition("/")[2] in names)
        for entry in itertools.islice(named, MOST_HEADS):
            _require_plain(entry)
            with archive.open(entry) as opened:
                heads.append(opened.read(size))
    file.seek(0)
    return heads


def _require_plain(entry: zipfile.ZipInfo) -> None:
    path, name = PureWindowsPath(entry.filename), reprlib.repr(entry.filename)  # it knows both kinds of slash
    if path.anchor or ".." in path.parts:
        raise Refusal("transfer.archive.escapes", name=name)
    if entry.flag_bits & IS_ENCRYPTED or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refusal("transfer.archive.packing", name=name)
