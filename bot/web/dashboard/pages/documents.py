"""The files that the bot can quote from."""

from bot.commands.memory import documents as commands
from bot.memory.documents.limits import LARGEST_FILE
from bot.memory.documents.search import find_excerpts
from bot.web.dashboard.declaration import Done, View, action, page
from bot.web.dashboard.forms import FORM_OVERHEAD
from bot.web.dashboard.page_context import PageContext
from locales import Refusal
from repositories.groups.conversations import Conversation

LONGEST_QUERY, MOST_EXCERPTS = 1000, 8


@page("documents")
async def show(desk: PageContext) -> View:
    documents, audience, query = desk.store.documents, await desk.audience(), desk.query["q"][:LONGEST_QUERY]
    excerpts = await find_excerpts(documents, query, audience, MOST_EXCERPTS) if query.strip() else []
    return View("documents", {"documents": await documents.shown_to(audience), "excerpts": excerpts})


@action("documents/add", LARGEST_FILE + FORM_OVERHEAD)
async def add(desk: PageContext) -> Done:
    conversation = await desk.chosen()
    keeper = await desk.visit.keeper_at(conversation.id if conversation else None)
    origin = await desk.store.conversations.get(keeper.provenance.conversation_id)
    return Done(await desk.command(commands.add, origin, file=desk.form.file("file")))


@action("documents/approve")
async def approve(desk: PageContext) -> Done:
    return Done(await desk.command(commands.approve, await _origin(desk), id=desk.form["id"]))


@action("documents/remove")
async def remove(desk: PageContext) -> Done:
    return Done(await desk.command(commands.remove, await _origin(desk), id=desk.form["id"]))


async def _origin(desk: PageContext) -> Conversation | None:
    for document in await desk.store.documents.shown_to(await desk.audience()):
        if document.id == desk.form["id"]:
            return await desk.store.conversations.get(document.conversation_id)
    raise Refusal("commands.docs.remove.unknown")
