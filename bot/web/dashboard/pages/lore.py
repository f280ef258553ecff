"""The dashboard's page that edits lorebooks and their entries, and tries them on a sample text."""

from collections import Counter

from bot.memory.lore.editor import LoreEditor, LoreEntryChanges, read_entry, split_keys
from bot.web.dashboard.declaration import RedirectBack, TemplateView, action, page
from bot.web.dashboard.page_context import PageContext
from bot.web.dashboard.paging import PagedList

LARGEST_ENTRY = 1 << 20


@page("lore")
async def show(context: PageContext) -> TemplateView:
    index = await context.services.lore.index(context.room)
    values = {
        "books": await context.store.lore.books(),
        "sizes": Counter(each.book.id for each in index.entries),
        "personas": await context.store.personas.all(),
        "entries": PagedList(index.search(context.query["q"]), context.query["page"]),
    }
    return TemplateView("lore", values)


@action("lore/add", LARGEST_ENTRY)
async def add(context: PageContext) -> RedirectBack:
    form = context.form
    changes = LoreEntryChanges(split_keys(form["keys"]), form["text"], form["title"], constant=bool(form["constant"]))
    await LoreEditor(context.store.lore).add(changes, form["book"].strip() or context.texts("lore.default_book"))
    return RedirectBack(context.texts("dashboard.saved"))


@action("lore/edit", LARGEST_ENTRY)
async def edit(context: PageContext) -> RedirectBack:
    form, editor = context.form, LoreEditor(context.store.lore)
    # Untouched keys are not split anew, since an imported one may hold a comma.
    is_untouched = form["keys"] == ", ".join(read_entry(await editor.entry(form["id"])).keys)
    keys = None if is_untouched else split_keys(form["keys"])
    constant, enabled = bool(form["constant"]), bool(form["enabled"])
    await editor.edit(
        form["id"], LoreEntryChanges(keys, form["text"], form["title"], constant=constant, enabled=enabled)
    )
    return RedirectBack(context.texts("dashboard.saved"))


@action("lore/remove", LARGEST_ENTRY)
async def remove(context: PageContext) -> RedirectBack:
    actor = await context.authorise("lore remove", required=["id"])
    return RedirectBack(await context.services.lore.remove_entry(actor, context.form["id"].strip()))


@action("lore/book")
async def change_book(context: PageContext) -> RedirectBack:
    form, lore = context.form, context.services.lore
    actor = await context.authorise("lore book", required=["book"])
    book = await LoreEditor(context.store.lore).book(form["book"].strip())
    if form["remove"] == "true":
        return RedirectBack(await lore.remove_book(actor, book))
    enabled, persona = bool(form["enabled"]), form["persona"].strip()
    return RedirectBack(await lore.change_book(actor, book, enabled=enabled, persona=persona))


@action("lore/test")
async def try_out(context: PageContext) -> RedirectBack:
    actor = await context.authorise("lore test", required=["text"])
    text, persona = context.form["text"].strip(), context.form["persona"].strip()
    return RedirectBack(await context.services.lore.test_activation(actor, text, persona))


ROUTES = (show, add, edit, remove, change_book, try_out)
