"""`/notes` shows and changes the group's notes and this conversation's working memory."""

from collections.abc import Iterable, Mapping
from typing import Annotated

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from repositories.memory.notes import dump_notes


def _matching(names: Iterable[str], typed: str) -> list[OptionSuggestion]:
    return [OptionSuggestion(name, name) for name in names if typed.casefold() in name.casefold()]


async def _keys(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    return _matching(await call.room.store.notes.get(await call.audience()), typed["key"])


async def _parts(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    return _matching(await call.room.store.working_memory.load(await call.audience()), typed["part"])


Key = Annotated[str, Autocomplete(_keys)]
Part = Annotated[str, Autocomplete(_parts)]


@command("notes view")
async def view(call: Call) -> Reply:
    room, texts = call.room, call.texts
    notes = {key: dump_notes(value) for key, value in (await room.store.notes.get(await call.audience())).items()}
    lines = []
    for heading, entries in {
        "notes": notes,
        "working_memory": await room.store.working_memory.load(await call.audience()),
    }.items():
        lines += [texts(f"commands.notes.view.{heading}")] if entries else []
        lines += [texts("commands.notes.view.line", name=name, value=value) for name, value in sorted(entries.items())]
    return Reply("\n".join(lines) or texts("commands.notes.view.none"))


@command("notes set")
async def set_note(call: Call, key: Key, value: str) -> Reply:
    await (await call.memory_editor()).set_note(key, value)
    return Reply(call.with_visibility_note(call.texts("commands.notes.set.done")))


@command("notes remove")
async def remove_note(call: Call, key: Key) -> Reply:
    await (await call.memory_editor()).set_note(key, None)
    return Reply(call.texts("commands.notes.remove.done"))


@command("notes jot")
async def jot(call: Call, part: Part, value: str) -> Reply:
    await (await call.memory_editor()).set_part(part, value)
    return Reply(call.texts("commands.notes.jot.done"))


@command("notes clear")
async def clear_part(call: Call, part: Part) -> Reply:
    await (await call.memory_editor()).set_part(part, None)
    return Reply(call.texts("commands.notes.clear.done"))


COMMANDS = (view, set_note, remove_note, jot, clear_part)
