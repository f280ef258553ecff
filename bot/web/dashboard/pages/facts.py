"""The dashboard's page that shows each fact beside its source message, changes or reviews it, and edits the notes."""

from collections.abc import Sequence
from typing import NamedTuple

from bot.memory.editor import MemoryEditor, find_fact
from bot.memory.facts import most_relevant
from bot.web.dashboard.declaration import RedirectBack, TemplateView, action, page
from bot.web.dashboard.page_context import PageContext
from bot.web.dashboard.paging import PAGE_SIZE, PagedList
from locales import Refusal
from repositories.memory.facts import Fact
from repositories.memory.lists import list_entries
from repositories.memory.notes import dump_notes
from repositories.records import Message
from repositories.search.language import SearchLanguage

LONGEST_QUERY = 1000


class NoteRow(NamedTuple):
    """One note on the facts page."""

    key: str
    entries: list[str] | None  # if it is a list
    text: str  # as it is edited


@page("facts")
async def show(context: PageContext) -> TemplateView:
    audience, query = await context.audience(), context.query["q"].strip()[:LONGEST_QUERY]
    current, pending = await context.store.facts.current(audience), await context.store.facts.pending(audience)
    language = await context.store.index.language()
    facts = PagedList(_matching(current, query, language), context.query["page"])
    waiting = _matching(pending, query, language)
    values = {
        "facts": facts,
        "pending": await _with_sources(context, waiting[:PAGE_SIZE]),
        "pending_count": len(waiting),
        "current": await _with_sources(context, facts.shown),
        "notes": [each for each in await _notes(context) if query.casefold() in f"{each.key} {each.text}".casefold()],
        "may_edit_notes": await _may_edit_notes(context),
    }
    return TemplateView("facts", values)


@action("facts/add")
async def add(context: PageContext) -> RedirectBack:
    conversation = await context.chosen()
    editor = await context.access.memory_editor_at(conversation.id if conversation else None)
    await editor.remember(context.form["text"], context.form["about"])
    return RedirectBack(context.texts("dashboard.facts.added"), {"q": "", "page": ""})


@action("facts/edit")
async def edit(context: PageContext) -> RedirectBack:
    fact, editor = await _fact_and_editor(context)
    if context.form.changes_to({"text": fact.text}):
        await editor.reword(fact.id, context.form["text"])
    return RedirectBack(context.texts("dashboard.saved"))


@action("facts/forget")
async def forget(context: PageContext) -> RedirectBack:
    fact, editor = await _fact_and_editor(context)
    context.form.require_seen({"text": fact.text})
    await editor.forget(fact.id)
    return RedirectBack(context.texts("dashboard.facts.forgotten", text=fact.text))


@action("facts/approve")
async def approve(context: PageContext) -> RedirectBack:
    fact, editor = await _fact_and_editor(context, is_pending=True)
    await editor.approve(fact.id)
    return RedirectBack(context.texts("commands.memory.approve.done", text=fact.text))


@action("facts/reject")
async def reject(context: PageContext) -> RedirectBack:
    fact, editor = await _fact_and_editor(context, is_pending=True)
    await editor.reject(fact.id)
    return RedirectBack(context.texts("commands.memory.reject.done", text=fact.text))


@action("facts/note")
async def edit_note(context: PageContext) -> RedirectBack:
    note, editor = await _note_and_editor(context, "notes set", "text")
    if context.form.changes_to({"text": note.text}):
        text = context.form["text"].strip()
        lines = [line.strip() for line in text.split("\n") if line.strip()]
        await editor.set_note(note.key, text if note.entries is None else dump_notes(lines))
    return RedirectBack(context.texts("dashboard.saved"))


@action("facts/remove-note")
async def remove_note(context: PageContext) -> RedirectBack:
    note, editor = await _note_and_editor(context, "notes remove")
    context.form.require_seen({"text": note.text})
    await editor.set_note(note.key, None)
    return RedirectBack(context.texts("commands.notes.remove.done"))


async def _fact_and_editor(context: PageContext, *, is_pending: bool = False) -> tuple[Fact, MemoryEditor]:
    find = context.store.facts.pending if is_pending else context.store.facts.current
    audience = await context.audience()
    fact = find_fact(await find(audience), context.form["id"])
    return fact, await context.access.memory_editor_of(fact, audience)


def _matching(facts: Sequence[Fact], query: str, language: SearchLanguage) -> list[Fact]:
    """The facts that match: first as the bot would rank them, then those that have the query inside a word."""
    literal = [fact for fact in reversed(facts) if query.casefold() in fact.text.casefold()]
    return list(dict.fromkeys([*(most_relevant(facts, query, language) if query else ()), *literal]))


async def _with_sources(context: PageContext, facts: Sequence[Fact]) -> list[tuple[Fact, Message | None]]:
    return [
        (each, await context.message(each.conversation_id, each.source_id) if each.source_id else None)
        for each in facts
    ]


async def _notes(context: PageContext) -> list[NoteRow]:
    """The notes of the chosen conversation, or else of the whole group."""
    conversation = await context.chosen()
    audience = await (context.audience() if conversation else context.store.audiences.of_outsider())
    return [_note_row(*each) for each in sorted((await context.store.notes.get(audience)).items())]


def _note_row(key: str, value: object) -> NoteRow:
    if (entries := list_entries(value)) is not None:
        return NoteRow(key, entries, "\n".join(entries))
    return NoteRow(key, None, value if isinstance(value, str) else dump_notes(value))


async def _may_edit_notes(context: PageContext) -> bool:
    """An outsider's changes are the whole group's, which would carry a note out of the conversation."""
    return not (conversation := await context.chosen()) or context.access.is_inside(conversation)


async def _note_and_editor(context: PageContext, command_name: str, *required: str) -> tuple[NoteRow, MemoryEditor]:
    await context.authorise(command_name, conversation := await context.chosen(), required=required)
    note = next((each for each in await _notes(context) if each.key == context.form["key"]), None)
    if not note or not await _may_edit_notes(context):
        raise Refusal("memory.no_such_note")
    return note, await context.access.memory_editor(conversation)


ROUTES = (show, add, edit, forget, approve, reject, edit_note, remove_note)
