"""The files that the bot can quote from."""

from bot.commands.memory import documents as commands
from bot.memory.documents.limits import LARGEST_FILE
from bot.memory.documents.search import find_excerpts
from bot.web.dashboard.declaration import RedirectBack, TemplateView, action, page
from bot.web.dashboard.forms import FORM_OVERHEAD
from bot.web.dashboard.page_context import PageContext
from locales import Refusal
from repositories.groups.conversations import Conversation

LONGEST_QUERY, MOST_EXCERPTS = 1000, 8


@page("documents")
async def show(context: PageContext) -> TemplateView:
    documents, audience, query = context.store.documents, await context.audience(), context.query["q"][:LONGEST_QUERY]
    excerpts = await find_excerpts(documents, query, audience, MOST_EXCERPTS) if query.strip() else []
    return TemplateView("documents", {"documents": await documents.shown_to(audience), "excerpts": excerpts})


@action("documents/add", LARGEST_FILE + FORM_OVERHEAD)
async def add(context: PageContext) -> RedirectBack:
    conversation = await context.chosen()
    editor = await context.access.memory_editor_at(conversation.id if conversation else None)
    origin = await context.store.conversations.get(editor.provenance.conversation_id)
    return RedirectBack(await context.command(commands.add, origin, file=context.form.file("file")))


@action("documents/approve")
async def approve(context: PageContext) -> RedirectBack:
    return RedirectBack(await context.command(commands.approve, await _origin(context), id=context.form["id"]))


@action("documents/remove")
async def remove(context: PageContext) -> RedirectBack:
    return RedirectBack(await context.command(commands.remove, await _origin(context), id=context.form["id"]))


async def _origin(context: PageContext) -> Conversation | None:
    for document in await context.store.documents.shown_to(await context.audience()):
        if document.id == context.form["id"]:
            return await context.store.conversations.get(document.conversation_id)
    raise Refusal("commands.docs.remove.unknown")
