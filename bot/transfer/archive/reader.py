"""Reads a Kith archive into rows to import."""

import codecs
import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO

import orjson
from pydantic import ValidationError

from bot.config.lore import PRESET
from bot.transfer.archive.manifest import FORMAT, MANIFEST, VERSION, ArchiveManifest, file_entry, table_entry
from bot.transfer.archive.safe_zip import LONGEST_LINE, SafeZipReader
from bot.transfer.reader import ArchiveOrigin, ImportedRowFile, ImportItem, ImportNotice, ImportRow
from bot.transfer.row_schema import explain_validation_error
from locales import Refusal
from repositories.audience.predicate import SharingMode
from repositories.files import MEGABYTE
from repositories.groups.group import Group
from repositories.records import IMPORTED
from repositories.transfer.archive.selection import ArchiveSelection
from repositories.transfer.archive.tables import BY_NAME

# The names of entries are not compressed, and each follows a header of 30 bytes.
SIGNATURE = re.compile(rb"PK\x03\x04.{26}(?:[^\x00-\x1f]*/)?(?:manifest\.json|[a-z_]+\.jsonl|files/)", re.DOTALL)


@dataclass(frozen=True)
class KithArchiveReader:
    """Reads the zip that `kith export` writes, and upgrades the rows of version 1 on the way."""

    largest_unpacked: int | None = None

    def recognises(self, head: bytes) -> bool:
        return head.startswith(b"PK") and bool(SIGNATURE.search(head))

    def read(self, file: BinaryIO) -> Iterator[ImportItem]:
        archive = SafeZipReader(file, self.largest_unpacked)
        manifest = _read_manifest(archive)
        selection = ArchiveSelection(frozenset(manifest.parts), member_id=manifest.member_id)
        if strays := manifest.tables.keys() - {table.name for table in selection.tables}:
            raise Refusal("transfer.archive.unknown_table", name=min(strays))
        group = Group(manifest.group.id, manifest.group.name, manifest.group.home_id)
        yield ArchiveOrigin(group, selection.parts, manifest.exported_at, manifest.member_id)
        locator, channel_ids = _WorkingMemoryLocator(), set[str]()
        for table in selection.tables:
            if table.name in manifest.tables or table_entry(table.name) in archive:
                for row in self._rows(archive, table.name, manifest.tables.get(table.name, 0)):
                    split_off = []
                    if manifest.version == 1:
                        _upgrade(row, channel_ids)
                        split_off = [*_chosen_preset(row), *_upgrade_consent(row)]
                    yield from locator.see(row)
                    yield from split_off
                    yield from _attachments(archive, row)

    def _rows(self, archive: SafeZipReader, table: str, stated: int) -> Iterator[ImportRow]:
        name, found = table_entry(table), 0
        longest = 2 * MEGABYTE if self.largest_unpacked else LONGEST_LINE
        for number, line in archive.lines(name, longest):
            found += 1
            yield ImportRow(table, _parse(line, name, number), f"{name}:{number}")
        if found != stated:
            raise Refusal("transfer.archive.miscounted", name=name, stated=stated, found=found)


class _WorkingMemoryLocator:
    """Finds the conversation of working memory that lacks one. Its group is the one that it is imported into."""

    def __init__(self) -> None:
        self._by_scene: dict[str, object] = {}
        self._conversations: set[str] = set()

    def see(self, row: ImportRow) -> Iterator[ImportItem]:
        if not isinstance(fields := row.fields, dict):
            yield row
            return
        if row.table == "conversations":
            self._conversations.add(str(fields.get("id")))
        elif row.table == "scenes":
            self._by_scene[str(fields.get("id"))] = fields.get("conversation_id")
        elif row.table == "working_parts":
            fields.pop("group_id", None)
            fields["scene_id"] = fields.get("scene_id") or ""
            found = fields.get("conversation_id") or self._by_scene.get(str(fields["scene_id"]))
            if not (found := found or self._in_payload(fields.get("value"))):
                yield ImportNotice("unplaced", {"where": row.where})
                return
            fields["conversation_id"] = found
        yield row

    def _in_payload(self, value: object) -> str | None:
        with contextlib.suppress(orjson.JSONDecodeError):
            if isinstance(payload := orjson.loads(str(value)), dict):
                named = str(payload.get("conversation_id"))
                return named if named in self._conversations else None
        return None


def _upgrade(row: ImportRow, channel_ids: set[str]) -> None:
    """Upgrade a row's visibility from version 1, which knew only open and restricted conversations.

    What that kept inside a conversation stays there.
    """
    if not isinstance(fields := row.fields, dict):
        return
    if row.table == "conversations":
        fields["parent_id"] = fields.get("follows_id")
        is_a_channel = str(fields.get("id")).startswith("discord:") and not fields.get("is_direct")
        if is_a_channel and fields.get("declared_open") != 0:
            channel_ids.add(fields["id"])
    if "was_open" in fields:
        was_open = fields.pop("was_open") == 1
        # A message that a server's channel really had follows its permissions.
        is_live = row.table == "messages" and fields.get("rule", IMPORTED) != IMPORTED
        follows = is_live and str(fields.get("conversation_id")) in channel_ids
        fields["sharing"] = int(
            SharingMode.OPEN if was_open else SharingMode.AUTO if follows else SharingMode.RESTRICTED
        )


def _chosen_preset(row: ImportRow) -> Iterator[ImportRow]:
    """Turn version 1's mark on the active preset into the setting that later versions use."""
    if row.table == "presets" and isinstance(fields := row.fields, dict) and fields.pop("is_active", 0):
        yield ImportRow("settings", {"key": PRESET.key, "value": fields.get("id")}, row.where)


def _upgrade_consent(row: ImportRow) -> list[ImportRow]:
    """Upgrade version 1's consent data.

    It had an addressee as a field of the message, and used `erased_at` for opting in too.
    """
    if not isinstance(fields := row.fields, dict):
        return []
    # One who has a name may also have been erased and have spoken since. Then no earlier message is left to hide.
    if row.table == "members" and fields.get("name") and isinstance(at := fields.get("erased_at"), int) and at:
        fields |= {"opted_in_at": at + 1, "erased_at": 0}
    if row.table == "messages" and (member_id := fields.pop("posted_for", None)):
        line = {"conversation_id": fields.get("conversation_id"), "message": fields.get("platform_id")}
        return [ImportRow("addressees", line | {"member_id": member_id}, row.where)]
    return []


def _attachments(archive: SafeZipReader, row: ImportRow) -> Iterator[ImportItem]:
    """Yield a row's file, if it has one. It is read once now, to find damage before anything is written."""
    if BY_NAME[row.table].folder and isinstance(fields := row.fields, dict):
        if (name := file_entry(row.table, fields["id"])) not in archive:
            yield ImportNotice("no_file", {"where": row.where})
        elif len(archive.read(name)) != fields["size"]:
            raise Refusal("transfer.archive.damaged", name=name)
        else:
            yield ImportedRowFile(row.table, fields["id"], partial(archive.read, name))


def _read_manifest(archive: SafeZipReader) -> ArchiveManifest:
    given = _parse(archive.read(MANIFEST, MEGABYTE).removeprefix(codecs.BOM_UTF8), MANIFEST, 1)
    if not isinstance(given, dict) or given.get("format") != FORMAT:
        raise Refusal("transfer.archive.foreign")
    if isinstance(version := given.get("version"), int) and version > VERSION:
        raise Refusal("transfer.archive.newer", found=version, known=VERSION)
    try:
        return ArchiveManifest.model_validate(given)
    except ValidationError as error:
        raise explain_validation_error(error, MANIFEST) from None


def _parse(data: bytes, name: str, line: int) -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError as error:
        raise Refusal("transfer.archive.malformed", where=f"{name}:{line + error.lineno - 1}") from None
