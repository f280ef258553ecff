"""`/memory` adds, searches, changes and reviews the facts that the bot remembers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated

from bot.chat.credits import document_credit, message_credit
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from bot.commands.framework.paging import ListPage
from bot.commands.personas.options import personas_for
from bot.config.memory import FACT_LIMIT
from bot.core.prompt import clip
from bot.core.transcript import one_line
from bot.services.command_spec import Featured
from repositories.memory.facts import Fact
from repositories.records import Message, Role

QUOTE_TOKENS = 60


def _matching(facts: Sequence[Fact], typed: str) -> list[OptionSuggestion]:
    labelled = (OptionSuggestion(fact.id, f"{fact.id}: {fact.text}") for fact in reversed(facts))
    return [each for each in labelled if typed.casefold() in each.label.casefold()]


async def _changeable(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    editor = await call.memory_editor()
    facts = await call.room.store.facts.current(editor.audience)
    return _matching([fact for fact in facts if editor.may_change(fact)], typed["id"])


async def _pending(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    return _matching(await call.room.store.facts.pending(await call.audience()), typed["id"])


FactId = Annotated[str, Autocomplete(_changeable)]
PendingId = Annotated[str, Autocomplete(_pending)]


@command("memory add", featured=Featured(6))
async def add(call: Call, text: str, about: str = "", persona: Annotated[str, personas_for("persona")] = "") -> Reply:
    fact_id = await (await call.memory_editor()).remember(
        text, about, call.personas.pick(persona).id if persona else None
    )
    return call.reply_in_place(call.with_visibility_note(call.texts("commands.memory.add.done", id=fact_id)))


@command("memory list")
async def list_facts(call: Call, page: int = 1) -> Reply:
    facts, limit = await call.room.store.facts.current(await call.audience()), call.room.settings[FACT_LIMIT]
    if not facts:
        return Reply(call.texts("commands.memory.list.none"))
    heading = call.texts(
        "memory.full" if len(facts) >= limit else "commands.memory.list.heading", count=len(facts), limit=limit
    )
    shown = ListPage(page, len(facts))
    lines = [await _fact_line(call, fact) for fact in facts[::-1][shown.slice]]
    return shown.reply([heading, *lines], "/memory list", call.texts)


@command("memory search", featured=Featured(4))
async def search(call: Call, query: str) -> Reply:
    room = replace(call.room, readers=await call.audience())
    found = await call.services.memory_search.find(room, query, call.caller.member, call.caller.at)
    lines = [await _fact_line(call, fact) for fact in found.facts]
    lines += [await _message_line(call, message) for message in found.messages]
    lines += [
        _quote(call, each.passage.text, document_credit(call.texts, each.document.name, each.passage.page))
        for each in found.excerpts
    ]
    return Reply("\n".join(lines) or call.texts("commands.memory.search.none"))


@command("memory edit")
async def edit(call: Call, id: FactId, text: str) -> Reply:
    await (await call.memory_editor()).reword(id, text)
    return call.reply_in_place(call.with_visibility_note(call.texts("commands.memory.edit.done")))


@command("memory forget")
async def forget(call: Call, id: FactId) -> Reply:
    return Reply(call.texts("commands.memory.forget.done", text=(await (await call.memory_editor()).forget(id)).text))


@command("memory undo")
async def undo(call: Call) -> Reply:
    fact, was_forgotten = await (await call.memory_editor()).undo()
    return Reply(call.texts(f"commands.memory.undo.{'restored' if was_forgotten else 'taken_back'}", text=fact.text))


@command("memory review", role=Role.ADMIN)
async def review(call: Call, page: int = 1) -> Reply:
    if not (facts := await call.room.store.facts.pending(await call.audience())):
        return Reply(call.texts("commands.memory.review.none"))
    shown = ListPage(page, len(facts))
    lines = [await _fact_line(call, fact) for fact in facts[shown.slice]]
    return shown.reply([call.texts("commands.memory.review.heading"), *lines], "/memory review", call.texts)


@command("memory approve", role=Role.ADMIN)
async def approve(call: Call, id: PendingId) -> Reply:
    fact = await (await call.memory_editor()).approve(id)
    return Reply(call.texts("commands.memory.approve.done", text=fact.text))


@command("memory reject", role=Role.ADMIN)
async def reject(call: Call, id: PendingId) -> Reply:
    fact = await (await call.memory_editor()).reject(id)
    return Reply(call.texts("commands.memory.reject.done", text=fact.text))


async def _fact_line(call: Call, fact: Fact) -> str:
    line = call.texts(
        "commands.memory.fact_about" if fact.subject else "commands.memory.fact",
        id=fact.id,
        text=fact.text,
        subject=fact.subject and fact.subject.name,
        credit=await _credit(call, fact.speaker.name, fact.at, fact.conversation_id, fact.source_id),
    )
    persona = call.personas.find(fact.known_to) if fact.known_to else None
    return call.texts("commands.memory.known_to", line=line, name=persona.name) if persona else line


async def _message_line(call: Call, message: Message) -> str:
    credit = await _credit(call, message.author.name, message.sent_at, message.conversation_id, message.platform_id)
    return _quote(call, message.text, credit)


def _quote(call: Call, text: str, credit: str) -> str:
    return call.texts("commands.memory.quote", text=one_line(clip(text, QUOTE_TOKENS)), credit=credit)


async def _credit(call: Call, name: str, at: int, conversation_id: str, message_id: str | None) -> str:
    link = message_id and await call.services.rooms.link(call.room, conversation_id, message_id)
    return message_credit(call.room, call.texts, name, at, link)


COMMANDS = (add, list_facts, search, edit, forget, undo, review, approve, reject)
