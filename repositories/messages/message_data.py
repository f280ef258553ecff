"""Stores the JSON values that built-ins and plugins keep on a message, for each of its swipes.

DICE = Namespace("dice")

await store.message_data.of(message, DICE).set("roll", 17)
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, Final, NamedTuple

import orjson

from locales import Refusal
from repositories.db.scope import GroupScopedDatabase
from repositories.db.write_buffer import WriteBuffer
from repositories.privacy.consent import consented
from repositories.records import Message

Entries = dict[str, Any]
Migration = Callable[[Entries], Entries]
NAME = re.compile(r"[\w.:-]{1,64}")
LARGEST_ENTRIES = 64 * 1024  # bytes of JSON, for one namespace on one swipe
THE_MESSAGE = f"m.group_id = :group AND m.seq = :seq AND {consented('m')}"


class _Missing(Enum):
    MISSING = "missing"

    def __bool__(self) -> bool:
        return False


MISSING: Final = _Missing.MISSING  # what message data gives for a key without a value. It is false


@dataclass(frozen=True)
class Namespace:
    """Names one feature's values on messages, and lists the migrations of their format.

    Add to the end of `migrations` only. Stored entries go through those that they have missed as they are read.
    """

    name: str  # 1 to 64 letters, digits and _ . : -
    migrations: Sequence[Migration] = ()

    def __post_init__(self) -> None:
        _require_name(self.name)


def rename_keys(**new_names: str) -> Migration:
    """Return a migration that renames keys, as in `rename_keys(old="new")`."""
    return lambda entries: {new_names.get(key, key): value for key, value in entries.items()}


class _EntriesKey(NamedTuple):
    seq: int
    swipe: int
    namespace: str


class _StoredEntries(NamedTuple):
    version: int
    entries: str


DataBuffer = WriteBuffer[_EntriesKey, _StoredEntries]


class MessageDataRepository:
    """Hands out the `MessageDataStore` of a message in a namespace."""

    def __init__(self, scope: GroupScopedDatabase, buffer: DataBuffer) -> None:
        self._db, self._buffer = scope, buffer

    def of(self, message: Message, namespace: Namespace, *, swipe: int | None = None) -> "MessageDataStore":
        """Return the values of the swipe that was active when the message was read, unless another is named."""
        slot = _EntriesKey(message.seq, message.swipe if swipe is None else swipe, namespace.name)
        return MessageDataStore(self._db, self._buffer, slot, namespace.migrations)


@dataclass(frozen=True)
class MessageDataStore:
    """Reads and writes the JSON values of one namespace on one swipe of a message.

    Once the message is deleted, or while its author is opted out, there are none and writes do nothing.
    """

    _db: GroupScopedDatabase
    _buffer: DataBuffer
    _slot: _EntriesKey
    _migrations: Sequence[Migration]

    async def all(self) -> Entries:
        """Return every value, by key."""
        return await self._load() or {}

    async def get(self, key: str, default: Any = MISSING) -> Any:
        """Return a value, or `default`."""
        return (await self.all()).get(key, default)

    async def previous(self, key: str, default: Any = MISSING) -> Any:
        """Return the value on the version before this one, or `default`. The first version has none before it."""
        earlier = replace(self, _slot=self._slot._replace(swipe=self._slot.swipe - 1))
        return await earlier.get(key, default)

    async def set(self, key: str, value: Any) -> None:
        """Store a value. Raises `TypeError` if it is not plain JSON, and `Refusal` if there is no room for it."""
        _require_name(key)
        copy = orjson.loads(_dump(value))
        if (entries := await self._load()) is not None:
            await self._save(entries | {key: copy})

    async def delete(self, key: str) -> None:
        """Remove a value, if there is one."""
        if (entries := await self._load()) and entries.pop(key, MISSING) is not MISSING:
            await self._save(entries)

    async def _load(self) -> Entries | None:
        sql = f"""SELECT d.version, d.entries FROM messages m
                  LEFT JOIN message_data d ON d.message_seq = m.seq AND d.swipe = :swipe AND d.namespace = :namespace
                  WHERE {THE_MESSAGE}"""
        rows, waiting = await self._buffer.read(
            self._db, self._slot, lambda: self._db.fetch(sql, **self._slot._asdict())
        )
        if not rows:
            return None
        version, stored = waiting or rows[0]
        if not (entries := orjson.loads(stored or "{}")):
            return {}
        if version > len(self._migrations):
            raise Refusal("message_data.newer", namespace=self._slot.namespace)
        for migrate in self._migrations[version:]:
            entries = migrate(entries)
        return dict(entries)

    async def _save(self, entries: Entries) -> None:
        if len(dumped := _dump(entries)) > LARGEST_ENTRIES:
            raise Refusal("message_data.too_large", namespace=self._slot.namespace, limit=LARGEST_ENTRIES // 1024)
        await self._buffer.put(self._db, self._slot, _StoredEntries(len(self._migrations), dumped.decode()))


def data_buffer() -> DataBuffer:
    """Make the write buffer that all groups' message data shares.

    A row is written only if its message is still there. Sequence numbers are never used twice.
    """
    return WriteBuffer(
        f"""INSERT INTO message_data (group_id, message_seq, swipe, namespace, version, entries)
            SELECT m.group_id, m.seq, :swipe, :namespace, :version, :entries FROM messages m WHERE {THE_MESSAGE}
            ON CONFLICT (message_seq, swipe, namespace) DO UPDATE SET version = :version, entries = :entries""",
        lambda slot, stored: slot._asdict() | stored._asdict(),
    )


def _require_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise ValueError(f"{name!r} is not 1 to 64 letters, digits and _ . : -")


def _dump(value: Any) -> bytes:
    dumped = orjson.dumps(value)
    if orjson.loads(dumped) != value:  # such as NaN, a tuple or a date
        raise TypeError("the value would not come back from JSON as it is")
    return dumped
