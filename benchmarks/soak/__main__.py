"""Runs 200 conversations through faults, and checks that nothing is lost, doubled, leaked or stuck. Linux only."""

import asyncio
import contextlib
import math
import signal
import sqlite3
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.soak.audit import Audit, Query
from benchmarks.soak.crowd import Crowd
from benchmarks.soak.echo import Echo
from benchmarks.soak.faults import Faults
from benchmarks.soak.heap import HeapGrowth
from benchmarks.soak.processes import Runner
from bot.core.clock import system_clock
from repositories.db.engines import DATABASE_FILE
from tests.support.database import on_server
from tests.support.discord import FakeDiscord
from tests.support.model import FakeModel
from tests.support.postgres import Server, running_server

STALL_SECONDS = 70  # without progress in starting, recovering or answering
MOST_OPEN_FILES = 50  # of a process at rest
LONG_OUTAGE_SECONDS = 70  # longer than any work waits for the database


class Stretch(NamedTuple):
    """A part of the run, after which the bot comes to rest, and is audited and weighed."""

    share: float
    has_kills: bool
    outages: tuple[float, ...]  # of PostgreSQL, in seconds


# Nothing is killed after the first, so that a leak has time to show, and no process is spared the long outage.
STRETCHES = (Stretch(0.5, True, (2, 2)), Stretch(0.25, False, (LONG_OUTAGE_SECONDS,)), Stretch(0.25, False, ()))


class Soak:
    def __init__(self, options: Namespace, folder: Path, postgres: Server | None) -> None:
        self._options, self._folder, self._postgres = options, folder, postgres
        self._discord, self._model = FakeDiscord(system_clock), FakeModel()
        self._discord.shard_count = 2 if postgres else 1
        self._crowd = Crowd(self._discord, Random(f"{options.seed} crowd"))
        self._echo = Echo(self._model, Random(f"{options.seed} model"))
        self._query: Query = partial(on_server, postgres.url) if postgres else self._query_sqlite

    async def run(self) -> bool:
        async with contextlib.AsyncExitStack() as opened:
            for fake in (self._discord, self._model):
                await fake.start()
                opened.push_async_callback(fake.runner.cleanup)
            await self._crowd.gather()
            self._install_probe()
            runners = [Runner(self._folder, self._variables(shard)) for shard in range(self._discord.shard_count)]
            opened.callback(self._keep_logs, runners)
            for runner in runners:
                opened.push_async_callback(_end, asyncio.create_task(runner.keep_running()))
            return _report(*await self._play(runners))

    async def _play(self, runners: list[Runner]) -> tuple[dict[str, object], dict[str, list[object]]]:
        await _until_none(lambda: len(runners) - len(self._discord.sessions))
        if not self._discord.sessions:
            return {}, {"did not start": runners[0].log[-5:] or ["no log"]}
        stuck = await self._everyone_is_answered()  # a direct chat that the bot has never seen cannot be found later
        faults = Faults(self._options.seed, self._discord, self._echo, runners, self._postgres)
        recoveries, left_open, findings, growths = [], [], {}, [HeapGrowth() for _ in runners]
        for stretch in STRETCHES:
            recoveries.append(await self._endure(faults, stretch))
            # Judged before anyone speaks again, since a new message would prompt the bot to look for what it missed.
            findings = {name: findings.get(name) or found for name, found in self._audit().findings().items()}
            stuck += await self._everyone_is_answered()
            await self._recovery()
            left_open += await _idle_connections_close(runners)
            for shard, runner in enumerate(runners):
                growths[shard].add(await runner.weigh(), self._messages_for(shard))

        figures = self._audit().figures() | {"faults": dict(faults.counts), "seconds to recover": recoveries}
        figures |= {f"memory of shard {shard}": growth.figures() for shard, growth in enumerate(growths)}
        findings |= {
            "stuck conversations": stuck,
            "files and sockets left open": left_open,
            "memory leaked": [each for growth in growths for each in growth.leaks()],
            "unasked exits": [runner.unasked_exits for runner in runners if runner.unasked_exits],
            "tracebacks": [line for runner in runners for line in runner.log if line.startswith("Traceback")],
            "refused by Discord": self._discord.api.violations,
        }
        return figures, findings

    async def _endure(self, faults: Faults, stretch: Stretch) -> int:
        """Play one stretch of traffic and faults, and return the seconds from its end until all is right."""
        seconds = self._options.seconds * stretch.share
        outages = [min(each, seconds * 0.7) for each in stretch.outages]
        chatter = asyncio.create_task(self._crowd.chatter(self._options.rate))
        try:
            await faults.strike(seconds, kills=stretch.has_kills, outages=outages)
        finally:
            await _end(chatter)
        return await self._recovery()

    async def _recovery(self) -> int:
        return await _until_none(lambda: sum(map(len, self._audit().findings().values())))

    def _messages_for(self, shard: int) -> int:
        servers = (each.message.channel.server for each in self._crowd.said)
        return sum(self._discord.shard_of(server and server.id) == shard for server in servers)

    async def _everyone_is_answered(self) -> list[object]:
        """Ask in every conversation, and return the questions that get no reply."""
        asked = self._crowd.ask_everywhere()

        def waiting() -> list[object]:
            return [each.tag for each in asked if not any(each.tag in text for text in each.message.channel.shown)]

        await _until_none(lambda: len(waiting()))
        return waiting()

    def _audit(self) -> Audit:
        return Audit(self._crowd, self._echo, self._query)

    def _query_sqlite(self, sql: str) -> list[tuple]:
        with contextlib.closing(sqlite3.connect(self._folder / "data" / DATABASE_FILE)) as connection:
            return connection.execute(sql).fetchall()

    def _install_probe(self) -> None:
        (plugins := self._folder / "data" / "plugins").mkdir(parents=True)
        (plugins / "probe.py").write_text("from benchmarks.soak.probe import plugin\n")

    def _variables(self, shard: int) -> dict[str, str]:
        return {
            "DATA_DIR": str(self._folder / "data"),
            "DATABASE_URL": self._postgres.url if self._postgres else "",
            "DISCORD_TOKEN": self._discord.token,
            "DISCORD_API_BASE": f"{self._discord.address}/api",
            "DISCORD_GATEWAY_URL": self._discord.address.replace("http", "ws"),
            "SHARD_COUNT": str(self._discord.shard_count),
            "SHARD_IDS": str(shard),
            "LLM_PROVIDER": "openai",
            "LLM_BASE_URL": self._model.url,
            "LLM_MODEL": "test-model",
            "BUDGET_INSTALLATION": "$100000/day",  # so that it is checked, and never reached
            "LLM_IDLE_SECONDS": "8",
            "EMBEDDINGS": "off",
            "SEARCH_ENGINES": "none",
            "FETCH_ENGINES": "none",
        }

    def _keep_logs(self, runners: list[Runner]) -> None:
        for shard, runner in enumerate(runners):
            (self._folder / f"shard-{shard}.log").write_text("\n".join(runner.log))


async def _idle_connections_close(runners: list[Runner]) -> list[object]:
    """Wait until the pools have shrunk after a burst, and return each count of open files that stays too high."""

    def too_many() -> list[int]:
        return [count for runner in runners if (count := runner.open_files()) > MOST_OPEN_FILES]

    await _until_none(lambda: sum(too_many()))
    return list(too_many())


async def _until_none(outstanding: Callable[[], int]) -> int:
    """Return the seconds that it took. A busy machine may be slow, so it gives up only when nothing moves."""
    began = moved = time.monotonic()
    fewest = math.inf
    while (left := outstanding()) and time.monotonic() - moved < STALL_SECONDS:
        if left < fewest:
            fewest, moved = left, time.monotonic()
        await asyncio.sleep(1)
    return round(time.monotonic() - began)


async def _end(task: asyncio.Task[None]) -> None:
    task.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await task


def _report(figures: dict[str, object], findings: dict[str, list[object]]) -> bool:
    for name, figure in figures.items():
        print(f"{name}: {figure}")
    for name, found in findings.items():
        print(f"{name}: {len(found)}", *found[:5], sep="\n    ")
    return not any(findings.values())


def main() -> int:
    parser = ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("engine", choices=("sqlite", "postgres"), help="one process, or two shards")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=400, help="of traffic and faults")
    parser.add_argument("--rate", type=float, default=15, help="messages a second")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a new folder, for the logs and DATA_DIR")
    options = parser.parse_args()
    if options.seconds < 10 or options.rate <= 0:
        parser.error("--seconds must be at least 10, and --rate above 0")
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists already")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no process or server is left behind
    with contextlib.ExitStack() as opened:
        folder = (options.keep or Path(opened.enter_context(tempfile.TemporaryDirectory()))).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        postgres = opened.enter_context(running_server()) if options.engine == "postgres" else None
        return 0 if asyncio.run(Soak(options, folder, postgres).run()) else 1


if __name__ == "__main__":
    sys.exit(main())
