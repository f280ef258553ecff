"""Defines an archive's manifest, and the names of its entries."""

from typing import Literal

from pydantic import BaseModel

from repositories.transfer.archive.columns import Count, Id, Name, Time, Token
from repositories.transfer.archive.table import ArchiveSection

FORMAT, VERSION = "kith-archive", 2
MANIFEST = "manifest.json"


class ArchivedGroup(BaseModel):
    """The group that an archive was exported from, as its manifest names it."""

    id: Id
    name: Name
    home_id: Id | None = None


class ArchiveManifest(BaseModel):
    """An archive's `manifest.json`: its version, its group, and the parts and tables that it holds."""

    format: Literal["kith-archive"]
    version: Literal[1, 2]
    exported_at: Time
    group: ArchivedGroup
    parts: list[ArchiveSection]
    member_id: Id | None = None
    tables: dict[Token, Count]  # how many lines each has


def table_entry(table: str) -> str:
    return f"{table}.jsonl"


def file_entry(table: str, file_id: str) -> str:
    return f"files/{table}/{file_id}"
