"""The dashboard's page that lists, searches, adds and removes the files that the bot can quote from."""

from dataclasses import replace

from bot.memory.documents.limits import LARGEST_FILE
from bot.web.dashboard.declaration import RedirectBack, TemplateView, action, page
from bot.web.dashboard.forms import FORM_OVERHEAD
from bot.web.dashboard.page_context import PageContext
from locales import Refusal
from repositories.audience.predicate import Audience
from repositories.groups.conversations import Conversation

LONGEST_QUERY, MOST_EXCERPTS = 1000, 8


@page("documents")
async def show(context: PageContext) -> TemplateView:
    documents, audience, query = context.store.documents, await context.audience(), context.query["q"][:LONGEST_QUERY]
    excerpts = await context.services.documents.search.find(context.store, audience, query, limit=MOST_EXCERPTS)
    return TemplateView("documents", {"documents": await documents.shown_to(audience), "excerpts": excerpts})


@action("documents/add", LARGEST_FILE + FORM_OVERHEAD)
async def add(context: PageContext) -> RedirectBack:
    conversation = await context.chosen()
    editor = await context.access.memory_editor_at(conversation.id if conversation else None)
    origin = await context.store.conversations.get(editor.provenance.conversation_id)
    file, actor = context.form.file("file"), await context.authorise("docs add", origin)
    return RedirectBack(await context.services.documents.add(actor, file))


@action("documents/approve")
async def approve(context: PageContext) -> RedirectBack:
    origin = await _origin(context)
    actor, audience = await context.authorise("docs approve", origin), await _audience(context, origin)
    return RedirectBack(await context.services.documents.approve(actor, audience, context.form["id"]))


@action("documents/remove")
async def remove(context: PageContext) -> RedirectBack:
    origin = await _origin(context)
    actor, audience = await context.authorise("docs remove", origin), await _audience(context, origin)
    return RedirectBack(await context.services.documents.remove(actor, audience, context.form["id"]))


async def _origin(context: PageContext) -> Conversation | None:
    for document in await context.store.documents.shown_to(await context.audience()):
        if document.id == context.form["id"]:
            return await context.store.conversations.get(document.conversation_id)
    raise Refusal("commands.docs.remove.unknown")


async def _audience(context: PageContext, origin: Conversation | None) -> Audience:
    """What the principal sees of the whole group, and what the origin keeps to itself if they are inside it."""
    access, audience = context.access, await context.access.audience()
    if origin and not access.principal.is_owner and access.is_inside(origin):
        return replace(audience, conversation_id=origin.id)
    return audience


ROUTES = (show, add, approve, remove)
