"""Stores plugins' JSON values by key, for the group or for one member, under the audience rule."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import orjson

from locales import Refusal
from repositories.audience.predicate import Audience, reached, sharing_now, visible
from repositories.db.database import Transaction, storable
from repositories.db.scope import GroupRepository, GroupScopedDatabase
from repositories.messages.queries import register_author
from repositories.provenance import OPTED_OUT
from repositories.records import AuthorKind, Member

LARGEST_VALUE, MOST_VALUES = 64 << 10, 10_000
SHOWN = f"""FROM plugin_data WHERE group_id = :group AND plugin = :plugin AND member_id = :member
            AND {visible("plugin_data")} AND member_id NOT IN ({OPTED_OUT})"""


@dataclass(frozen=True)
class MemberValue:
    """One member's value of a key, from `Chat.member_values`."""

    member: Member  # with their present name
    value: Any  # as it was stored


@dataclass(frozen=True)
class PluginStore:
    """One plugin's key-value store, as one conversation sees it.

    Writing a key whose value more people can see hides that value here, and never changes it.
    """

    _db: GroupScopedDatabase
    _params: dict[str, object]
    _member: Member | None

    async def get(self, key: str, default: Any = None) -> Any:
        """Return a value, or `default`."""
        return await self._db.read(lambda tx: self._get(tx, key, default))

    async def all(self) -> dict[str, Any]:
        """Return every value, by key."""
        rows = await self._db.fetch(f"SELECT key, value {SHOWN} ORDER BY seq", **self._params)
        return {key: orjson.loads(value) for key, value in rows}

    async def set(self, key: str, value: object) -> None:
        """Store a value. Raises `Refusal` if it is too large, or its member has opted out."""
        encoded = orjson.dumps(value)
        await self._db.write(lambda tx: self._put(tx, key, encoded))

    async def update(self, key: str, change: Callable[[Any], object], default: Any = None) -> Any:
        """Read, change and write in one step, and return the new value. `change` must do nothing else."""

        async def work(tx: Transaction) -> object:
            await self._put(tx, key, orjson.dumps(value := change(await self._get(tx, key, default))))
            return value

        return await self._db.write(work)

    async def delete(self, key: str) -> bool:
        """Remove a value, and return whether there was one."""
        return await self._db.write(lambda tx: self._delete(tx, key)) > 0

    async def _get(self, tx: Transaction, key: str, default: object) -> Any:
        sql = f"SELECT value {SHOWN} AND key = :key ORDER BY seq DESC LIMIT 1"
        rows = await tx.fetch(sql, key=storable(key), **self._params)
        return orjson.loads(rows[0][0]) if rows else default

    async def _delete(self, tx: Transaction, key: str) -> int:
        sql = f"DELETE {SHOWN} AND key = :key AND {reached('plugin_data.conversation_id')}"
        return await tx.execute(sql, key=storable(key), **self._params)

    async def _put(self, tx: Transaction, key: str, value: bytes) -> None:
        await self._delete(tx, key)
        [(count, has_opted_out)] = await tx.fetch(
            f"SELECT COUNT(*), :member IN ({OPTED_OUT}) FROM plugin_data WHERE group_id = :group AND plugin = :plugin",
            **self._params,
        )
        if has_opted_out:
            raise Refusal("memory.opted_out")
        if count >= MOST_VALUES or len(key) + len(value) > LARGEST_VALUE:
            raise Refusal("plugins.too_large", length=LARGEST_VALUE, count=MOST_VALUES)
        if self._member and not await tx.fetch(
            "SELECT 1 FROM members WHERE group_id = :group AND id = :id", id=self._member.id
        ):  # they have only used commands, and a list needs their name
            await register_author(tx, self._member, 0)
        await tx.execute(
            f"""INSERT INTO plugin_data (group_id, plugin, member_id, key, value, conversation_id, sharing)
                VALUES (:group, :plugin, :member, :key, :value, :here, {sharing_now(":here")})""",
            key=storable(key),
            value=value.decode(),
            **self._params,
        )


class PluginDataRepository(GroupRepository):
    """Hands out the `PluginStore` of a plugin, for an audience and optionally a member."""

    def of(self, audience: Audience, plugin: str, member: Member | None) -> PluginStore:
        owner = {"plugin": plugin, "member": member.id if member else ""}
        return PluginStore(self._db, audience.params | owner, member)

    async def of_members(self, audience: Audience, plugin: str, key: str) -> list[MemberValue]:
        """Return the value that each member's `PluginStore` gives this audience, in the order of their names."""
        rows = await self._db.fetch(
            f"""SELECT a.id, a.name, a.kind, d.value FROM plugin_data d
                JOIN members a ON a.group_id = d.group_id AND a.id = d.member_id AND a.opted_out = 0
                WHERE d.group_id = :group AND d.plugin = :plugin AND d.key = :key AND {visible("d")} ORDER BY d.seq""",
            plugin=plugin,
            key=storable(key),
            **audience.params,
        )
        latest = {Member(member_id, name, AuthorKind(kind)): value for member_id, name, kind, value in rows}
        by_name = sorted(latest, key=lambda member: (member.name.casefold(), member.id))
        return [MemberValue(member, orjson.loads(latest[member])) for member in by_name]
