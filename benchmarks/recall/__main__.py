"""How much of each question's evidence recall finds, in a file of LoCoMo's format.

It gives the share that is in a turn's first prompt, and the share among the ten best messages (Recall@10).
"""

import asyncio
import contextlib
import os
import sqlite3
import tempfile
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from benchmarks.recall.groups import fill
from benchmarks.recall.locomo import CATEGORIES, CONVERSATION, Sample, read_samples
from benchmarks.recall.prompts import first_prompts
from bot.core.clock import DAY
from bot.core.transcript import one_line
from bot.memory.recall.service import RecallRequest, RecallService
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


@dataclass(frozen=True)
class Results:
    best: Answers
    prompted: Answers
    prompt_sizes: list[int]


async def by_kith(sample: Sample, recall: RecallService, name: str) -> Results:
    postgres_url = os.environ.get("TEST_POSTGRES_URL")
    with tempfile.TemporaryDirectory() as folder:
        async with open_storage(Path(folder), postgres_url) as storage:
            store = await fill(storage, name, [CONVERSATION], sample.messages)
            await (recall.semantic.catch_up(store) if recall.semantic else store.index.catch_up())
            now, best = max(message.sent_at for message in sample.messages) + DAY, []
            for question in sample.questions:
                found = await recall.search(store, Audience(CONVERSATION), RecallRequest(question.text, now), LIMIT)
                best.append([message.platform_id for message in found])
        variables = {"DATA_DIR": folder} | ({"DATABASE_URL": postgres_url} if postgres_url else {})
        variables |= {} if recall.semantic else {"EMBEDDINGS": "off"}
        prompts = await first_prompts(name, [each.text for each in sample.questions], variables)
    lines = {each.platform_id: one_line(f"{each.author.name}: {each.text}") for each in sample.messages}
    prompted = [
        [each for each in question.evidence if lines[each] in one_line(prompt)]
        for question, prompt in zip(sample.questions, prompts, strict=True)
    ]
    return Results(best, prompted, list(map(len, prompts)))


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
    report("Recall@10 of plain bm25", samples, [by_bm25(sample) for sample in samples])
    async with open_recall(load_environment()) as recall:
        results = [await by_kith(each, recall, str(number)) for number, each in enumerate(samples)]
    report("Recall@10", samples, [each.best for each in results])
    report("in the first prompt", samples, [each.prompted for each in results])
    sizes = [size for each in results for size in each.prompt_sizes]
    embeddings = "with" if recall.semantic else "without"
    print(f"{embeddings} embeddings; prompts have {mean(sizes):,.0f} characters on average, {max(sizes):,} at most")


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
