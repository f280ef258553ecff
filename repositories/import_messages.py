"""Inserts imported messages many to a statement, which takes a third of the time of one by one."""

import functools
from collections.abc import Sequence

from repositories.archive.table import Fields
from repositories.archive.tables import MESSAGES
from repositories.database import Transaction

AT_ONCE = 50  # SQLite finds a named parameter by going through them all
FIELDS = [each.field for each in MESSAGES.columns if each.name != "hidden_by"]
MAY_RULE_OUT = """SELECT 1 WHERE EXISTS (SELECT 1 FROM tombstones WHERE group_id = :group)
                  OR EXISTS (SELECT 1 FROM reply_parts WHERE group_id = :group)"""


async def insert_messages(tx: Transaction, lines: Sequence[Fields]) -> list[Fields]:
    """Does what `MESSAGES.insert` does, for lines that are not hidden. Gives those that were added."""
    if await tx.fetch(MAY_RULE_OUT):
        lines = [line for line in lines if not await _is_ruled_out(tx, line)]
    # Binding is much of the cost, and most fields of a chat export are the same in every line.
    varying = tuple(field for field in FIELDS if len({line[field] for line in lines}) > 1)
    added = []
    for start in range(0, len(lines), AT_ONCE):
        some = lines[start : start + AT_ONCE]
        sql, names = _statement(len(some), varying)
        params = some[0] | dict(zip(names, [line[field] for line in some for field in varying], strict=True))
        by_key = {(line["conversation_id"], line["platform_id"]): line for line in some}
        added += [by_key[key] for key in await tx.fetch(sql, **params)]
    return added


async def _is_ruled_out(tx: Transaction, line: Fields) -> bool:
    sql = f"SELECT 1 WHERE {MESSAGES.unless}"
    return bool(await tx.fetch(sql, conversation_id=line["conversation_id"], platform_id=line["platform_id"]))


@functools.lru_cache
def _statement(count: int, varying: tuple[str, ...]) -> tuple[str, list[str]]:
    """And the parameters of the varying fields, line after line."""
    rows = [[f"{field}_{row}" if field in varying else field for field in FIELDS] for row in range(count)]
    values = ", ".join(f"(:group, :{', :'.join(row)})" for row in rows)
    sql = f"""INSERT INTO messages (group_id, {", ".join(FIELDS)}) VALUES {values}
              ON CONFLICT DO NOTHING RETURNING conversation_id, platform_id"""
    return sql, [f"{field}_{row}" for row in range(count) for field in varying]
