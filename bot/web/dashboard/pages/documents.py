"""The dashboard's page that shows, searches, adds, approves and removes the files that the bot can quote from."""

from collections.abc import Sequence
from dataclasses import replace

from bot.memory.documents.limits import LARGEST_FILE
from bot.web.dashboard.declaration import RedirectBack, TemplateView, action, page
from bot.web.dashboard.forms import FORM_OVERHEAD
from bot.web.dashboard.page_context import PageContext
from bot.web.dashboard.paging import PagedList
from locales import Refusal
from repositories.audience.predicate import Audience
from repositories.groups.conversations import Conversation
from repositories.memory.documents import Document, PassageKey

LONGEST_QUERY, MOST_EXCERPTS = 1000, 8
TO_THE_LIST = {"document": "", "page": ""}


@page("documents")
async def show(context: PageContext) -> TemplateView:
    documents, audience, query = context.store.documents, await _readers(context), context.query["q"][:LONGEST_QUERY]
    shown = await documents.shown_to(audience)
    in_use = [each for each in shown if not each.is_pending]
    if wanted := context.query["document"]:
        return await _read(context, _find(shown, wanted), audience, in_use)
    values = {
        "documents": in_use,
        "waiting": {each: await documents.opening(each) for each in shown if each.is_pending},
        "excerpts": await context.services.documents.search.find(context.store, audience, query, limit=MOST_EXCERPTS),
    }
    return TemplateView("documents", values)


async def count_waiting(context: PageContext) -> int:
    return sum(each.is_pending for each in await context.store.documents.shown_to(await _readers(context)))


async def _readers(context: PageContext) -> Audience:
    """The whole group includes the chat that an admin came from, or a document could wait there unnoticed."""
    read_access = context.access.principal.read_access
    return read_access.audience if read_access and not context.query["conversation"] else await context.audience()


async def _read(context: PageContext, document: Document, audience: Audience, in_use: list[Document]) -> TemplateView:
    """Show a document's text as the bot has read it, which is what it would quote."""
    paged = PagedList(range(document.passages), context.query["page"])
    excerpts = await context.store.documents.excerpts((PassageKey(document.id, at) for at in paged.shown), audience)
    return TemplateView("document", {"document": document, "excerpts": excerpts, "paged": paged, "documents": in_use})


def _find(documents: Sequence[Document], document_id: str) -> Document:
    if not (found := next((each for each in documents if each.id == document_id), None)):
        raise Refusal("dashboard.documents.unknown")
    return found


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
    return RedirectBack(await context.services.documents.approve(actor, audience, context.form["id"]), TO_THE_LIST)


@action("documents/remove")
async def remove(context: PageContext) -> RedirectBack:
    origin = await _origin(context)
    actor, audience = await context.authorise("docs remove", origin), await _audience(context, origin)
    return RedirectBack(await context.services.documents.remove(actor, audience, context.form["id"]), TO_THE_LIST)


async def _origin(context: PageContext) -> Conversation | None:
    document = _find(await context.store.documents.shown_to(await _readers(context)), context.form["id"])
    return await context.store.conversations.get(document.conversation_id)


async def _audience(context: PageContext, origin: Conversation | None) -> Audience:
    """What the principal sees of the whole group, and what the origin keeps to itself if they are inside it."""
    access, audience = context.access, await context.access.audience()
    if origin and not access.principal.is_owner and access.is_inside(origin):
        return replace(audience, conversation_id=origin.id)
    return audience


ROUTES = (show, add, approve, remove)
