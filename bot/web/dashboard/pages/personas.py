"""The dashboard's page that creates, edits and removes personas, and chooses the default one."""

from dataclasses import replace
from typing import Any

from bot.config.setting_types import split_phrases
from bot.memory.personas.avatars import LARGEST_PICTURE
from bot.memory.personas.saving import save_persona
from bot.web.dashboard.declaration import RedirectBack, TemplateView, action, page
from bot.web.dashboard.forms import FieldValue
from bot.web.dashboard.page_context import PageContext
from locales import Refusal
from repositories.personas.personas import TEXTS, Persona
from tools import OutgoingFile

NEW = "new"
LARGEST_BODY = LARGEST_PICTURE + (4 << 20)  # with room for the texts
BOX_FOR_EACH = ("greetings", "sample_dialogues")


@page("personas")
async def show(context: PageContext) -> TemplateView:
    if context.query["persona"]:
        return TemplateView("persona", {"persona": (persona := _chosen(context)), "stored": _as_fields(persona)})
    return TemplateView("personas", {"personas": context.services.personas.in_room(context.room)})


@page("personas/avatar")
async def avatar(context: PageContext) -> OutgoingFile:
    if not (picture := await context.store.personas.avatar(_chosen(context))):
        raise Refusal("dashboard.errors.no_such_page")
    return OutgoingFile("avatar.png", "image/png", picture)


@action("personas/save", LARGEST_BODY)
async def save(context: PageContext) -> RedirectBack:
    form, persona = context.form, _chosen(context)
    typed: dict[str, Any] = form.only(*TEXTS) | {name: tuple(form.all(name)) for name in BOX_FOR_EACH}
    typed |= {
        "attributes": tuple(form["attributes"].split("\n")),
        "trigger_words": tuple(split_phrases(form["trigger_words"])),
    }
    changes = {name: typed[name] for name in form.changes_to(_as_fields(persona))}
    picture = await form.files["avatar"].read() if "avatar" in form.files else None
    if picture or changes.get("avatar_url"):  # each takes the other's place
        changes |= {"avatar_url": ""} if picture else {"avatar_id": None}
    saved = await save_persona(context.store, replace(persona, **changes), context.services.bot_name, picture=picture)
    return RedirectBack(context.texts("commands.persona.edit.done", name=saved.name), {"persona": ""})


@action("personas/default")
async def make_default(context: PageContext) -> RedirectBack:
    actor = await context.authorise("persona default", required=["id"])
    return RedirectBack(await context.services.personas.make_default(actor, context.form["id"]))


@action("personas/remove", LARGEST_BODY)
async def remove(context: PageContext) -> RedirectBack:
    actor = await context.authorise("persona remove", required=["id"])
    context.form.require_seen(_as_fields(context.services.personas.editable(context.room, context.form["id"])))
    return RedirectBack(await context.services.personas.remove(actor, context.form["id"]), {"persona": ""})


def _as_fields(persona: Persona) -> dict[str, FieldValue]:
    joined = {"attributes": "\n".join(persona.attributes), "trigger_words": ", ".join(persona.trigger_words)}
    return {name: getattr(persona, name) for name in (*TEXTS, *BOX_FOR_EACH)} | joined


def _chosen(context: PageContext) -> Persona:
    if context.query["persona"] == NEW:
        return Persona("")
    return context.services.personas.editable(context.room, context.query["persona"])


ROUTES = (show, avatar, save, make_default, remove)
