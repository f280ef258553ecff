"""`/export` sends a group's or a member's data as a file, and `/import` previews and loads one."""

from typing import Literal

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import command
from bot.core.clock import to_datetime
from bot.core.platform.protocol import Button
from bot.core.uploads import Upload
from bot.services.progress import shown_progress
from bot.services.transfers import LARGEST_EXPORT, ImportRequest
from bot.transfer.archive.exporter import ExportTooLarge
from bot.transfer.whatsapp.dates import DateOrder
from locales import Refusal
from repositories.records import Role
from repositories.transfer.archive.table import EVERYTHING, ArchiveSection
from tools import OutgoingFile


@command("export")
async def export(
    call: Call,
    what: Literal["everything", "config", "memories", "mine"] | None = None,
    format: Literal["kith", "sillytavern"] = "kith",
) -> Reply:
    if format == "sillytavern":
        return await _export_chat(call, is_narrowed=what not in (None, "everything"))
    room, is_admin = call.room, call.role >= Role.ADMIN
    what = what or ("everything" if is_admin else "mine")
    if what != "mine" and not is_admin:
        raise Refusal("commands.errors.needs_admin")
    parts = EVERYTHING if what in ("everything", "mine") else frozenset({ArchiveSection(what)})
    largest = min(call.caller.largest_file, LARGEST_EXPORT)
    try:
        async with shown_progress(call.caller, call.texts) as progress:
            member, transfers = call.caller.member, call.services.transfers
            data, written = await transfers.export(room, member, parts, largest, own=what == "mine", progress=progress)
    except ExportTooLarge as refusal:
        only = {"everything": "", "mine": f" --member {call.caller.member.id}"}.get(what, f" --only {what}")
        line = f"kith export archive.zip --group {room.group.id}{only}"
        raise Refusal("commands.export.too_large", line=line, **refusal.values) from None
    name = f"kith-{what}-{to_datetime(call.caller.at, room.zone):%Y-%m-%d}.zip"
    text = call.texts("commands.export.mine" if what == "mine" else "commands.export.done", group=room.group.name)
    lines = [text, *written.explain_left_out(call.texts)]
    return Reply("\n".join(lines), file=OutgoingFile(name, "application/zip", data))


async def _export_chat(call: Call, *, is_narrowed: bool) -> Reply:
    room, largest = call.room, min(call.caller.largest_file, LARGEST_EXPORT)
    if call.role < Role.ADMIN:
        raise Refusal("commands.errors.needs_admin")
    if is_narrowed:
        raise Refusal("sillytavern_chat.whole_conversation")
    try:
        async with shown_progress(call.caller, call.texts) as progress:
            member, transfers = call.caller.member, call.services.transfers
            data = await transfers.export_chat(room, member, call.services.bot_name, largest, progress)
    except ExportTooLarge as refusal:
        line = f"kith export chat.jsonl --group {room.group.id} --format sillytavern --conversation {room.id}"
        raise Refusal("commands.export.too_large", line=line, **refusal.values) from None
    name = f"kith-chat-{to_datetime(call.caller.at, room.zone):%Y-%m-%d}.jsonl"
    return Reply(call.texts("sillytavern_chat.done"), file=OutgoingFile(name, "application/jsonl", data))


@command("import")
async def import_file(
    call: Call,
    file: Upload | None = None,
    mode: Literal["merge", "replace"] = "merge",
    date_order: DateOrder | None = None,
    restricted: bool = False,
    confirm: bool = False,
    map: str = "",
) -> Reply:
    room, member, transfers = call.room, call.caller.member, call.services.transfers
    is_admin = call.role >= Role.ADMIN
    if not file and (running := transfers.running.get(room.group.id)):
        return Reply(running.describe(call.texts))
    if not file and not confirm:
        raise import_file.missing("file")
    if mode == "replace" and not is_admin:
        raise Refusal("commands.errors.needs_admin")
    remapping = [each for each in map.split(",") if each.strip()]
    request = (
        ImportRequest(file, mode == "replace", restricted, remapping, date_order)
        if file
        else transfers.previewed(room, member)
    )
    async with shown_progress(call.caller, call.texts) as progress:
        if confirm:
            return Reply(
                await transfers.run_import(call.room_in_own_language, member, request, progress, is_admin=is_admin)
            )
        preview = await transfers.preview(call.room_in_own_language, member, request, progress, is_admin=is_admin)
    label = call.texts(f"commands.import.button.{mode}")
    return Reply(preview, buttons=(Button(label, "/import confirm:true"),))


COMMANDS = (export, import_file)
