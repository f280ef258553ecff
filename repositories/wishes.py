"""Installation-wide: who has opted out or been erased. A restore reads this from the database that it replaces."""

from collections import defaultdict
from dataclasses import dataclass

from repositories.database import Database


@dataclass(frozen=True, slots=True)
class Wish:
    group_id: str
    member_id: str
    opted_out_at: int | None
    erased_at: int | None
    name_ids: tuple[str, ...]  # the imported names that are tied to the member


async def read_wishes(database: Database) -> list[Wish]:
    """Opting in sets `erased_at` too, but leaves the earlier messages."""
    rows = await database.fetch(
        """SELECT group_id, id, CASE WHEN opted_out = 1 THEN opted_at END,
                  CASE WHEN erased_at > 0 AND NOT EXISTS (
                      SELECT 1 FROM messages m
                      WHERE m.group_id = a.group_id AND m.author_id = a.id AND m.sent_at <= a.erased_at
                  ) THEN erased_at END
           FROM members a WHERE opted_out = 1 OR erased_at > 0"""
    )
    ties = await database.fetch("SELECT group_id, member_id, name_id FROM name_ties")
    names = defaultdict(list)
    for group_id, member_id, name_id in ties:
        names[group_id, member_id].append(name_id)
    return [Wish(group, member, opted, erased, tuple(names[group, member])) for group, member, opted, erased in rows]
