"""The dashboard's page that edits lorebooks and their entries, and tries them on a sample text."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from bot.memory.lore.editor import TIMINGS, LoreEditor, LoreEntryChanges, read_entry, split_keys
from bot.memory.lore.entry import LoreEntry
from bot.memory.lore.timed_effects import LONGEST_EFFECT
from bot.services.lore import EVERYONE
from bot.web.dashboard.declaration import RedirectBack, TemplateView, action, page
from bot.web.dashboard.forms import FormData, as_checkbox
from bot.web.dashboard.page_context import PageContext
from bot.web.dashboard.paging import PagedList
from locales import Refusal
from repositories.memory.lore import Lorebook

LARGEST_ENTRY = 1 << 20


@page("lore")
async def show(context: PageContext) -> TemplateView:
    index = await context.services.lore.index(context.room)
    values = {
        "books": [(each, _book_fields(context, each)) for each in await context.store.lore.books()],
        "entry_fields": _entry_fields,
        "sizes": Counter(each.book.id for each in index.entries),
        "personas": await context.store.personas.all(),
        "entries": PagedList(index.search(context.query["q"]), context.query["page"]),
    }
    return TemplateView("lore", values)


@action("lore/add", LARGEST_ENTRY)
async def add(context: PageContext) -> RedirectBack:
    form = context.form
    changes = LoreEntryChanges(split_keys(form["keys"]), form["text"], form["title"], constant=bool(form["constant"]))
    changes = _with_timings(changes, form, [name for name in TIMINGS if form[name].strip()])
    await LoreEditor(context.store.lore).add(changes, form["book"].strip() or context.texts("lore.default_book"))
    return RedirectBack(context.texts("dashboard.saved"))


@action("lore/edit", LARGEST_ENTRY)
async def edit(context: PageContext) -> RedirectBack:
    form, editor = context.form, LoreEditor(context.store.lore)
    changed = form.changes_to(_entry_fields(read_entry(await editor.entry(form["id"]))))
    changes = LoreEntryChanges(
        keys=split_keys(form["keys"]) if "keys" in changed else None,
        content=form["text"] if "text" in changed else None,
        comment=form["title"] if "title" in changed else None,
        constant=bool(form["constant"]) if "constant" in changed else None,
        enabled=bool(form["enabled"]) if "enabled" in changed else None,
    )
    await editor.edit(form["id"], _with_timings(changes, form, changed))
    return RedirectBack(context.texts("dashboard.saved"))


@action("lore/remove", LARGEST_ENTRY)
async def remove(context: PageContext) -> RedirectBack:
    actor = await context.authorise("lore remove", required=["id"])
    context.form.require_seen(_entry_fields(read_entry(await LoreEditor(context.store.lore).entry(context.form["id"]))))
    return RedirectBack(await context.services.lore.remove_entry(actor, context.form["id"].strip()))


@action("lore/book")
async def change_book(context: PageContext) -> RedirectBack:
    form, lore = context.form, context.services.lore
    actor = await context.authorise("lore book", required=["book"])
    book = await LoreEditor(context.store.lore).book(form["book"].strip())
    if form["remove"] == "true":
        return RedirectBack(await lore.remove_book(actor, book))
    changed = form.changes_to(_book_fields(context, book))
    enabled = bool(form["enabled"]) if "enabled" in changed else None
    persona = form["persona"].strip() if "persona" in changed else ""
    return RedirectBack(await lore.change_book(actor, book, enabled=enabled, persona=persona))


@action("lore/test")
async def try_out(context: PageContext) -> RedirectBack:
    actor = await context.authorise("lore test", required=["text"])
    text, persona = context.form["text"].strip(), context.form["persona"].strip()
    return RedirectBack(await context.services.lore.test_activation(actor, text, persona))


def _with_timings(changes: LoreEntryChanges, form: FormData, names: Collection[str]) -> LoreEntryChanges:
    try:
        sticky, cooldown, delay = (int(form[name].strip() or 0) if name in names else None for name in TIMINGS)
    except ValueError:
        raise Refusal("lore.bad_timing", most=LONGEST_EFFECT) from None
    return replace(changes, sticky=sticky, cooldown=cooldown, delay=delay)


def _entry_fields(entry: LoreEntry) -> dict[str, str]:
    texts = {"title": entry.comment, "keys": ", ".join(entry.keys), "text": entry.content}
    texts |= {name: str(count or "") for name, count in entry.timings.items()}
    return texts | {"enabled": as_checkbox(entry.enabled), "constant": as_checkbox(entry.constant)}


def _book_fields(context: PageContext, book: Lorebook) -> dict[str, str]:
    persona = next((each.name for each in context.room.personas if each.id == book.persona_id), EVERYONE)
    return {"enabled": as_checkbox(book.is_enabled), "persona": persona}


ROUTES = (show, add, edit, remove, change_book, try_out)
