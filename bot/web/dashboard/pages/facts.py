"""The dashboard's page that shows each fact beside its source message, and changes or reviews it."""

from collections.abc import Sequence

from bot.memory.editor import MemoryEditor, find_fact
from bot.memory.facts import most_relevant
from bot.memory.recall.service import RecallRequest
from bot.web.dashboard.declaration import RedirectBack, TemplateView, action, page
from bot.web.dashboard.page_context import PageContext
from bot.web.dashboard.paging import PAGE_SIZE, PagedList
from repositories.memory.facts import Fact
from repositories.memory.lists import list_entries
from repositories.memory.notes import dump_notes
from repositories.records import Message
from repositories.search.language import SearchLanguage

LONGEST_QUERY, MOST_MESSAGES = 1000, 8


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
        "notes": [] if query else await _notes(context),
        "messages": await _recalled(context, query) if query else [],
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
    await (await _editor(context)).reword(context.form["id"], context.form["text"])
    return RedirectBack(context.texts("dashboard.saved"))


@action("facts/forget")
async def forget(context: PageContext) -> RedirectBack:
    fact = await (await _editor(context)).forget(context.form["id"])
    return RedirectBack(context.texts("dashboard.facts.forgotten", text=fact.text))


@action("facts/approve")
async def approve(context: PageContext) -> RedirectBack:
    fact = await (await _editor(context, is_pending=True)).approve(context.form["id"])
    return RedirectBack(context.texts("commands.memory.approve.done", text=fact.text))


@action("facts/reject")
async def reject(context: PageContext) -> RedirectBack:
    fact = await (await _editor(context, is_pending=True)).reject(context.form["id"])
    return RedirectBack(context.texts("commands.memory.reject.done", text=fact.text))


async def _editor(context: PageContext, *, is_pending: bool = False) -> MemoryEditor:
    find = context.store.facts.pending if is_pending else context.store.facts.current
    audience = await context.audience()
    return await context.access.memory_editor_of(find_fact(await find(audience), context.form["id"]), audience)


def _matching(facts: Sequence[Fact], query: str, language: SearchLanguage) -> list[Fact]:
    """The facts that match: first as the bot would rank them, then those that have the query inside a word."""
    literal = [fact for fact in reversed(facts) if query.casefold() in fact.text.casefold()]
    return list(dict.fromkeys([*(most_relevant(facts, query, language) if query else ()), *literal]))


async def _with_sources(context: PageContext, facts: Sequence[Fact]) -> list[tuple[Fact, Message | None]]:
    return [
        (each, await context.message(each.conversation_id, each.source_id) if each.source_id else None)
        for each in facts
    ]


async def _notes(context: PageContext) -> list[tuple[str, list[str] | None, str]]:
    """Each note's key, its entries if it is a list, and its JSON, in the chosen conversation or the whole group."""
    conversation = await context.chosen()
    audience = await (context.audience() if conversation else context.store.audiences.of_outsider())
    notes = await context.store.notes.get(audience)
    return [(key, list_entries(notes[key]), dump_notes(notes[key])) for key in sorted(notes)]


async def _recalled(context: PageContext, query: str) -> list[Message]:
    request = RecallRequest(query, context.now, context.room.zone, is_search=True)
    recall, audience = context.services.memory_search.recall, await context.audience()
    return await recall.search(context.store, audience, request, MOST_MESSAGES, only_relevant=True)


ROUTES = (show, add, edit, forget, approve, reject)
