"""`/notes` shows and changes the group's notes and lists, and this conversation's working memory."""

from collections.abc import Iterable, Mapping
from typing import Annotated

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from locales import Refusal
from repositories.memory.lists import ItemState, as_lines, list_entries, split_items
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
    store, texts = call.room.store, call.texts
    audience = call.room.audience if call.is_typed_in_shared_chat else await call.audience()
    notes, parts = await store.notes.get(audience), await store.working_memory.load(audience)
    lines = [texts("commands.notes.view.notes")] if notes else []
    lines += [line for key in sorted(notes) for line in _note_lines(call, key, notes[key])]
    lines += [texts("commands.notes.view.working_memory")] if parts else []
    lines += [texts("commands.notes.view.line", name=name, value=value) for name, value in sorted(parts.items())]
    return call.reply_in_place("\n".join(lines) or texts("commands.notes.view.none"))


@command("notes set")
async def set_note(call: Call, key: Key, value: str) -> Reply:
    await (await call.memory_editor()).set_note(key, value)
    return call.reply_in_place(call.with_visibility_note(call.texts("commands.notes.set.done")))


@command("notes remove")
async def remove_note(call: Call, key: Key) -> Reply:
    await (await call.memory_editor()).set_note(key, None)
    return call.reply_in_place(call.texts("commands.notes.remove.done"))


@command("notes add")
async def add_items(call: Call, list: Key, items: str) -> Reply:
    return await _change_list(call, list, items, ItemState.OPEN)


@command("notes tick")
async def tick_items(call: Call, list: Key, items: str) -> Reply:
    return await _change_list(call, list, items, ItemState.TICKED)


@command("notes drop")
async def drop_items(call: Call, list: Key, items: str) -> Reply:
    return await _change_list(call, list, items, ItemState.REMOVED)


@command("notes prune")
async def drop_ticked(call: Call, list: Key) -> Reply:
    return await _change_list(call, list, "", ItemState.REMOVED)


@command("notes jot")
async def jot(call: Call, part: Part, value: str) -> Reply:
    await (await call.memory_editor()).set_part(part, value)
    return call.reply_in_place(call.texts("commands.notes.jot.done"))


@command("notes clear")
async def clear_part(call: Call, part: Part) -> Reply:
    await (await call.memory_editor()).set_part(part, None)
    return call.reply_in_place(call.texts("commands.notes.clear.done"))


async def _change_list(call: Call, name: str, items: str, state: ItemState) -> Reply:
    """Answer with the list. Everyone has seen a command that was typed, and gets the list as all of them may see it."""
    if items and not split_items(items):  # or it would pass for dropping all that is ticked off
        raise Refusal("memory.lists.no_items")
    key = await (await call.memory_editor()).change_list(name, split_items(items), state)
    audience = call.room.audience if call.typed else await call.audience()
    entries = list_entries((await call.room.store.notes.get(audience)).get(key))
    heading = call.with_visibility_note(call.texts(f"memory.lists.{'now' if entries else 'empty'}", name=key))
    return Reply("\n".join([heading, *as_lines(entries or ())]), is_private=not call.typed)


def _note_lines(call: Call, key: str, value: object) -> list[str]:
    if entries := list_entries(value):
        return [call.texts("commands.notes.view.list", name=key), *as_lines(entries, "  ")]
    shown = dump_notes(value) if entries is None else call.texts("commands.notes.view.empty")
    return [call.texts("commands.notes.view.line", name=key, value=shown)]


COMMANDS = (view, set_note, remove_note, add_items, tick_items, drop_items, drop_ticked, jot, clear_part)
