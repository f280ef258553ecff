"""Stores a group's notes: one JSON object, whose top-level keys each have a provenance."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import orjson

from locales import Refusal
from repositories.audience.predicate import Audience, reached
from repositories.audience.resolver import AudienceResolver
from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.provenance import SHOWN, Provenance, record_provenance, remove
from repositories.records import Member

EARLIER_VALUES_KEPT = 3  # behind one that stands on a message, to come back if that is edited or deleted
SHOWN_NOTES = f"FROM notes n JOIN provenance p ON p.seq = n.provenance_seq WHERE n.group_id = :group AND {SHOWN}"
REPLACEABLE_NOTES = f"{SHOWN_NOTES} AND n.key = :key AND {reached('p.conversation_id')}"


class NoteEntry(NamedTuple):
    """The value of one key of the notes, and the member who set it."""

    value: object
    author: Member


def dump_notes(notes: object) -> str:
    """Serialise notes as one compact line of JSON, which is the same whatever the order of writing."""
    return orjson.dumps(notes, option=orjson.OPT_SORT_KEYS).decode()


class NotesRepository(GroupRepository):
    """Reads and changes a group's notes key by key, under the audience rule."""

    async def get(self, audience: Audience) -> Mapping[str, object]:
        return _values(await self._current(audience))

    async def by_author(self, audience: Audience) -> Mapping[Member, Mapping[str, object]]:
        """Return the notes with each key under the member who last set it, or asked for that."""
        notes = defaultdict[Member, dict[str, object]](dict)
        for key, note in (await self._current(audience)).items():
            notes[note.author][key] = note.value
        return notes

    async def put(self, key: str, value: object, provenance: Provenance, longest: int) -> None:
        """Set a key. A value that more people can see is hidden where this one shows, and left alone elsewhere."""
        audience = await AudienceResolver(self._db).of(provenance.conversation_id)

        async def work(tx: Transaction) -> None:
            notes = _values(await _load(tx, audience))
            if (length := len(dump_notes({**notes, key: value}))) > max(longest, len(dump_notes(notes))):
                raise Refusal("memory.notes_full", length=length, limit=longest)
            seq = await record_provenance(tx, provenance, keeps_access=not provenance.sources)
            replaced = await tx.fetch(
                f"SELECT p.seq {REPLACEABLE_NOTES} ORDER BY p.seq DESC", key=key, **audience.params
            )
            await remove(
                tx, (old for (old,) in replaced[EARLIER_VALUES_KEPT if provenance.sources else 0 :]), provenance
            )
            await tx.execute(
                "INSERT INTO notes (provenance_seq, group_id, key, value) VALUES (:seq, :group, :key, :value)",
                seq=seq,
                key=key,
                value=dump_notes(value),
            )

        await self._db.write_cached(work, retracts=not provenance.turn_id)

    async def remove(self, key: str, by: Provenance) -> bool:
        """Remove a key, and return whether it was set. A value that more people can see is left alone."""
        audience = await AudienceResolver(self._db).of(by.conversation_id)

        async def work(tx: Transaction) -> bool:
            values = await tx.fetch(f"SELECT p.seq {REPLACEABLE_NOTES}", key=key, **audience.params)
            await remove(tx, (seq for (seq,) in values), by)
            return bool(values)

        return await self._db.write_cached(work)

    async def _current(self, audience: Audience) -> Mapping[str, NoteEntry]:
        return await self._db.cached(("notes", audience), lambda: self._db.read(lambda tx: _load(tx, audience)))


async def _load(tx: Transaction, audience: Audience) -> dict[str, NoteEntry]:
    name = "(SELECT name FROM members WHERE group_id = :group AND id = p.author_id)"
    rows = await tx.fetch(f"SELECT n.key, n.value, p.author_id, {name} {SHOWN_NOTES} ORDER BY p.seq", **audience.params)
    return {key: NoteEntry(orjson.loads(value), Member(author_id, name or "")) for key, value, author_id, name in rows}


def _values(notes: Mapping[str, NoteEntry]) -> dict[str, object]:
    return {key: note.value for key, note in notes.items()}
