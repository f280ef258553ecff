"""Installation-wide: which ids are one person's. An opt-out must hold whichever of them a message comes under."""

from collections.abc import Sequence
from dataclasses import dataclass

from repositories.database import Database, Transaction

PERSON = "SELECT person_id FROM person_aliases WHERE alias = :alias"


@dataclass(frozen=True)
class InstallationPersonAliases:
    _db: Database

    async def resolve(self, ids: Sequence[str]) -> str:
        """The id that the person with all these ids is known by. For a new person it is the first, for good."""

        async def known(tx: Transaction) -> list[str]:
            return [person_id for alias in ids for (person_id,) in await tx.fetch(PERSON, alias=alias)]

        async def learn(tx: Transaction) -> str:
            person_id = next(iter(await known(tx)), ids[0])
            await tx.execute_many(
                "INSERT INTO person_aliases (alias, person_id) VALUES (:alias, :person) ON CONFLICT DO NOTHING",
                [{"alias": alias, "person": person_id} for alias in ids],
            )
            return person_id

        found = await self._db.read(known)
        return found[0] if len(found) == len(ids) else await self._db.write(learn)
