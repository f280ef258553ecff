"""Reads a group's rows as the lines of an archive."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import orjson

from repositories.audience.predicate import OPERATOR, Audience
from repositories.db.database import Row, Transaction
from repositories.db.scope import GroupRepository
from repositories.memory.story import IN_STRETCH, NO_END, TimelineStretch
from repositories.messages.queries import HERE
from repositories.records import TimelinePosition
from repositories.transfer.archive.selection import ArchiveSelection
from repositories.transfer.archive.table import ArchiveLine, ArchiveSection, ArchiveTable
from repositories.transfer.archive.tables import MESSAGES

PAGE = 2000
STRETCH = f"FROM messages m WHERE {HERE} AND {IN_STRETCH}"
PageHandler = Callable[[ArchiveTable, Sequence[ArchiveLine]], None]
LeftOut = dict[str, dict[str, int]]  # by reason, then by table
# What people would miss. The other tables only say more about these.
COUNTED = (
    *("conversations", "messages", "media", "message_recaps", "settings", "facts", "notes", "working_parts"),
    *("appearances", "conditioning", "schedules", "scenes", "recaps", "documents", "plugin_data"),
    "nicknames",
)
NEVER_EXPORTED = ("model_keys", "mcp_servers", "api_tokens", "bridges")


class ExportRepository(GroupRepository):
    """Reads the selected rows of a group from one snapshot, and passes them on a page at a time."""

    async def read(self, selection: ArchiveSelection, on_page: PageHandler) -> LeftOut:
        """Read the selection table by table, and count what was left out. `on_page` runs on another thread."""

        async def work(tx: Transaction) -> LeftOut:
            for table in selection.tables:
                await _read_table(tx, table, selection, on_page)
            return await _count_left_out(tx, selection)

        return await self._db.scan(work)

    async def read_timeline(
        self, conversation_id: str, ahead: Sequence[ArchiveTable], details: Sequence[ArchiveTable], on_page: PageHandler
    ) -> None:
        """Read the tables `ahead`, then each page of the conversation's messages after its `details`."""
        selection = ArchiveSelection(audience=Audience(conversation_id))

        async def work(tx: Transaction) -> None:
            for table in ahead:
                await _read_table(tx, table, selection, on_page)
            after = TimelinePosition(-1, 0)
            while after != NO_END:
                ends = await tx.fetch(
                    f"SELECT sent_at, seq {STRETCH} ORDER BY sent_at, seq LIMIT 1 OFFSET :page",
                    conversation=conversation_id,
                    page=PAGE,
                    **TimelineStretch(after, NO_END).params,
                )
                page = TimelineStretch(after, after := TimelinePosition(*ends[0]) if ends else NO_END)
                for table in (*details, MESSAGES):
                    which = f"{table.name}.{'seq' if table is MESSAGES else 'message_seq'} IN (SELECT seq {STRETCH})"
                    await _read_page(tx, table, selection, on_page, which, conversation=conversation_id, **page.params)

        await self._db.scan(work)


async def _count_left_out(tx: Transaction, selection: ArchiveSelection) -> LeftOut:
    async def count(name: str, which: str, params: Mapping[str, object] = selection.params) -> int:
        [(rows,)] = await tx.fetch(f"SELECT COUNT(*) FROM {name} WHERE group_id = :group AND {which}", **params)
        return int(rows)

    unlimited, left_out = replace(selection, audience=OPERATOR), defaultdict[str, dict[str, int]](dict)
    for table in (each for each in selection.tables if each.name in COUNTED):
        consented = await count(table.name, unlimited.holds(table), unlimited.params)
        if selection != unlimited:
            left_out["unreadable"][table.name] = consented - await count(table.name, selection.holds(table))
        if not selection.member_id:
            left_out["withheld"][table.name] = await count(table.name, table.where) - consented
    if ArchiveSection.CONFIG in selection.parts and not selection.member_id:
        left_out["private"] = {name: await count(name, "1 = 1") for name in NEVER_EXPORTED}
    found = {reason: {name: rows for name, rows in counts.items() if rows} for reason, counts in left_out.items()}
    return {reason: counts for reason, counts in found.items() if counts}


async def _read_table(tx: Transaction, table: ArchiveTable, selection: ArchiveSelection, on_page: PageHandler) -> None:
    name, first, after = table.name, f"{table.name}.{(table.order or table.key)[0]}", None
    while True:
        # A page ends with a value of the first column, so that need not be unique.
        onward = "1 = 1" if after is None else f"{first} > :after"
        last = await tx.fetch(
            f"SELECT {first} FROM {name} WHERE group_id = :group AND {onward} ORDER BY 1 LIMIT 1 OFFSET :page",
            after=after,
            page=PAGE,
        )
        through = last[0][0] if last else None
        which = f"{onward} AND {first} <= :through" if last else onward
        await _read_page(tx, table, selection, on_page, which, after=after, through=through)
        if (after := through) is None:
            return


async def _read_page(
    tx: Transaction,
    table: ArchiveTable,
    selection: ArchiveSelection,
    on_page: PageHandler,
    which: str,
    **params: object,
) -> None:
    name = table.name
    rows = await tx.fetch(
        f"""SELECT {", ".join(each.read(name) for each in table.all_columns)} FROM {name}
            WHERE {selection.holds(table)} AND {which}
            ORDER BY {", ".join(f"{name}.{column}" for column in table.order or table.key)}""",
        **params,
        **selection.params,
    )
    await tx.run_in_thread(lambda: on_page(table, _to_lines(table, rows)))


def _to_lines(table: ArchiveTable, rows: Sequence[Row]) -> list[ArchiveLine]:
    fields = [each.field for each in table.all_columns]
    lines = [dict(zip(fields, row, strict=True)) for row in rows]
    return [line | {each: orjson.loads(line[each]) for each in table.json_fields} for line in lines]
