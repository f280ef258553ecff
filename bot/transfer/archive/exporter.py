"""Writes an archive, a page of rows at a time."""

import asyncio
import zipfile
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO

import orjson

from bot.transfer.archive.manifest import FORMAT, MANIFEST, VERSION, file_entry, table_entry
from locales import Refusal, Texts
from repositories.groups.group import Group
from repositories.storage import GroupStore
from repositories.transfer.archive.selection import ArchiveSelection
from repositories.transfer.archive.table import ArchiveLine, ArchiveTable
from repositories.transfer.exports import LeftOut


class ExportTooLarge(Refusal):
    """An export was given up because it grew beyond the size that can be sent."""

    def __init__(self, largest: int) -> None:
        super().__init__("transfer.too_large_to_attach", megabytes=round(largest / (1 << 20)))


@dataclass(frozen=True)
class ExportResult:
    """How many rows an export wrote to each table, and what it left out."""

    counts: Mapping[str, int]  # of lines, by table
    left_out: LeftOut = field(default_factory=dict)

    def explain_left_out(self, texts: Texts) -> list[str]:
        """Describe what was left out, in a line for each reason."""

        def named(table: str, count: int) -> str:
            key = next(
                each
                for each in (f"transfer.left_out.table.{table}", f"transfer.table.{table}")
                if each in texts.templates
            )
            return texts("transfer.left_out.item", name=texts(key), count=count)

        return [
            texts(f"transfer.left_out.{reason}", items=", ".join(named(*each) for each in counts.items()))
            for reason, counts in self.left_out.items()
        ]


@dataclass(frozen=True)
class ArchiveExporter:
    """Writes the selected parts of a group to a zip archive, with their files and a manifest."""

    store: GroupStore
    group: Group
    selection: ArchiveSelection
    largest: int | None = None  # bytes, beyond which it gives up with `ExportTooLarge`
    on_progress: Callable[[int], None] = lambda count: None  # told of every so many lines, on another thread

    async def write(self, file: IO[bytes], now: int) -> ExportResult:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            pages = _TableEntryWriter(archive)

            def take(table: ArchiveTable, lines: Sequence[ArchiveLine]) -> None:
                pages.add(table, lines)
                self._require_room(file)
                self.on_progress(len(lines))

            try:
                left_out = await self.store.exports.read(self.selection, take)
            finally:
                pages.close()
            for table, file_id in pages.files:
                if (data := await self.store.files.read(table.folder or "", file_id)) is not None:
                    await asyncio.to_thread(archive.writestr, _entry(file_entry(table.name, file_id)), data)
                    self._require_room(file)
                else:
                    missing = left_out.setdefault("no_file", {})
                    missing[table.name] = missing.get(table.name, 0) + 1
            written = ExportResult(dict(pages.counts), left_out)
            archive.writestr(_entry(MANIFEST), self._manifest(written, now))
        self._require_room(file)
        return written

    def _require_room(self, file: IO[bytes]) -> None:
        if self.largest is not None and file.tell() > self.largest:
            raise ExportTooLarge(self.largest)

    def _manifest(self, written: ExportResult, now: int) -> bytes:
        manifest = {
            "format": FORMAT,
            "version": VERSION,
            "exported_at": now,
            "group": {"id": self.group.id, "name": self.group.name, "home_id": self.group.home_id},
            "parts": sorted(self.selection.parts),
            "member_id": self.selection.member_id,
            "tables": written.counts,
            "left_out": written.left_out,
        }
        return orjson.dumps(manifest, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


class _TableEntryWriter:
    """Writes the pages of each table into one entry of the zip."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._entry: IO[bytes] | None = None
        self.counts = Counter[str]()
        self.files: list[tuple[ArchiveTable, str]] = []

    def add(self, table: ArchiveTable, lines: Sequence[ArchiveLine]) -> None:
        if not self._entry or table.name not in self.counts:
            self.close()
            self._entry = self._archive.open(_entry(table_entry(table.name)), "w", force_zip64=table.is_bulky)
        self._entry.write(b"".join(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE) for line in lines))
        self.counts[table.name] += len(lines)
        self.files += [(table, line["id"]) for line in lines if table.folder]

    def close(self) -> None:
        if self._entry:
            self._entry.close()


def _entry(name: str) -> zipfile.ZipInfo:
    """Make a zip entry without a date, so that the same rows give the same bytes."""
    entry = zipfile.ZipInfo(name)
    entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o600 << 16
    return entry
