"""`/persona` commands that create, edit, list and remove personas, and choose the default one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

from bot.chat.admission.access.rules import PERSONA
from bot.chat.personas.speaker_selection import answers_every_message
from bot.commands.admin.access_view import describe
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import InForm, command
from bot.commands.framework.paging import ListPage
from bot.commands.personas.options import personas_for
from bot.config.model_choices import PERSONA_MODELS
from bot.config.setting_types import PHRASE_SEPARATOR
from bot.core.platform.protocol import Button
from bot.core.prompt import clip
from bot.core.transcript import one_line
from bot.core.uploads import Upload
from bot.memory.personas.avatars import LARGEST_PICTURE
from bot.memory.personas.saving import save_persona
from locales import Refusal
from repositories.personas.personas import LISTS, Persona
from repositories.records import Role

NOTHING = "-"  # clears a field
DIVIDER = re.compile(r"(?<!\S)---(?!\S)")
SEPARATORS = {"attributes": re.compile(r"[\n|]"), "trigger_words": PHRASE_SEPARATOR}
IN_THE_FORM = {
    "prompt": "",
    "attributes": "\n",
    "sample_dialogues": "\n---\n",
    "greetings": "\n---\n",
    "post_history": "",
}
LONGEST_BOX = 4000
SHOWN_FIELDS = ("prompt", "post_history", "image_tags", *LISTS)
SUMMARY_TOKENS, FIELD_TOKENS = 20, 60

AnyName = Annotated[str, personas_for("name")]
OwnName = Annotated[str, personas_for("name", with_bot=False)]
Box = Annotated[str, InForm(LONGEST_BOX, may_be_empty=True)]


@command("persona create", role=Role.ADMIN)
async def create(
    call: Call,
    name: str,
    prompt: str,
    avatar: Upload | None = None,
    avatar_url: str = "",
    attributes: str = "",
    sample_dialogues: str = "",
    trigger_words: str = "",
    image_tags: str = "",
    greetings: str = "",
) -> Reply:
    typed = {"avatar_url": avatar_url, "attributes": attributes, "sample_dialogues": sample_dialogues}
    typed |= {"trigger_words": trigger_words, "image_tags": image_tags, "greetings": greetings}
    saved = await _save(call, Persona(name, prompt), typed, avatar)
    return Reply(call.texts("commands.persona.create.done", name=saved.name))


@command("persona edit", role=Role.ADMIN)
async def edit(
    call: Call,
    name: OwnName,
    prompt: str = "",
    new_name: str = "",
    avatar: Upload | None = None,
    avatar_url: str = "",
    attributes: str = "",
    sample_dialogues: str = "",
    trigger_words: str = "",
    image_tags: str = "",
    greetings: str = "",
    post_history: str = "",
) -> Reply:
    typed = {"prompt": prompt, "name": new_name, "avatar_url": avatar_url, "attributes": attributes}
    typed |= {"sample_dialogues": sample_dialogues, "trigger_words": trigger_words, "image_tags": image_tags}
    typed |= {"greetings": greetings, "post_history": post_history}
    persona = call.services.personas.editable(call.room, name)
    if not (avatar or any(typed.values())):
        raise Refusal("commands.persona.edit.nothing")
    return Reply(call.texts("commands.persona.edit.done", name=(await _save(call, persona, typed, avatar)).name))


async def _prefill(call: Call, given: Mapping[str, str]) -> Mapping[str, str]:
    if "name" not in given:
        raise Refusal("commands.persona.write.whose")
    persona = call.services.personas.editable(call.room, given["name"])
    boxes = {field: _typed(persona, field, separator) for field, separator in IN_THE_FORM.items()}
    if max(map(len, boxes.values())) > LONGEST_BOX:
        raise Refusal("commands.persona.write.too_long", most=LONGEST_BOX)
    return {**boxes, "name": persona.id}


@command("persona write", role=Role.ADMIN, prefill=_prefill)
async def write(
    call: Call, name: OwnName, prompt: Box, attributes: Box, sample_dialogues: Box, greetings: Box, post_history: Box
) -> Reply:
    persona = call.services.personas.editable(call.room, name)
    boxes = dict(zip(IN_THE_FORM, (prompt, attributes, sample_dialogues, greetings, post_history), strict=True))
    # What is untouched is not split anew: a card's greeting may have a divider within it.
    changed = {
        field: text or NOTHING for field, text in boxes.items() if text != _typed(persona, field, IN_THE_FORM[field])
    }
    return Reply(call.texts("commands.persona.edit.done", name=(await _save(call, persona, changed)).name))


@command("persona list")
async def list_personas(call: Call, name: AnyName = "", page: int = 1) -> Reply:
    personas = call.personas
    if name:
        return Reply(await _details(call, personas.pick(name)))
    shown, lines = ListPage(page, len(personas.all)), []
    for persona in personas.all[shown.slice]:
        key = "commands.persona.list.usual" if persona.id == personas.default.id else "commands.persona.list.line"
        words = ", ".join([persona.name, *persona.trigger_words])
        lines.append(call.texts(key, name=persona.name, words=clip(one_line(words), SUMMARY_TOKENS)))
    return shown.reply([call.texts("commands.persona.list.heading"), *lines], "/persona list", call.texts)


@command("persona default", role=Role.ADMIN)
async def default(call: Call, name: AnyName, here: bool = False) -> Reply:
    done = await call.services.personas.make_default(call.actor, name, only_here=here)
    return Reply(
        done if answers_every_message(call.room) else f"{done} {call.texts('commands.persona.default.when_called')}"
    )


@command("persona remove", role=Role.ADMIN)
async def remove(call: Call, name: OwnName, confirm: bool = False) -> Reply:
    if confirm:
        return Reply(await call.services.personas.remove(call.actor, name))
    persona = call.services.personas.editable(call.room, name)
    button = Button(call.texts("commands.persona.remove.button"), f"/persona remove name:{persona.id} confirm:true")
    return Reply(call.texts("commands.persona.remove.warning", name=persona.name), buttons=(button,))


async def _save(call: Call, persona: Persona, typed: Mapping[str, str], avatar: Upload | None = None) -> Persona:
    """Apply the typed fields and save the persona. An uploaded avatar and an avatar URL replace each other."""
    changes: dict[str, Any] = {field: _read(field, text) for field, text in typed.items() if text}
    if avatar and avatar.size > LARGEST_PICTURE:
        raise Refusal("personas.bad_picture", most=LARGEST_PICTURE >> 20)
    if avatar or "avatar_url" in changes:
        changes |= {"avatar_url": ""} if avatar else {"avatar_id": None}
    picture = await avatar.read() if avatar else None
    return await save_persona(call.room.store, replace(persona, **changes), call.services.bot_name, picture=picture)


def _read(field: str, typed: str) -> str | Sequence[str]:
    text = "" if typed == NOTHING else typed
    return tuple(SEPARATORS.get(field, DIVIDER).split(text)) if field in LISTS else text


def _typed(persona: Persona, field: str, separator: str) -> str:
    value: str | Sequence[str] = getattr(persona, field)
    return value if isinstance(value, str) else separator.join(value)


async def _details(call: Call, persona: Persona) -> str:
    """Describe a persona. Members see only its trigger words, model and avatar, as a prompt may hold secrets."""
    room, texts = call.room, call.texts
    fields = SHOWN_FIELDS if call.role >= Role.ADMIN else ("trigger_words",)
    values = {field: one_line(clip(_typed(persona, field, " | "), FIELD_TOKENS)) for field in fields}
    values["model"] = ", ".join(room.settings[PERSONA_MODELS].get(persona.id, ()))
    lines = [texts(f"commands.persona.list.field.{field}", value=value) for field, value in values.items() if value]
    if persona.avatar_id or persona.avatar_url:
        lines.append(texts("commands.persona.list.has_avatar"))
    if call.role >= Role.ADMIN and PERSONA + persona.id in await room.store.access.all():
        lines.append(await describe(call, PERSONA + persona.id))
    return "\n".join([texts("commands.persona.list.title", name=persona.name), *lines])


COMMANDS = (create, edit, write, list_personas, default, remove)
