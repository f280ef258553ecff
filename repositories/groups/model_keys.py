"""Stores the model API keys and endpoints that a group or its members have brought."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from locales import Refusal
from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.records import AuthorKind

COLUMNS = "id, member_id, name, provider, model, host, sealed_url, sealed_keys, learned"
MOST_ACCOUNTS = 10  # of the group's own
# A member has one, and the group one of each name.
SAME_PLACE = "group_id = :group AND (member_id = :member_id OR (member_id IS NULL AND name = :name AND :is_groups = 1))"


@dataclass(frozen=True, slots=True)
class StoredModelKey:
    """A model account of a group or of one member, with its keys and address encrypted."""

    id: str
    member_id: str | None  # None: the group's own
    name: str
    provider: str
    model: str
    host: str | None  # None: the provider's own address
    sealed_url: str | None
    sealed_keys: str
    learned: str = "{}"


class ModelKeyRepository(GroupRepository):
    """Adds, lists and removes the model accounts of a group and its members."""

    async def all(self) -> Sequence[StoredModelKey]:
        """Return all accounts, the newest first."""

        async def load() -> list[StoredModelKey]:
            sql = f"SELECT {COLUMNS} FROM model_keys WHERE group_id = :group ORDER BY added_at DESC"
            return [StoredModelKey(*row) for row in await self._db.fetch(sql)]

        return await self._db.cached("model_keys", load)

    async def put(self, key: StoredModelKey, now: int) -> None:
        """Add or replace an account. Raises `Refusal` if the group has too many, or its member has opted out."""

        async def work(tx: Transaction) -> None:
            await _delete(tx, key.member_id, key.name)
            await (_require_consent(tx, key.member_id) if key.member_id else _require_room(tx))
            await tx.execute(
                f"""INSERT INTO model_keys (group_id, added_at, {COLUMNS}) VALUES (:group, :now, :id, :member_id,
                    :name, :provider, :model, :host, :sealed_url, :sealed_keys, :learned)""",
                now=now,
                **asdict(key),
            )

        await self._db.write_cached(work)

    async def learn(self, name: str, learned: str) -> None:
        sql = "UPDATE model_keys SET learned = :learned WHERE group_id = :group AND member_id IS NULL AND name = :name"
        await self._db.write_cached(lambda tx: tx.execute(sql, name=name, learned=learned), retracts=False)

    async def remove(self, *, member_id: str | None = None, name: str = "") -> bool:
        """Remove a member's account, or else the group's account of that name."""
        return bool(await self._db.write_cached(lambda tx: _delete(tx, member_id, name)))


async def _delete(tx: Transaction, member_id: str | None, name: str) -> int:
    sql = f"DELETE FROM model_keys WHERE {SAME_PLACE}"
    return await tx.execute(sql, member_id=member_id, name=name, is_groups=int(member_id is None))


async def _require_room(tx: Transaction) -> None:
    [(count,)] = await tx.fetch("SELECT COUNT(*) FROM model_keys WHERE group_id = :group AND member_id IS NULL")
    if count >= MOST_ACCOUNTS:
        raise Refusal("models.too_many_accounts", most=MOST_ACCOUNTS)


async def _require_consent(tx: Transaction, member_id: str) -> None:
    """Refuse a member who has opted out. One who has never spoken gets a row, so that erasure finds this group."""
    await tx.execute(
        """INSERT INTO members (group_id, id, name, named_at, kind) VALUES (:group, :id, '', 0, :kind)
           ON CONFLICT DO NOTHING""",
        id=member_id,
        kind=AuthorKind.PERSON,
    )
    if await tx.fetch("SELECT 1 FROM members WHERE group_id = :group AND id = :id AND opted_out = 1", id=member_id):
        raise Refusal("memory.opted_out")
