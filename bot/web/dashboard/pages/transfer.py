"""The dashboard's page that exports a group, and imports a file after a preview."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bot.chat.rooms import Room
from bot.core.clock import to_datetime
from bot.core.platform.web_chat import WebCommandAnswer, web_home_id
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
    """Show the progress of a running import, or else the forms, under the outcome of the admin's latest."""
    jobs = context.services.import_jobs
    job = jobs.latest(context.room, context.access.principal.member)
    if job and job.ended_at is not None and not job.is_preview:
        await jobs.mark_seen(context.room)
    is_running = job and job.ended_at is None
    values = {
        "job": job,
        "progress": job.progress
        if job and is_running
        else context.services.transfers.running.get(context.room.group.id),
        "unseen": None if job else await jobs.unseen_outcome(context.room),
        "hidden": await _hidden(context, job.report) if job and job.report else [],
        "exports": EXPORTS,
        "date_orders": DATE_ORDERS,
        "megabytes": ADMIN_LIMITS.largest_file >> 20,
    }
    return TemplateView("transfer", values)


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
async def preview(context: PageContext) -> RedirectBack:
    form, jobs, principal = context.form, context.services.import_jobs, context.access.principal
    is_kept = form["job"] and "file" not in form.files
    request = ImportRequest(
        file=jobs.kept_file(context.room, principal.member, form["job"]) if is_kept else form.file("file"),
        replaces=form["mode"] == "replace",
        restricted=bool(form["restricted"]),
        remapping=[each.strip() for each in form["map"].split(",") if each.strip()],
        date_order=next((each for each in DATE_ORDERS if each == form["date_order"]), None),
        persona_name=form["name"].strip(),
    )
    await jobs.preview(_room(context), principal.member, request, is_operator=principal.is_owner)
    return RedirectBack()


@action("transfer/import")
async def confirm(context: PageContext) -> RedirectBack:
    jobs, principal = context.services.import_jobs, context.access.principal
    await jobs.confirm(_room(context), principal.member, context.form["job"], is_operator=principal.is_owner)
    return RedirectBack()


@action("transfer/dismiss")
async def dismiss(context: PageContext) -> RedirectBack:
    await context.services.import_jobs.dismiss(context.room, context.access.principal.member, context.form["job"])
    return RedirectBack()


def _room(context: PageContext) -> Room:
    """The group's room, in whose language and wording the report is written."""
    return replace(context.room, texts=context.texts)


async def _hidden(context: PageContext, report: Mapping[str, Any]) -> list[str]:
    """The names of the report's conversations whose imported messages the principal will not be able to find."""
    known, access = await context.conversations(), context.access

    def is_hidden(conversation_id: str, reach: str) -> bool:
        if conversation := known.get(conversation_id):
            return reach == "restricted" and not access.is_inside(conversation)
        return reach == "restricted" and not conversation_id.startswith(f"{web_home_id(access.group.id)}:")

    listed = [] if access.principal.is_owner else report["conversations"]
    return [each["name"] for each in listed if is_hidden(each["id"], each["reach"])]


ROUTES = (show, export, preview, confirm, dismiss)
