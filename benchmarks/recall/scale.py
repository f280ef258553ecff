"""The time and memory that recall takes in one large group of generated chat."""

import asyncio
import multiprocessing
import re
import statistics
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from benchmarks.recall.chatter import CONVERSATIONS, SPAN, START, Chatter
from benchmarks.recall.groups import fill
from bot.chat.context.recall import MOST_TOKENS
from bot.memory.recall.service import RecallRequest, RecallService
from repositories.audience.predicate import Audience
from repositories.db.engines import DATABASE_FILE
from repositories.storage import open_storage

GROUP = "large"
QUERIES = 300


def make_recall(with_vectors: bool) -> RecallService:
    if not with_vectors:
        return RecallService("Kith")
    from benchmarks.recall.random_vectors import RandomVectors
    from bot.memory.recall.semantic import SemanticIndex
    from bot.providers.embeddings.embedder import Embedder

    return RecallService("Kith", SemanticIndex(Embedder(RandomVectors())))


async def build(folder: Path, count: int, with_vectors: bool) -> None:
    async with open_storage(folder, None) as storage:
        store = await fill(storage, GROUP, CONVERSATIONS, Chatter(seed=1).messages(count))
        started = time.process_time()
        await store.index.catch_up()
        print(f"indexed {count:,} messages in {time.process_time() - started:.1f} s of CPU", flush=True)
        if semantic := make_recall(with_vectors).semantic:
            await semantic.catch_up(store)


async def measure(folder: Path, questions: Sequence[str], with_vectors: bool) -> None:
    recall, wall, cpu = make_recall(with_vectors), [], []
    async with open_storage(folder, None) as storage:
        if recall.semantic:
            started = time.process_time()
            await recall.semantic.embedder.prepare()
            await recall.semantic.load_vectors(storage.group(GROUP))
            print(f"read the vectors in {time.process_time() - started:.1f} s of CPU")
        for question in questions:
            started, cpu_before = time.perf_counter(), time.process_time()
            request = RecallRequest(question, START + SPAN)
            await recall.passages(storage.group(GROUP), Audience(CONVERSATIONS[0]), request, MOST_TOKENS)
            wall.append(1000 * (time.perf_counter() - started))
            cpu.append(1000 * (time.process_time() - cpu_before))
    print(
        f"{'with' if with_vectors else 'without'} vectors: first {wall[0]:.0f} ms; {_percentiles(wall)};"
        f" CPU {_percentiles(cpu)}; peak memory {_peak_memory()}",
        flush=True,
    )


def _percentiles(milliseconds: Sequence[float]) -> str:
    cuts = statistics.quantiles(milliseconds, n=20)
    return f"p50 {cuts[9]:.1f} ms, p95 {cuts[18]:.1f} ms"


def _peak_memory() -> str:
    """Not from getrusage, which counts what the parent process had."""
    status = Path("/proc/self/status")
    peak = re.search(r"VmHWM:\s*(\d+) kB", status.read_text()) if status.exists() else None
    return f"{int(peak[1]) / 1024:.0f} MB" if peak else "unknown"


def _measure_alone(folder: Path, questions: Sequence[str], with_vectors: bool) -> None:
    asyncio.run(measure(folder, questions, with_vectors))


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.recall.scale", description=__doc__)
    parser.add_argument("messages", type=int)
    parser.add_argument("--vectors", action="store_true", help="also measure with a random vector for each message")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build the database here, or use the one there")
    arguments, chatter = parser.parse_args(), Chatter(seed=2)
    questions = [chatter.question() for _ in range(QUERIES)]
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.keep or Path(temporary)
        if not (folder / DATABASE_FILE).exists():
            asyncio.run(build(folder, arguments.messages, arguments.vectors))
        for with_vectors in (False, True) if arguments.vectors else (False,):
            fresh = multiprocessing.get_context("spawn").Process(
                target=_measure_alone, args=[folder, questions, with_vectors]
            )
            fresh.start()
            fresh.join()


if __name__ == "__main__":
    main()
