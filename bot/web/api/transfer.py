"""API routes that export and import a group. A group's token gets only what it can read, as an admin does."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from bot.core.uploads import Upload
from bot.services.transfers import LARGEST_EXPORT, ImportRequest
from bot.transfer.whatsapp.dates import DateOrder
from bot.web.api.declaration import route
from bot.web.api.models import ApiModel, moment
from bot.web.backend import WebBackend
from bot.web.group_access import GroupAccess
from repositories.transfer.archive.table import EVERYTHING, ArchiveSection
from tools import OutgoingFile


class ImportReport(ApiModel):
    """What an import added, or what a dry run would add."""

    model_config = ConfigDict(extra="ignore")

    format: str
    dry_run: bool
    messages: int
    added: int
    authors: dict[str, int]
    first: str | None
    last: str | None
    facts: int
    personas: list[str]
    lore: int
    tables: dict[str, dict[str, int]]
    conversations: list[dict[str, Any]]
    warnings: list[str]


@route("GET /groups/{group}/export")
async def export_group(
    access: GroupAccess, backend: WebBackend, only: Literal["config", "memories"] | None = None
) -> OutgoingFile:
    principal, parts = access.principal, frozenset({ArchiveSection(only)}) if only else EVERYTHING
    room = await access.group_room(backend.catalog)
    data, _ = await backend.services.transfers.export(
        room, principal.member, parts, LARGEST_EXPORT, own=False, is_operator=principal.is_owner
    )
    return OutgoingFile(f"kith-{only or 'everything'}-{moment(access.clock()):%Y-%m-%d}.zip", "application/zip", data)


@route("POST /groups/{group}/import")
async def import_file(
    access: GroupAccess,
    backend: WebBackend,
    body: Upload,
    filename: Annotated[str, Field(max_length=200)] = "",
    dry_run: bool = False,
    mode: Literal["merge", "replace"] = "merge",
    restricted: bool = False,
    date_order: DateOrder | None = None,
    map: str = "",
) -> ImportReport:
    remapping, principal = [each for each in map.split(",") if each.strip()], access.principal
    request = ImportRequest(replace(body, name=filename), mode == "replace", restricted, remapping, date_order)
    room = await access.group_room(backend.catalog)
    report = await backend.services.transfers.import_report(
        room, principal.member, request, is_admin=True, is_operator=principal.is_owner, dry_run=dry_run
    )
    return ImportReport.model_validate(report)


ROUTES = (export_group, import_file)
