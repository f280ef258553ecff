"""Inserts imported messages and their dependent rows many to a statement, which is three times as fast as singly."""

import functools
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from repositories.db.database import Transaction
from repositories.transfer.archive.table import ArchiveLine, ArchiveTable
from repositories.transfer.archive.tables import MESSAGES

AT_ONCE = 50  # SQLite finds a named parameter by going through them all
PLACEHOLDER = re.compile(r":(\w+)")
FIELDS = [each.field for each in MESSAGES.columns if each.name != "hidden_by"]
MAY_RULE_OUT = """SELECT 1 WHERE EXISTS (SELECT 1 FROM tombstones WHERE group_id = :group)
                  OR EXISTS (SELECT 1 FROM reply_parts WHERE group_id = :group)"""


async def insert_messages(tx: Transaction, lines: Sequence[ArchiveLine]) -> list[ArchiveLine]:
    """Does what `MESSAGES.insert` does, for lines that are not hidden. Gives those that were added."""
    if await tx.fetch(MAY_RULE_OUT):
        ruled_out = await evaluate_for_each(tx, MESSAGES.unless, lines)
        lines = [line for line, is_ruled_out in zip(lines, ruled_out, strict=True) if not is_ruled_out]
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


async def insert_rows(
    tx: Transaction, table: ArchiveTable, lines: Sequence[ArchiveLine], params: Mapping[str, object]
) -> list[ArchiveLine]:
    """Run `table.insert` for each line, with these further parameters. Gives the lines that were added."""
    exists = f"EXISTS (SELECT 1 FROM {table.name} WHERE {table.same_row})"
    before = await evaluate_for_each(tx, exists, lines)
    missing = [line for line, existed in zip(lines, before, strict=True) if not existed]
    await tx.execute_many(table.insert, [{**params, **line} for line in missing])
    after = await evaluate_for_each(tx, exists, missing)
    added = {tuple(line[each] for each in table.key_fields): line for line in itertools.compress(missing, after)}
    return list(added.values())


async def evaluate_for_each(tx: Transaction, expression: str, lines: Sequence[ArchiveLine]) -> list[Any]:
    """Give the value of an SQL expression for each line, whose fields are its parameters."""
    used = dict.fromkeys(PLACEHOLDER.findall(expression))
    varying, values = _varying(lines, [field for field in used if lines and field in lines[0]]), list[Any]()
    for some, params in _chunks(lines, varying):
        [row] = await tx.fetch(_repeating_statement(expression, len(some), varying), **params)
        values += row
    return values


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
def _repeating_statement(expression: str, count: int, varying: tuple[str, ...]) -> str:
    def for_row(row: int) -> str:
        return PLACEHOLDER.sub(lambda found: f"{found[0]}_{row}" if found[1] in varying else found[0], expression)

    return f"SELECT {', '.join(f'({for_row(row)})' for row in range(count))}"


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
    return PLACEHOLDER.sub(lambda found: (columns | {":rows": rows}).get(found[0], found[0]), sql)
