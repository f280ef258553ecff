"""Export, and import after a preview."""

from dataclasses import replace
from typing import Any

from bot.commands.admin.transfer import LARGEST_EXPORT
from bot.core.clock import to_datetime
from bot.core.platform.web_chat import WebCommandAnswer
from bot.services.transfers import OF_AN_ADMIN, ImportRequest
from bot.transfer.whatsapp.dates import DATE_ORDERS
from bot.web.dashboard.declaration import Done, View, action, page
from bot.web.dashboard.forms import FORM_OVERHEAD
from bot.web.dashboard.page_context import PageContext
from locales import Refusal
from repositories.transfer.archive.table import EVERYTHING, Part
from tools import OutgoingFile

EXPORTS = {"everything": EVERYTHING, "memories": frozenset({Part("memories")}), "config": frozenset({Part("config")})}


@page("transfer")
async def show(desk: PageContext) -> View:
    if imported := desk.session.leftovers.imported:
        return View("import_report", imported)
    values = {"exports": EXPORTS, "date_orders": DATE_ORDERS, "megabytes": OF_AN_ADMIN.largest_file >> 20}
    return View("transfer", {**values, "progress": desk.services.transfers.running.get(desk.visit.group.id)})


@action("transfer/export")
async def export(desk: PageContext) -> OutgoingFile:
    visitor, what = desk.visit.visitor, desk.form["what"]
    if what not in EXPORTS:
        raise Refusal("commands.errors.not_a_choice", name="what", choices=", ".join(EXPORTS))
    data, written = await desk.services.transfers.export(
        desk.room,
        visitor.member,
        EXPORTS[what],
        LARGEST_EXPORT,
        own=False,
        is_operator=visitor.is_owner,
        sight=visitor.sight,
    )
    if lines := written.explain_left_out(desk.texts):  # a download is no page, so the next one says it
        desk.session.leftovers.notice = WebCommandAnswer(" ".join(lines), is_error=False)
    return OutgoingFile(f"kith-{what}-{to_datetime(desk.now, desk.room.zone):%Y-%m-%d}.zip", "application/zip", data)


@action("transfer/preview", OF_AN_ADMIN.largest_file + FORM_OVERHEAD)
async def preview(desk: PageContext) -> View:
    form = desk.form
    remapping = [each for each in form["map"].split(",") if each.strip()]
    date_order = next((each for each in DATE_ORDERS if each == form["date_order"]), None)
    wish = ImportRequest(form.file("file"), form["mode"] == "replace", bool(form["restricted"]), remapping, date_order)
    report = await _report(desk, wish, dry_run=True)
    desk.services.transfers.note_preview(desk.room, desk.visit.visitor.member, wish)
    return View("import_report", {"report": report, "wish": wish, "fingerprint": _fingerprint(wish)})


@action("transfer/import")
async def confirm(desk: PageContext) -> Done:
    """The next page has the report, so that reloading it does not send this form again."""
    wish = desk.services.transfers.previewed(desk.room, desk.visit.visitor.member)
    if _fingerprint(wish) != desk.form["fingerprint"]:
        raise Refusal("dashboard.transfer.other_preview")
    report = await _report(desk, wish, dry_run=False)
    desk.session.leftovers.imported = {"report": report, "wish": wish}
    return Done()


async def _report(desk: PageContext, wish: ImportRequest, *, dry_run: bool) -> dict[str, Any]:
    visitor = desk.visit.visitor
    return await desk.services.transfers.report_on(
        replace(desk.room, texts=desk.texts),
        visitor.member,
        wish,
        is_admin=True,
        is_operator=visitor.is_owner,
        dry_run=dry_run,
    )


def _fingerprint(wish: ImportRequest) -> str:
    """So that a page in one tab cannot confirm what was previewed later in another."""
    return str(hash((wish.file, wish.replaces, wish.restricted)))
