"""`/persona` commands that choose who answers, ask for a greeting, and reward or correct a persona."""

import re
from typing import Annotated

from bot.chat.personas.management import add_feedback, set_spotlight
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import command
from bot.commands.framework.paging import ListPage
from bot.commands.personas.options import personas_for
from bot.core.clock import to_datetime
from bot.core.transcript import plain_name
from locales import Refusal
from repositories.personas.feedback import FeedbackKind, PersonaFeedback
from repositories.personas.personas import Persona
from repositories.records import Role

OFF = ("off", "-")
COMMA = re.compile(r"\s*[,，、]\s*")
NAME_AND_NUMBER = re.compile(r"(.+)\s(\d{1,4})")

Name = Annotated[str, personas_for("name")]


@command("persona spotlight")
async def spotlight(call: Call, names: Annotated[str, personas_for("names")] = "") -> Reply:
    room, member, personas = call.room, call.caller.member, call.personas
    if names:
        typed = [names] if personas.find(names) else [] if names.casefold() in OFF else COMMA.split(names)
        picked = [await _allowed(call, personas.pick(name)) for name in filter(str.strip, typed)]
        await set_spotlight(room, member, list(dict.fromkeys(picked)), call.caller.at)
    chosen = [each.name for each in map(personas.find, await room.store.persona_picks.of(room.id, member.id)) if each]
    return Reply(call.texts(f"commands.persona.spotlight.{'on' if chosen else 'off'}", names=", ".join(chosen)))


@command("persona greet")
async def greet(call: Call, name: Name, number: int = 1) -> Reply:
    if not call.personas.find(name) and (typed := NAME_AND_NUMBER.fullmatch(name)):  # a name may end in a number too
        name, number = typed[1], int(typed[2])
    persona = await _allowed(call, call.personas.pick(name))
    async with call.services.guard.with_cooldowns(call.actor):  # it costs nothing, but is as loud as an answer
        await call.services.greeter.greet(call.room, persona, call.caller.member, number)
    return Reply(call.texts("commands.persona.greet.done", name=persona.name), is_receipt=True)


@command("persona reward")
async def reward(call: Call, reason: str, name: Name = "") -> Reply:
    return await _give_feedback(call, FeedbackKind.REWARD, reason, name)


@command("persona correct")
async def correct(call: Call, reason: str, name: Name = "") -> Reply:
    return await _give_feedback(call, FeedbackKind.CORRECTION, reason, name)


@command("persona review", role=Role.ADMIN)
async def review(call: Call, name: Name = "", remove: int = 0, page: int = 1) -> Reply:
    room, whose = call.room, call.personas.pick(name).id if name else None
    given = [
        each
        for each in await room.store.persona_feedback.shown(await call.audience())
        if whose in (None, each.persona_id)
    ]
    if remove:
        if not (feedback := next((each for each in given if each.id == remove), None)):
            raise Refusal("commands.persona.review.unknown")
        await room.store.persona_feedback.remove(feedback)
        return Reply(call.texts("commands.persona.review.removed", reason=feedback.reason))
    if not given:
        return Reply(call.texts("commands.persona.review.none"))
    shown = ListPage(page, len(given))
    lines = [call.texts("commands.persona.review.heading"), *(_line(call, each) for each in given[shown.slice])]
    return shown.reply(lines, f"/persona review name:{whose}" if whose else "/persona review", call.texts)


async def _allowed(call: Call, persona: Persona) -> Persona:
    await call.services.guard.require_persona(call.actor, persona.id)
    return persona


async def _give_feedback(call: Call, kind: FeedbackKind, reason: str, name: str) -> Reply:
    persona = await _allowed(call, call.personas.pick(name) if name else await _implied_persona(call))
    await add_feedback(call.room.store, persona, kind, reason, call.actor.provenance)
    taught = call.texts(f"commands.persona.taught.{kind}", name=persona.name, giver=plain_name(call.caller.member.name))
    return Reply(call.with_visibility_note(taught), is_private=False)  # it changes the persona for everyone


async def _implied_persona(call: Call) -> Persona:
    """The persona whose message the command replies to, or else the one that spoke last, or else the default."""
    room, personas = call.room, call.personas
    replied_to = call.caller.message_id and await room.store.personas.author_of(room.id, call.caller.message_id)
    return personas.find(replied_to or "") or await personas.last_speaker() or personas.default


def _line(call: Call, feedback: PersonaFeedback) -> str:
    persona = call.personas.find(feedback.persona_id)
    return call.texts(
        f"commands.persona.review.{feedback.kind}",
        id=feedback.id,
        persona=persona.name if persona else feedback.persona_id,
        giver=feedback.giver.name,
        date=to_datetime(feedback.at, call.room.zone),
        reason=feedback.reason,
    )


COMMANDS = (spotlight, greet, reward, correct, review)
