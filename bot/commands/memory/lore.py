"""`/lore` manages a group's lorebooks, whose entries enter the prompt when their keys are mentioned."""

from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Literal

from bot.commands.admin.config import Scope
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from bot.commands.framework.paging import ListPage
from bot.core.prompt import clip, estimate_tokens
from bot.memory.lore.editor import LoreEditor, LoreEntryChanges, read_entry, split_keys
from bot.memory.lore.entry import LoreEntry, LorePromptPosition, SecondaryKeyLogic
from bot.memory.lore.index import IndexedLoreEntry
from bot.memory.lore.timed_effects import TimedEffectKind
from bot.services.lore import short_title
from locales import Refusal
from repositories.groups.settings import WHOLE_GROUP
from repositories.memory.lore import Lorebook
from repositories.records import Role

TEXT_TOKENS = 450
LogicName = Literal["and_any", "and_all", "not_any", "not_all"]
PositionName = Literal["before_persona", "after_persona", "before_examples", "after_examples", "in_chat"]


async def _entries(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    return [OptionSuggestion(each.id, short_title(each.entry.title)) for each in await _found(call, typed["id"])]


async def _books(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    books = await call.room.store.lore.books()
    return [OptionSuggestion(each.id, each.name) for each in books if typed["book"].casefold() in each.name.casefold()]


EntryId = Annotated[str, Autocomplete(_entries)]
BookName = Annotated[str, Autocomplete(_books)]


@command("lore add", role=Role.ADMIN)
async def add(
    call: Call,
    keys: str,
    text: str,
    book: BookName = "",
    secondary: str | None = None,
    logic: LogicName | None = None,
    constant: bool | None = None,
    order: int | None = None,
    position: PositionName | None = None,
    depth: int | None = None,
    scan_depth: int | None = None,
    sticky: int | None = None,
    cooldown: int | None = None,
    delay: int | None = None,
) -> Reply:
    changes = LoreEntryChanges(
        split_keys(keys),
        text,
        secondary_keys=None if secondary is None else split_keys(secondary),
        logic=logic and SecondaryKeyLogic[logic.upper()],
        constant=constant,
        insertion_order=order,
        position=position and LorePromptPosition[position.upper()],
        depth=depth,
        scan_depth=scan_depth,
        sticky=sticky,
        cooldown=cooldown,
        delay=delay,
    )
    added = await _editor(call).add(changes, book.strip() or call.texts("lore.default_book"))
    return Reply(call.texts("commands.lore.add.done", id=added.id, when=_when(call, read_entry(added))))


@command("lore edit", role=Role.ADMIN)
async def edit(
    call: Call,
    id: EntryId,
    text: str | None = None,
    keys: str | None = None,
    title: str | None = None,
    secondary: str | None = None,
    logic: LogicName | None = None,
    constant: bool | None = None,
    enabled: bool | None = None,
    order: int | None = None,
    position: PositionName | None = None,
    depth: int | None = None,
    scan_depth: int | None = None,
    probability: int | None = None,
    case_sensitive: bool | None = None,
    whole_words: bool | None = None,
    sticky: int | None = None,
    cooldown: int | None = None,
    delay: int | None = None,
) -> Reply:
    changes = LoreEntryChanges(
        None if keys is None else split_keys(keys),
        text,
        title,
        None if secondary is None else split_keys(secondary),
        logic and SecondaryKeyLogic[logic.upper()],
        constant,
        enabled,
        order,
        position and LorePromptPosition[position.upper()],
        depth,
        scan_depth,
        probability,
        case_sensitive,
        whole_words,
        sticky,
        cooldown,
        delay,
    )
    if changes == LoreEntryChanges():
        raise Refusal("commands.lore.edit.nothing", usage=edit.usage)
    changed = await _editor(call).edit(id, changes)
    return Reply(call.texts("commands.lore.edit.done", id=changed.id, when=_when(call, read_entry(changed))))


@command("lore list", role=Role.ADMIN)
async def list_entries(call: Call, search: str = "", page: int = 1) -> Reply:
    if not (found := await _found(call, search)):
        return Reply(call.texts("commands.lore.list.none"))
    shown = ListPage(page, len(found))
    lines = [
        call.texts(
            "commands.lore.list.line",
            id=each.id,
            title=short_title(each.entry.comment or each.entry.name or each.entry.content),
            book=short_title(each.book.name),
            when=_when(call, each.entry),
        )
        for each in found[shown.slice]
    ]
    return shown.reply(lines, f"/lore list search:{search}" if search else "/lore list", call.texts)


@command("lore view", role=Role.ADMIN)
async def view(call: Call, id: EntryId) -> Reply:
    entry, texts = read_entry(await _editor(call).entry(id)), call.texts
    place = texts(f"lore.position.{entry.position.name.lower()}", depth=entry.depth)
    facts = {"when": _when(call, entry), "place": place, "order": entry.order, "tokens": estimate_tokens(entry.content)}
    return Reply(
        texts(
            "commands.lore.view.entry", title=short_title(entry.title), text=clip(entry.content, TEXT_TOKENS), **facts
        )
    )


@command("lore remove", role=Role.ADMIN)
async def remove(call: Call, id: EntryId) -> Reply:
    return Reply(await call.services.lore.remove_entry(call.actor, id))


@command("lore test", role=Role.ADMIN)
async def try_out(call: Call, text: str, persona: str = "") -> Reply:
    return Reply(await call.services.lore.test_activation(call.actor, text, persona))


@command("lore books", role=Role.ADMIN)
async def list_books(call: Call, page: int = 1) -> Reply:
    store, texts = call.room.store, call.texts
    books, names = await store.lore.books(), {each.id: each.name for each in await store.personas.all()}
    sizes, shown = (
        Counter(each.book.id for each in (await call.services.lore.index(call.room)).entries),
        ListPage(page, len(books)),
    )
    lines = [
        texts(
            "commands.lore.books.line" if each.is_enabled else "commands.lore.books.off",
            id=each.id,
            name=short_title(each.name),
            count=sizes[each.id],
            persona=names.get(each.persona_id or "", texts("commands.lore.books.everyone")),
            where=texts(f"commands.lore.books.where.{_where(call, each)}"),
        )
        for each in books[shown.slice]
    ]
    return shown.reply(lines or [texts("commands.lore.list.none")], "/lore books", texts)


@command("lore book", role=Role.ADMIN)
async def change_book(
    call: Call,
    book: BookName,
    enabled: bool | None = None,
    persona: str = "",
    remove: bool = False,
    scope: Scope | None = None,
) -> Reply:
    lore, found = call.services.lore, await _editor(call).book(book)
    if remove:
        return Reply(await lore.remove_book(call.actor, found))
    if enabled is None and not persona and not scope:
        raise Refusal("commands.lore.edit.nothing", usage=change_book.usage)
    where = {None: None, "group": WHOLE_GROUP, "conversation": call.room.id}[scope]
    return Reply(await lore.change_book(call.actor, found, enabled=enabled, persona=persona, conversation_id=where))


def _where(call: Call, book: Lorebook) -> str:
    if book.conversation_id == WHOLE_GROUP:
        return "group"
    return "here" if book.conversation_id in (call.room.id, call.room.conversation.follows_id) else "elsewhere"


def _editor(call: Call) -> LoreEditor:
    return LoreEditor(call.room.store.lore)


async def _found(call: Call, words: str) -> list[IndexedLoreEntry]:
    return (await call.services.lore.index(call.room)).search(words)


def _when(call: Call, entry: LoreEntry) -> str:
    timings = (call.texts(f"lore.timing.{kind}", count=n) for kind in TimedEffectKind if (n := entry.timings[kind]))
    return call.texts("lore.timing.separator").join([_condition(call, entry), *timings])


def _condition(call: Call, entry: LoreEntry) -> str:
    if not entry.enabled or entry.constant:
        return call.texts("lore.when.constant" if entry.enabled else "lore.when.disabled")
    logic = entry.logic.name.lower() if entry.selective and entry.secondary_keys else "keys"
    keys, others = (short_title(", ".join(each)) for each in (entry.keys, entry.secondary_keys))
    return call.texts(f"lore.when.{logic}", keys=keys, others=others)


COMMANDS = (add, edit, list_entries, view, remove, try_out, list_books, change_book)
