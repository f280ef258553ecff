"""Backfills a large server with a real `kith run`, kills it halfway, and asks it questions throughout. Linux only."""

import asyncio
import contextlib
import math
import random
import sqlite3
import statistics
import sys
import time
from argparse import ArgumentParser
from dataclasses import dataclass, field

from benchmarks.load.bench import KITH, Bench, open_bench
from benchmarks.recall.chatter import Chatter
from bot.core.clock import DAY, system_clock
from bot.platforms.discord.history import PAGE_SIZE
from repositories.db.engines import DATABASE_FILE
from repositories.records import TITLE
from tests.support.discord_objects import FORUM, TEXT, Channel, Server, User

CHANNELS, FORUMS, THREADS, PEOPLE = 40, 4, 500, 200
IN_THREADS = 0.25  # of the messages
ACTIVE_THREADS = 0.1
PAST = 3 * 365 * DAY
QUESTION_SECONDS = 2


@dataclass
class Samples:
    answer_seconds: list[float] = field(default_factory=list)
    megabytes: dict[int, float] = field(default_factory=dict)  # by tenths of the messages


def make_past(bench: Bench, server: Server, count: int) -> list[Channel]:
    """Return the conversations that have messages."""
    discord, rng, now = bench.discord, random.Random(1), system_clock() - DAY
    people = [discord.user(f"Person{number}") for number in range(PEOPLE)]
    channels = [discord.channel(server, f"channel{n}", FORUM if n < FORUMS else TEXT) for n in range(CHANNELS)]
    threads = [
        discord.thread(rng.choice(channels), f"thread {n}", rng.choice(people), at=now - PAST) for n in range(THREADS)
    ]
    for number, message in enumerate(Chatter(seed=1).messages(count)):
        where = rng.choice(threads if rng.random() < IN_THREADS else channels[FORUMS:])
        discord.said(where, rng.choice(people), message.text, now - PAST + number * PAST // count)
    for number, thread in enumerate(threads[int(THREADS * ACTIVE_THREADS) :]):
        discord.archive(thread, at=now + number)
    return [*channels[FORUMS:], *threads]


def query(bench: Bench, sql: str) -> int:
    with contextlib.closing(sqlite3.connect(bench.data_dir / DATABASE_FILE)) as connection:
        return connection.execute(sql).fetchone()[0]


async def ask_until(bench: Bench, seat: tuple[Channel, User], samples: Samples, count: int, share: float) -> None:
    """Until this share of the messages is stored, or the backfill is done."""
    while not query(bench, "SELECT COUNT(*) FROM backfills WHERE state = 'done'"):
        added = query(bench, "SELECT COALESCE(SUM(messages), 0) FROM backfill_conversations")
        samples.megabytes[added * 10 // count] = bench.megabytes()
        if added >= count * share:
            return
        exchange = await bench.ask(*seat, "are you still there?")
        samples.answer_seconds.append(exchange.shown_at - exchange.asked_at)
        await asyncio.sleep(QUESTION_SECONDS)


async def main(count: int) -> int:
    async with open_bench(KITH) as bench:
        discord, samples = bench.discord, Samples()
        admin = discord.user("Admin")
        server = discord.server("Harbour", admins=[admin])
        seat = (discord.channel(server, "questions"), admin)
        conversations = make_past(bench, server, count)
        pages = sum(math.ceil(len(each.messages) / PAGE_SIZE) for each in conversations)
        await bench.start()
        await bench.ask(*seat, "hello")
        await bench.cpu_once_idle()
        discord.api.calls.clear()
        began = time.monotonic()
        discord.slash(*seat, "group backfill", {"confirm": True})
        await ask_until(bench, seat, samples, count, 0.5)
        await bench.kill()
        await bench.start()
        await ask_until(bench, seat, samples, count, math.inf)
        of_the_past = f"sent_at < {system_clock() - DAY} AND rule <> '{TITLE}'"
        stored = query(bench, f"SELECT COUNT(*) FROM messages WHERE {of_the_past}")
        figures = {
            "Messages stored": f"{stored:,} of {count:,}",
            "Pages of 100 that they fill": f"{pages:,}",
            "Requests for messages": f"{discord.api.calls.count('history'):,}",
            "Requests for lists of threads": sum(call.endswith("_threads") for call in discord.api.calls),
            "Seconds": round(time.monotonic() - began),
            "Memory in each tenth (MB)": ", ".join(f"{each:.0f}" for each in samples.megabytes.values()),
            "Questions answered meanwhile": len(samples.answer_seconds),
            "Question to first words, median and longest (ms)": ", ".join(
                f"{measure(samples.answer_seconds) * 1000:.0f}" for measure in (statistics.median, max)
            ),
        }
    print("\n".join(f"| {name} | {figure} |" for name, figure in figures.items()))
    return 0 if stored == count else 1


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=200_000)
    sys.exit(asyncio.run(main(parser.parse_args().messages)))
