"""Times `kith import` for each format, and `kith export`, without embeddings: python -m benchmarks.importing 100000"""

import argparse
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from repositories.db.engines import DATABASE_FILE

START = datetime(2015, 1, 13, tzinfo=UTC)


def said(count: int) -> Iterator[tuple[int, datetime, int, str]]:
    chance = random.Random(0)
    words = ["".join(chance.choices("aeioubdklmnprst", k=chance.randint(2, 9))) for _ in range(20_000)]
    for number in range(count):
        text = " ".join(chance.choices(words, k=chance.randint(3, 20)))
        yield number, START + timedelta(minutes=3 * number), chance.randrange(30), text


def discord(count: int) -> Iterator[str]:
    yield '{"guild": {"id": "1", "name": "big"}, "channel": {"id": "2", "name": "general"}, "messages": ['
    for number, at, person, text in said(count):
        author = {"id": str(person), "name": f"Person {person}"}
        message = {"id": str(10**17 + number), "timestamp": at.isoformat(), "content": text, "author": author}
        yield "," * bool(number) + json.dumps(message)
    yield "]}"


def whatsapp(count: int) -> Iterator[str]:
    return (f"{at:%d/%m/%Y, %H:%M} - Person {person}: {text}\n" for _, at, person, text in said(count))


def sillytavern(count: int) -> Iterator[str]:
    """As in a real chat, each of the character's messages lists its swipes. One in ten has two."""
    yield json.dumps({"user_name": "Rui", "character_name": "Mara", "chat_metadata": {}}) + "\n"
    for number, at, _, text in said(count):
        line = {"name": "Rui", "is_user": True, "send_date": at.isoformat(), "mes": text, "extra": {}}
        if number % 2:
            info = {"send_date": at.isoformat(), "extra": {"api": "openai", "model": "some-model"}}
            swipes = [text, text.upper()] if number % 20 == 1 else [text]
            line |= info | {"name": "Mara", "is_user": False, "swipe_id": 0, "swipes": swipes}
            line["swipe_info"] = [info] * len(swipes)
        yield json.dumps(line) + "\n"


def measure(label: str, data_dir: Path, *arguments: object) -> None:
    """Meanwhile, it takes the write lock as a running bot would, and notes how long that takes."""
    variables = os.environ | {"DATA_DIR": str(data_dir), "EMBEDDINGS": "off"}
    command = [sys.executable, "-m", "bot", *map(str, arguments), "--group", "big"]
    began, longest = time.monotonic(), 0.0
    with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL) as process:
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            time.sleep(0.1)
            longest = max(longest, wait_for_the_lock(data_dir / DATABASE_FILE))
    _, status, usage = ended
    if status:
        raise SystemExit(f"{label} failed")
    seconds, cpu = time.monotonic() - began, usage.ru_utime + usage.ru_stime
    print(f"| {label} | {seconds:.1f} s | {cpu:.1f} s | {usage.ru_maxrss >> 10} MB | {longest:.1f} s |", flush=True)


def wait_for_the_lock(database: Path) -> float:
    began = time.monotonic()
    if database.with_name(f"{database.name}-wal").exists():
        connection = sqlite3.connect(database, timeout=600)
        connection.execute("BEGIN IMMEDIATE")
        connection.close()
    return time.monotonic() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("messages", type=int)
    formats = {each.__name__: each for each in (discord, whatsapp, sillytavern)}
    parser.add_argument("--only", choices=formats, help="import this format, and do nothing else")
    arguments = parser.parse_args()
    print("| | Time | CPU | Peak memory | Longest wait |")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in [arguments.only] if arguments.only else formats:
            with (folder / "chat.txt").open("w") as file:
                file.writelines(formats[name](arguments.messages))
            measure(name, folder / name, "import", folder / "chat.txt")
        if arguments.only:
            return
        measure("chat export", folder / "sillytavern", "export", folder / "chat.jsonl", "--format", "sillytavern")
        measure("export", folder / "discord", "export", folder / "big.zip")
        measure("archive", folder / "archive", "import", folder / "big.zip")
        measure("replace", folder / "archive", "import", folder / "big.zip", "--replace")


if __name__ == "__main__":
    main()
