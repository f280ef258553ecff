"""Facts, each beside the message that it came from."""

from collections.abc import Sequence

from bot.memory.editor import MemoryEditor, pick
from bot.memory.facts import most_relevant
from bot.web.dashboard.declaration import Done, View, action, page
from bot.web.dashboard.page_context import PageContext
from bot.web.dashboard.paging import PAGE_SIZE, Paged
from repositories.memory.facts import Fact
from repositories.records import Message

LONGEST_QUERY, MOST_MESSAGES = 1000, 8


@page("facts")
async def show(desk: PageContext) -> View:
    audience, query = await desk.audience(), desk.query["q"].strip()[:LONGEST_QUERY]
    current, pending = await desk.store.facts.current(audience), await desk.store.facts.pending(audience)
    facts = Paged(_matching(current, query), desk.query["page"])
    waiting = _matching(pending, query)
    values = {
        "facts": facts,
        "pending": await _with_sources(desk, waiting[:PAGE_SIZE]),
        "pending_count": len(waiting),
        "current": await _with_sources(desk, facts.shown),
        "messages": await _recalled(desk, query) if query else [],
    }
    return View("facts", values)


@action("facts/add")
async def add(desk: PageContext) -> Done:
    conversation = await desk.chosen()
    keeper = await desk.visit.keeper_at(conversation.id if conversation else None)
    await keeper.remember(desk.form["text"], desk.form["about"])
    return Done(desk.texts("dashboard.facts.added"), {"q": "", "page": ""})


@action("facts/edit")
async def edit(desk: PageContext) -> Done:
    await (await _keeper(desk)).reword(desk.form["id"], desk.form["text"])
    return Done(desk.texts("dashboard.saved"))


@action("facts/forget")
async def forget(desk: PageContext) -> Done:
    fact = await (await _keeper(desk)).forget(desk.form["id"])
    return Done(desk.texts("dashboard.facts.forgotten", text=fact.text))


@action("facts/approve")
async def approve(desk: PageContext) -> Done:
    fact = await (await _keeper(desk, is_pending=True)).approve(desk.form["id"])
    return Done(desk.texts("commands.memory.approve.done", text=fact.text))


@action("facts/reject")
async def reject(desk: PageContext) -> Done:
    fact = await (await _keeper(desk, is_pending=True)).reject(desk.form["id"])
    return Done(desk.texts("commands.memory.reject.done", text=fact.text))


async def _keeper(desk: PageContext, *, is_pending: bool = False) -> MemoryEditor:
    find = desk.store.facts.pending if is_pending else desk.store.facts.current
    audience = await desk.audience()
    return await desk.visit.keeper_of(pick(await find(audience), desk.form["id"]), audience)


def _matching(facts: Sequence[Fact], query: str) -> list[Fact]:
    """As the bot would rank them, and then those that hold what was typed as a part of a word."""
    literal = [fact for fact in reversed(facts) if query.casefold() in fact.text.casefold()]
    return list(dict.fromkeys([*(most_relevant(facts, query) if query else ()), *literal]))


async def _with_sources(desk: PageContext, facts: Sequence[Fact]) -> list[tuple[Fact, Message | None]]:
    return [
        (each, await desk.message(each.conversation_id, each.source_id) if each.source_id else None) for each in facts
    ]


async def _recalled(desk: PageContext, query: str) -> list[Message]:
    audience = await desk.audience()
    return await desk.services.memory_search.recall.search(
        desk.store,
        audience,
        query,
        limit=MOST_MESSAGES,
        now=desk.now,
        zone=desk.room.zone,
        only_relevant=True,
        is_search=True,
    )
