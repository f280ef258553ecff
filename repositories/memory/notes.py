"""Stores a group's notes: one JSON object, whose top-level keys each have a provenance.

A change to one item of a list is a row of its own, applied on reading. So each has its own author, audience and turn,
and two changes never overwrite each other.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import orjson

from locales import Refusal
from repositories.audience.predicate import Audience, reached
from repositories.audience.resolver import AudienceResolver
from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.memory.lists import ItemState, SharedList, list_entries, list_key
from repositories.names import fold_name
from repositories.provenance import SHOWN, Provenance, record_provenance, remove
from repositories.records import Member

EARLIER_VALUES_KEPT = 3  # behind one that stands on a message, to come back if that is edited or deleted
SHOWN_NOTES = f"FROM notes n JOIN provenance p ON p.seq = n.provenance_seq WHERE n.group_id = :group AND {SHOWN}"
REPLACEABLE_NOTES = f"{SHOWN_NOTES} AND n.key = :key AND {reached('p.conversation_id')}"


class NoteEntry(NamedTuple):
    """The value of one key of the notes, and the members who wrote it. Only a list has several."""

    value: object
    authors: tuple[Member, ...]


def dump_notes(notes: object) -> str:
    """Serialise notes as one compact line of JSON, which is the same whatever the order of writing."""
    return orjson.dumps(notes, option=orjson.OPT_SORT_KEYS).decode()


class NotesRepository(GroupRepository):
    """Reads and changes a group's notes key by key, under the audience rule."""

    async def get(self, audience: Audience) -> Mapping[str, object]:
        return _values(await self.entries(audience))

    async def by_author(self, audience: Audience) -> Mapping[Member, Mapping[str, object]]:
        """Return the notes other than lists, with each key under the member who last set it, or asked for that."""
        notes = defaultdict[Member, dict[str, object]](dict)
        for key, note in (await self.entries(audience)).items():
            if list_entries(note.value) is None:
                notes[note.authors[-1]][key] = note.value
        return notes

    async def put(self, key: str, value: object, provenance: Provenance, longest: int) -> None:
        """Set a key. A value that more people can see is hidden where this one shows, and left alone elsewhere."""
        audience = await AudienceResolver(self._db).of(provenance.conversation_id)

        async def work(tx: Transaction) -> None:
            _require_room(_values(await _load(tx, audience)), key, value, longest)
            rows = await tx.fetch(
                f"SELECT p.seq, n.item_state {REPLACEABLE_NOTES} ORDER BY p.seq DESC", key=key, **audience.params
            )
            replaced = [seq for seq, _ in rows]
            if provenance.sources:  # an earlier value that is kept keeps the changes to its items
                values = [seq for seq, item_state in rows if not item_state][EARLIER_VALUES_KEPT:]
                replaced = [seq for seq in replaced if values and seq <= values[0]]
            await remove(tx, replaced, provenance)
            await _insert(tx, key, value, provenance)

        await self._db.write_cached(work, retracts=not provenance.turn_id)

    async def change_items(
        self, name: str, items: Sequence[str], state: ItemState, by: Provenance, longest: int
    ) -> str:
        """Add, tick off or remove items of a list, all or none, and return its key. Adding starts a list if need be.

        With no items to remove, it removes those that are ticked off. Raises `Refusal`.
        """
        audience = await AudienceResolver(self._db).of(by.conversation_id)

        async def work(tx: Transaction) -> str:
            notes = _values(await _load(tx, audience))
            key = list_key(name, list(notes))
            if key not in notes and state is not ItemState.OPEN:
                raise Refusal("memory.lists.unknown")
            if not (shared := SharedList.of(notes.get(key, []))):
                raise Refusal("memory.lists.not_a_list")
            if state is not ItemState.OPEN and (missing := [each for each in items if not shared.find(each)]):
                raise Refusal("memory.lists.no_such_item", item=missing[0])
            changed = [shared.find(each) or each for each in items or shared.having(ItemState.TICKED)]
            for item in changed:
                shared.apply(item, state)
            if state is ItemState.OPEN:
                _require_room(notes, key, shared.value, longest)
            await _record_items(tx, audience, key, changed, state, by)
            return key

        return await self._db.write_cached(work, retracts=False)

    async def remove(self, key: str, by: Provenance) -> bool:
        """Remove a key, and return whether it was set. A value that more people can see is left alone."""
        audience = await AudienceResolver(self._db).of(by.conversation_id)

        async def work(tx: Transaction) -> bool:
            values = await tx.fetch(f"SELECT p.seq {REPLACEABLE_NOTES}", key=key, **audience.params)
            await remove(tx, (seq for (seq,) in values), by)
            return bool(values)

        return await self._db.write_cached(work)

    async def entries(self, audience: Audience) -> Mapping[str, NoteEntry]:
        return await self._db.cached(("notes", audience), lambda: self._db.read(lambda tx: _load(tx, audience)))


def _require_room(notes: Mapping[str, object], key: str, value: object, longest: int) -> None:
    if (length := len(dump_notes({**notes, key: value}))) > max(longest, len(dump_notes(notes))):
        raise Refusal("memory.notes_full", length=length, limit=longest)


async def _insert(tx: Transaction, key: str, value: object, provenance: Provenance, item_state: str = "") -> None:
    await tx.execute(
        """INSERT INTO notes (provenance_seq, group_id, key, value, item_state)
           VALUES (:seq, :group, :key, :value, :item_state)""",
        seq=await record_provenance(tx, provenance, keeps_access=not provenance.sources),
        key=key,
        value=dump_notes(value),
        item_state=item_state,
    )


async def _record_items(
    tx: Transaction, audience: Audience, key: str, items: Sequence[str], state: ItemState, by: Provenance
) -> None:
    """Store each item's new state, even if it had that state: the earlier change may yet be swiped away."""
    rows = await tx.fetch(
        f"SELECT p.seq, n.value {REPLACEABLE_NOTES} AND n.item_state <> '' ORDER BY p.seq DESC",
        key=key,
        **audience.params,
    )
    earlier = defaultdict[str, list[int]](list)
    for seq, item in rows:
        earlier[fold_name(str(orjson.loads(item)))].append(seq)
    kept = EARLIER_VALUES_KEPT if by.sources and state is not ItemState.REMOVED else 0
    await remove(tx, [seq for item in items for seq in earlier[fold_name(item)][kept:]], by)
    if state is ItemState.REMOVED:  # only what stands in a whole value, or where more people see it, needs a row
        left = SharedList.of(_values(await _load(tx, audience)).get(key))
        items = [each for each in items if left and left.find(each)]
    for item in items:
        await _insert(tx, key, item, by, state)


async def _load(tx: Transaction, audience: Audience) -> dict[str, NoteEntry]:
    name = "(SELECT name FROM members WHERE group_id = :group AND id = p.author_id)"
    rows = await tx.fetch(
        f"SELECT n.key, n.value, n.item_state, p.author_id, {name} {SHOWN_NOTES} ORDER BY p.seq", **audience.params
    )
    notes: dict[str, NoteEntry] = {}
    lists: dict[str, SharedList] = {}
    for key, written, item_state, author_id, name in rows:
        value, author = orjson.loads(written), Member(author_id, name or "")
        if not item_state:
            notes[key] = NoteEntry(value, (author,))
            lists.pop(key, None)
            continue
        before = notes.get(key, NoteEntry([], ()))
        if key not in lists:
            lists[key] = SharedList.of(before.value) or SharedList()
        lists[key].apply(str(value), ItemState(item_state))
        notes[key] = before._replace(authors=tuple(dict.fromkeys([*before.authors, author])))
    return notes | {key: notes[key]._replace(value=shared.value) for key, shared in lists.items()}


def _values(notes: Mapping[str, NoteEntry]) -> dict[str, object]:
    return {key: note.value for key, note in notes.items()}
