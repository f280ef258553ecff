"""Reads a group's rows as the lines of an archive."""

from collections.abc import Callable, Sequence

import orjson

from repositories.archive.selection import Selection
from repositories.archive.table import Fields, Table
from repositories.database import Transaction
from repositories.scope import GroupRepository

PAGE = 2000
Take = Callable[[Table, Sequence[Fields]], None]


class Exports(GroupRepository):
    async def read(self, selection: Selection, take: Take) -> None:
        """From one snapshot, table by table and a page at a time. `take` may be called on another thread."""

        async def work(tx: Transaction) -> None:
            for table in selection.tables:
                await _read_table(tx, table, selection, take)

        await self._db.scan(work)


async def _read_table(tx: Transaction, table: Table, selection: Selection, take: Take) -> None:
    name, fields = table.name, [each.field for each in table.all_columns]
    order = [f"{name}.{column}" for column in table.order or table.key]
    select = f"SELECT {', '.join(each.read(name) for each in table.all_columns)} FROM {name}"
    after = None
    while True:
        # A page ends with a value of the first column, so that need not be unique.
        onward = "1 = 1" if after is None else f"{order[0]} > :after"
        last = await tx.fetch(
            f"SELECT {order[0]} FROM {name} WHERE group_id = :group AND {onward} ORDER BY 1 LIMIT 1 OFFSET :page",
            after=after,
            page=PAGE,
        )
        through = last[0][0] if last else None
        rows = await tx.fetch(
            f"""{select} WHERE {selection.holds(table)} AND {onward} {f"AND {order[0]} <= :through" if last else ""}
                ORDER BY {", ".join(order)}""",
            after=after,
            through=through,
            **selection.params,
        )
        lines = [dict(zip(fields, row, strict=True)) for row in rows]
        take(table, [line | {each: orjson.loads(line[each]) for each in table.json_fields} for line in lines])
        if (after := through) is None:
            return
