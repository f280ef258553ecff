"""`/persona import` and `/persona export` move personas in and out as SillyTavern files."""

import re
from typing import Annotated

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import command
from bot.commands.personas.options import personas_for
from bot.core.uploads import Upload
from bot.services.transfers import ImportRequest
from bot.transfer.tavern.card_export import export_card
from locales import Refusal
from repositories.files import MEGABYTE
from repositories.records import Role
from tools import OutgoingFile

MEDIA_TYPE = "application/octet-stream"  # WhatsApp would compress a picture, and lose the card


@command("persona import", role=Role.ADMIN)
async def import_persona(call: Call, file: Upload, name: str = "") -> Reply:
    request = ImportRequest(file, persona_name=name.strip(), tavern_only=True)
    return Reply(
        await call.services.transfers.run_import(call.room_in_own_language, call.caller.member, request, is_admin=True)
    )


@command("persona export", role=Role.ADMIN)
async def export_persona(call: Call, name: Annotated[str, personas_for("name", with_bot=False)]) -> Reply:
    if not (persona := await call.room.store.personas.named(name)):
        raise Refusal("personas.unknown", name=name)
    if len(card := await export_card(call.room.store, persona)) > call.caller.largest_file:
        raise Refusal("commands.persona.export.too_large", megabytes=call.caller.largest_file // MEGABYTE)
    file = OutgoingFile(re.sub(r"\W+", "-", persona.name).strip("-") + ".png", MEDIA_TYPE, card)
    return Reply(call.texts("commands.persona.export.done", name=persona.name), file=file)


COMMANDS = (import_persona, export_persona)
