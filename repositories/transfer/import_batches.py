"""Inserts imported messages and their dependent rows many to a statement, which is three times as fast as singly."""

import functools
import re
from collections.abc import Iterator, Sequence

from repositories.db.database import Transaction
from repositories.transfer.archive.table import ArchiveLine, ArchiveTable
from repositories.transfer.archive.tables import MESSAGES

AT_ONCE = 50  # SQLite finds a named parameter by going through them all
FIELDS = [each.field for each in MESSAGES.columns if each.name != "hidden_by"]
MAY_RULE_OUT = """SELECT 1 WHERE EXISTS (SELECT 1 FROM tombstones WHERE group_id = :group)
                  OR EXISTS (SELECT 1 FROM reply_parts WHERE group_id = :group)"""


async def insert_messages(tx: Transaction, lines: Sequence[ArchiveLine]) -> list[ArchiveLine]:
    """Does what `MESSAGES.insert` does, for lines that are not hidden. Gives those that were added."""
    if await tx.fetch(MAY_RULE_OUT):
        lines = [line for line in lines if not await _is_ruled_out(tx, line)]
    varying, added = _varying(lines, FIELDS), []
    for some, params in _chunks(lines, varying):
        by_key = {(line["conversation_id"], line["platform_id"]): line for line in some}
        added += [by_key[key] for key in await tx.fetch(_messages_statement(len(some), varying), **params)]
    return added


async def insert_details(tx: Transaction, table: ArchiveTable, lines: Sequence[ArchiveLine], last_message: int) -> int:
    """Does what `table.insert` does, for a table whose owner is a message. Gives how many were added."""
    varying, added = _varying(lines, [each.field for each in table.all_columns]) or ("message",), 0
    for some, params in _chunks(lines, varying):
        added += await tx.execute(_details_statement(table, len(some), varying), last_message=last_message, **params)
    return added


async def _is_ruled_out(tx: Transaction, line: ArchiveLine) -> bool:
    sql = f"SELECT 1 WHERE {MESSAGES.unless}"
    return bool(await tx.fetch(sql, conversation_id=line["conversation_id"], platform_id=line["platform_id"]))


def _varying(lines: Sequence[ArchiveLine], fields: Sequence[str]) -> tuple[str, ...]:
    """Binding is much of the cost, and most fields of a chat export are the same in every line."""
    return tuple(field for field in fields if len({line[field] for line in lines}) > 1)


def _chunks(
    lines: Sequence[ArchiveLine], varying: tuple[str, ...]
) -> Iterator[tuple[Sequence[ArchiveLine], ArchiveLine]]:
    """The lines of each statement, and its parameters."""
    names = [f"{field}_{row}" for row in range(AT_ONCE) for field in varying]
    for start in range(0, len(lines), AT_ONCE):
        some = lines[start : start + AT_ONCE]
        yield some, some[0] | dict(zip(names, [line[field] for line in some for field in varying], strict=False))


@functools.lru_cache
def _messages_statement(count: int, varying: tuple[str, ...]) -> str:
    rows = [[f"{field}_{row}" if field in varying else field for field in FIELDS] for row in range(count)]
    values = ", ".join(f"(:group, :{', :'.join(row)})" for row in rows)
    return f"""INSERT INTO messages (group_id, {", ".join(FIELDS)}) VALUES {values}
               ON CONFLICT DO NOTHING RETURNING conversation_id, platform_id"""


@functools.lru_cache
def _details_statement(table: ArchiveTable, count: int, varying: tuple[str, ...]) -> str:
    columns = {f":{field}": f"given.column{number}" for number, field in enumerate(varying, 1)}
    values = table.values | {"message_seq": "message.seq"}
    # A cross join keeps SQLite from going through the messages instead.
    sql = f"""INSERT INTO {table.name} (group_id, {", ".join(values)}) SELECT :group, {", ".join(values.values())}
              FROM (VALUES :rows) given CROSS JOIN messages message
              WHERE message.group_id = :group AND message.conversation_id = :conversation_id
              AND message.platform_id = :message AND message.seq > :last_message AND NOT ({table.unless})
              ON CONFLICT DO NOTHING"""
    rows = ", ".join(f"({', '.join(f':{field}_{row}' for field in varying)})" for row in range(count))
    return re.sub(r":\w+", lambda found: (columns | {":rows": rows}).get(found[0], found[0]), sql)
