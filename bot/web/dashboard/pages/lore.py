"""Lorebooks and their entries."""

from collections import Counter

from bot.commands.memory import lore as commands
from bot.memory.lore.editor import LoreEditor, LoreEntryChanges, read_entry, split_keys
from bot.memory.lore.index import LoreIndex
from bot.web.dashboard.declaration import Done, View, action, page
from bot.web.dashboard.page_context import PageContext
from bot.web.dashboard.paging import Paged

LARGEST_ENTRY = 1 << 20


@page("lore")
async def show(desk: PageContext) -> View:
    index = await desk.services.lore.of(desk.visit.group.id, desk.store.lore) or LoreIndex((), ())
    values = {
        "books": await desk.store.lore.books(),
        "sizes": Counter(each.book.id for each in index.entries),
        "personas": await desk.store.personas.all(),
        "entries": Paged(index.search(desk.query["q"]), desk.query["page"]),
    }
    return View("lore", values)


@action("lore/add", LARGEST_ENTRY)
async def add(desk: PageContext) -> Done:
    form = desk.form
    changes = LoreEntryChanges(split_keys(form["keys"]), form["text"], form["title"], constant=bool(form["constant"]))
    await LoreEditor(desk.store.lore).add(changes, form["book"].strip() or desk.texts("lore.default_book"))
    return Done(desk.texts("dashboard.saved"))


@action("lore/edit", LARGEST_ENTRY)
async def edit(desk: PageContext) -> Done:
    form, editor = desk.form, LoreEditor(desk.store.lore)
    # Untouched keys are not split anew, since an imported one may hold a comma.
    is_untouched = form["keys"] == ", ".join(read_entry(await editor.entry(form["id"])).keys)
    keys = None if is_untouched else split_keys(form["keys"])
    constant, enabled = bool(form["constant"]), bool(form["enabled"])
    await editor.edit(
        form["id"], LoreEntryChanges(keys, form["text"], form["title"], constant=constant, enabled=enabled)
    )
    return Done(desk.texts("dashboard.saved"))


@action("lore/remove", LARGEST_ENTRY)
async def remove(desk: PageContext) -> Done:
    return Done(await desk.command(commands.remove, id=desk.form["id"]))


@action("lore/book")
async def change_book(desk: PageContext) -> Done:
    options = desk.form.only("book", "persona", "remove")
    return Done(await desk.command(commands.change_book, enabled=bool(desk.form["enabled"]), **options))


@action("lore/test")
async def try_out(desk: PageContext) -> Done:
    return Done(await desk.command(commands.try_out, **desk.form.only("text", "persona")))
