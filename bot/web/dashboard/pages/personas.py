"""The characters that the bot can speak as."""

from dataclasses import replace
from typing import Any

from bot.chat.personas.persona_set import PersonaSet
from bot.commands.personas import manage as commands
from bot.memory.personas.avatars import LARGEST_PICTURE
from bot.memory.personas.saving import save_persona
from bot.web.dashboard.declaration import Done, View, action, page
from bot.web.dashboard.page_context import PageContext
from locales import Refusal
from repositories.personas.personas import Persona
from repositories.records import DEFAULT_PERSONA
from tools import OutgoingFile

NEW = "new"
LARGEST_TEXTS = 4 << 20
TEXTS = ("name", "prompt", "post_history", "image_tags", "avatar_url")
LINE_FOR_EACH, BOX_FOR_EACH = ("trigger_words", "attributes"), ("greetings", "sample_dialogues")


@page("personas")
async def show(desk: PageContext) -> View:
    if desk.query["persona"]:
        return View("persona", {"persona": _chosen(desk)})
    return View("personas", {"company": _company(desk)})


@page("personas/avatar")
async def avatar(desk: PageContext) -> OutgoingFile:
    if not (picture := await desk.store.personas.avatar(_chosen(desk))):
        raise Refusal("dashboard.errors.no_such_page")
    return OutgoingFile("avatar.png", "image/png", picture)


@action("personas/save", LARGEST_PICTURE + LARGEST_TEXTS)
async def save(desk: PageContext) -> Done:
    form, persona = desk.form, _chosen(desk)
    changes: dict[str, Any] = form.only(*TEXTS)
    changes |= {name: tuple(form.all(name)) for name in BOX_FOR_EACH}
    # What is untouched is not split anew: a card's attribute may have several lines.
    touched = [name for name in LINE_FOR_EACH if form[name] != "\n".join(getattr(persona, name))]
    changes |= {name: tuple(form[name].split("\n")) for name in touched}
    picture = await form.files["avatar"].read() if "avatar" in form.files else None
    if picture or form["avatar_url"]:  # each takes the other's place
        changes |= {"avatar_url": ""} if picture else {"avatar_id": None}
    saved = await save_persona(desk.store, replace(persona, **changes), desk.services.bot_name, picture=picture)
    return Done(desk.texts("commands.persona.edit.done", name=saved.name), {"persona": ""})


@action("personas/default")
async def make_default(desk: PageContext) -> Done:
    return Done(await desk.command(commands.default, name=desk.form["id"]))


@action("personas/remove")
async def remove(desk: PageContext) -> Done:
    return Done(await desk.command(commands.remove, name=desk.form["id"], confirm=True), {"persona": ""})


def _company(desk: PageContext) -> PersonaSet:
    return PersonaSet(desk.room, desk.services.bot_name)


def _chosen(desk: PageContext) -> Persona:
    if desk.query["persona"] == NEW:
        return Persona("")
    if (persona := _company(desk).pick(desk.query["persona"])).id == DEFAULT_PERSONA:
        raise Refusal("commands.persona.built_in", name=persona.name)
    return persona
