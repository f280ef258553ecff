"""Measures the whole bot beside a bare one, on loopback, and prints the tables of docs/internals/performance.md."""

import asyncio
from argparse import ArgumentParser
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from benchmarks.load import costs, growth
from benchmarks.load.bench import BARE_BOT, KITH, Bench, open_bench


class Column(NamedTuple):
    measure: Callable[[Bench], Awaitable[costs.Figures]]
    module: Sequence[str] = KITH
    embeddings: str = "off"


TABLES = {
    "costs": {
        "A bare bot": Column(costs.measure, BARE_BOT),
        "Kith": Column(costs.measure),
        "Kith, local embeddings": Column(costs.measure, embeddings="auto"),
    },
    "messages": {
        f"{count:,} messages": Column(partial(growth.with_messages, count=count)) for count in (1000, 1_000_000)
    },
    "groups": {
        f"{name}, {count:,} groups": Column(partial(growth.with_groups, count=count), module)
        for name, module in (("A bare bot", BARE_BOT), ("Kith", KITH))
        for count in (10, 10_000)
    },
}


async def print_table(columns: Mapping[str, Column]) -> None:
    results = []
    for column in columns.values():
        async with open_bench(column.module, column.embeddings) as bench:
            results.append(await column.measure(bench))
    rows = [[row, *(f"{figures[row]:.3g}" for figures in results)] for row in results[0]]
    for cells in (["", *columns], ["---"] * (len(columns) + 1), *rows):
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--table", choices=TABLES, action="append", help="only this one")
    for table in parser.parse_args().table or TABLES:
        asyncio.run(print_table(TABLES[table]))
