"""The dashboard's page that exports a group, and imports a file after a preview."""

from dataclasses import replace
from typing import Any

from bot.core.clock import to_datetime
from bot.core.platform.web_chat import WebCommandAnswer
from bot.services.transfers import ADMIN_LIMITS, LARGEST_EXPORT, ImportRequest
from bot.transfer.whatsapp.dates import DATE_ORDERS
from bot.web.dashboard.declaration import RedirectBack, TemplateView, action, page
from bot.web.dashboard.forms import FORM_OVERHEAD
from bot.web.dashboard.page_context import PageContext
from locales import Refusal
from repositories.transfer.archive.table import EVERYTHING, ArchiveSection
from tools import OutgoingFile

EXPORTS = {
    "everything": EVERYTHING,
    "memories": frozenset({ArchiveSection("memories")}),
    "config": frozenset({ArchiveSection("config")}),
}


@page("transfer")
async def show(context: PageContext) -> TemplateView:
    if imported := context.flash.imported:
        return TemplateView("import_report", imported)
    values = {"exports": EXPORTS, "date_orders": DATE_ORDERS, "megabytes": ADMIN_LIMITS.largest_file >> 20}
    return TemplateView(
        "transfer", {**values, "progress": context.services.transfers.running.get(context.access.group.id)}
    )


@action("transfer/export")
async def export(context: PageContext) -> OutgoingFile:
    principal, what = context.access.principal, context.form["what"]
    if what not in EXPORTS:
        raise Refusal("commands.errors.not_a_choice", name="what", choices=", ".join(EXPORTS))
    data, written = await context.services.transfers.export(
        context.room,
        principal.member,
        EXPORTS[what],
        LARGEST_EXPORT,
        own=False,
        is_operator=principal.is_owner,
        read_access=principal.read_access,
    )
    if lines := written.explain_left_out(context.texts):  # a download is no page, so the next one says it
        context.flash.notice = WebCommandAnswer(" ".join(lines), is_error=False)
    return OutgoingFile(
        f"kith-{what}-{to_datetime(context.now, context.room.zone):%Y-%m-%d}.zip", "application/zip", data
    )


@action("transfer/preview", ADMIN_LIMITS.largest_file + FORM_OVERHEAD)
async def preview(context: PageContext) -> TemplateView:
    form = context.form
    remapping = [each for each in form["map"].split(",") if each.strip()]
    date_order = next((each for each in DATE_ORDERS if each == form["date_order"]), None)
    request = ImportRequest(
        form.file("file"), form["mode"] == "replace", bool(form["restricted"]), remapping, date_order
    )
    report = await _report(context, request, dry_run=True)
    context.services.transfers.note_preview(context.room, context.access.principal.member, request)
    return TemplateView("import_report", {"report": report, "request": request, "fingerprint": _fingerprint(request)})


@action("transfer/import")
async def confirm(context: PageContext) -> RedirectBack:
    """Run the previewed import. The next page has the report, so that reloading it does not send this form again."""
    request = context.services.transfers.previewed(context.room, context.access.principal.member)
    if _fingerprint(request) != context.form["fingerprint"]:
        raise Refusal("dashboard.transfer.other_preview")
    report = await _report(context, request, dry_run=False)
    context.flash.imported = {"report": report, "request": request}
    return RedirectBack()


async def _report(context: PageContext, request: ImportRequest, *, dry_run: bool) -> dict[str, Any]:
    principal = context.access.principal
    return await context.services.transfers.import_report(
        replace(context.room, texts=context.texts),
        principal.member,
        request,
        is_admin=True,
        is_operator=principal.is_owner,
        dry_run=dry_run,
    )


def _fingerprint(request: ImportRequest) -> str:
    """Identify a preview, so that a page in one tab cannot confirm what was previewed later in another."""
    return str(hash((request.file, request.replaces, request.restricted)))


ROUTES = (show, export, preview, confirm)
