"""Recall@10 on a file in LoCoMo's format: the share of a question's evidence among ten messages, on average."""

import asyncio
import contextlib
import os
import sqlite3
import tempfile
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from benchmarks.recall.groups import fill
from benchmarks.recall.locomo import CATEGORIES, CONVERSATION, Sample, read_samples
from bot.core.clock import DAY
from bot.memory.recall.service import RecallService
from init.environment import load_environment
from init.wiring.recall import open_recall
from repositories.audience.predicate import Audience
from repositories.search.terms import words
from repositories.search.word_lists import STOP_WORDS
from repositories.storage import open_storage

LIMIT = 10
Answers = list[list[str]]  # for each question, the ids of the messages found


def by_bm25(sample: Sample) -> Answers:
    """What FTS5 gives by itself on "Name: text", with Porter's stemmer and without stop words."""
    with contextlib.closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE chat USING fts5 (id UNINDEXED, text, tokenize = 'porter unicode61')")
        rows = [(each.platform_id, f"{each.author.name}: {each.text}") for each in sample.messages]
        index.executemany("INSERT INTO chat VALUES (?, ?)", rows)
        matches = [" OR ".join(set(words(each.text)) - STOP_WORDS) or '""' for each in sample.questions]
        best = "SELECT id FROM chat WHERE chat MATCH ? ORDER BY rank LIMIT ?"
        return [[found for (found,) in index.execute(best, [match, LIMIT])] for match in matches]


async def by_kith(sample: Sample, recall: RecallService, name: str) -> Answers:
    with tempfile.TemporaryDirectory() as folder:
        async with open_storage(Path(folder), os.environ.get("TEST_POSTGRES_URL")) as storage:
            store = await fill(storage, name, [CONVERSATION], sample.messages)
            await (recall.semantic.catch_up(store) if recall.semantic else store.index.catch_up())
            now, answers = max(message.sent_at for message in sample.messages) + DAY, []
            for question in sample.questions:
                found = await recall.search(store, Audience(CONVERSATION), question.text, limit=LIMIT, now=now)
                answers.append([message.platform_id for message in found])
            return answers


def report(method: str, samples: Sequence[Sample], answers: Sequence[Answers]) -> None:
    scores = [
        (question.category, 100 * len(question.evidence.intersection(found)) / len(question.evidence))
        for sample, of_sample in zip(samples, answers, strict=True)
        for question, found in zip(sample.questions, of_sample, strict=True)
    ]
    columns = [
        [score for category, score in scores if wanted in (None, category)] for wanted in (None, *CATEGORIES.values())
    ]
    print_row(method, [f"{mean(column):.1f}" if column else "-" for column in columns])


def print_row(title: str, cells: Sequence[str]) -> None:
    print(f"{title:<24}" + "".join(f"{cell:>15}" for cell in cells), flush=True)


async def main(samples: Sequence[Sample]) -> None:
    print_row(f"{sum(len(each.questions) for each in samples)} questions", ["all", *CATEGORIES.values()])
    report("plain bm25", samples, [by_bm25(sample) for sample in samples])
    async with open_recall(load_environment()) as configured:
        methods = {"Kith, no embeddings": RecallService(configured.bot_name)}
        if configured.semantic:
            methods["Kith, with embeddings"] = configured
        for method, recall in methods.items():
            report(method, samples, [await by_kith(each, recall, str(number)) for number, each in enumerate(samples)])


if __name__ == "__main__":
    parser = ArgumentParser(prog="python -m benchmarks.recall", description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--no-captions", action="store_true", help="leave out the descriptions of shared pictures")
    arguments = parser.parse_args()
    try:
        read = read_samples(arguments.file, with_captions=not arguments.no_captions)
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"{arguments.file} cannot be read as LoCoMo: {error!r}")
    asyncio.run(main(read))
