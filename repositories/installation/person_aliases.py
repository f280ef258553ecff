"""Stores which platform ids are one person's, so that an opt-out holds whichever of them a message comes under."""

from collections.abc import Sequence
from dataclasses import dataclass

from repositories.db.database import Database, Transaction

PERSON = "SELECT person_id FROM person_aliases WHERE alias = :alias"


@dataclass(frozen=True)
class InstallationPersonAliasRepository:
    """Pairs a person's ids, and resolves each to the one that they are known by."""

    _db: Database

    async def people(self, ids: Sequence[str]) -> list[str]:
        """The id that each of these is known by, which is its own if it has not been paired."""

        async def work(tx: Transaction) -> list[str]:
            return [next(iter(await tx.fetch(PERSON, alias=alias)), (alias,))[0] for alias in ids]

        return await self._db.read(work)

    async def pair(self, ids: Sequence[str], person_id: str) -> None:
        """Make these ids, and all their aliases, aliases of `person_id`."""
        rows = [{"alias": alias, "person": person_id} for alias in ids]

        async def work(tx: Transaction) -> None:
            await tx.execute_many("UPDATE person_aliases SET person_id = :person WHERE person_id = :alias", rows)
            await tx.execute_many(
                """INSERT INTO person_aliases (alias, person_id) VALUES (:alias, :person)
                   ON CONFLICT (alias) DO UPDATE SET person_id = :person""",
                rows,
            )

        await self._db.write(work)
