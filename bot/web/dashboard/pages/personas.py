"""The dashboard's page that creates, edits and removes personas, and chooses the default one."""

from dataclasses import replace
from typing import Any

from bot.memory.personas.avatars import LARGEST_PICTURE
from bot.memory.personas.saving import save_persona
from bot.web.dashboard.declaration import RedirectBack, TemplateView, action, page
from bot.web.dashboard.page_context import PageContext
from locales import Refusal
from repositories.personas.personas import Persona
from tools import OutgoingFile

NEW = "new"
LARGEST_TEXTS = 4 << 20
TEXTS = ("name", "prompt", "post_history", "image_tags", "avatar_url")
LINE_FOR_EACH, BOX_FOR_EACH = ("trigger_words", "attributes"), ("greetings", "sample_dialogues")


@page("personas")
async def show(context: PageContext) -> TemplateView:
    if context.query["persona"]:
        return TemplateView("persona", {"persona": _chosen(context)})
    return TemplateView("personas", {"personas": context.services.personas.in_room(context.room)})


@page("personas/avatar")
async def avatar(context: PageContext) -> OutgoingFile:
    if not (picture := await context.store.personas.avatar(_chosen(context))):
        raise Refusal("dashboard.errors.no_such_page")
    return OutgoingFile("avatar.png", "image/png", picture)


@action("personas/save", LARGEST_PICTURE + LARGEST_TEXTS)
async def save(context: PageContext) -> RedirectBack:
    form, persona = context.form, _chosen(context)
    changes: dict[str, Any] = form.only(*TEXTS)
    changes |= {name: tuple(form.all(name)) for name in BOX_FOR_EACH}
    # What is untouched is not split anew: a card's attribute may have several lines.
    touched = [name for name in LINE_FOR_EACH if form[name] != "\n".join(getattr(persona, name))]
    changes |= {name: tuple(form[name].split("\n")) for name in touched}
    picture = await form.files["avatar"].read() if "avatar" in form.files else None
    if picture or form["avatar_url"]:  # each takes the other's place
        changes |= {"avatar_url": ""} if picture else {"avatar_id": None}
    saved = await save_persona(context.store, replace(persona, **changes), context.services.bot_name, picture=picture)
    return RedirectBack(context.texts("commands.persona.edit.done", name=saved.name), {"persona": ""})


@action("personas/default")
async def make_default(context: PageContext) -> RedirectBack:
    actor = await context.authorise("persona default", required=["id"])
    return RedirectBack(await context.services.personas.make_default(actor, context.form["id"]))


@action("personas/remove")
async def remove(context: PageContext) -> RedirectBack:
    actor = await context.authorise("persona remove", required=["id"])
    return RedirectBack(await context.services.personas.remove(actor, context.form["id"]), {"persona": ""})


def _chosen(context: PageContext) -> Persona:
    if context.query["persona"] == NEW:
        return Persona("")
    return context.services.personas.editable(context.room, context.query["persona"])


ROUTES = (show, avatar, save, make_default, remove)
