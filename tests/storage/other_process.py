"""A second process: `other_process.py JOB`, once for each path that it reads."""

import asyncio
import os
import sys
from pathlib import Path

from repositories.db.sqlite.engine import SqliteDatabase
from repositories.storage import open_storage

COUNTS = 300


async def count(tx):
    """Reads and then writes, so an update is lost unless the whole unit holds the lock."""
    [(total,)] = await tx.fetch("SELECT total FROM counter")
    await tx.execute("UPDATE counter SET total = :total", total=total + 1)


async def keep_counting(path):
    database = await SqliteDatabase.open(path)
    for _ in range(COUNTS):
        await database.write(count)
    await database.close()


async def open_and_sign(data_dir):
    async with open_storage(data_dir, None) as storage:
        await storage.state.put(f"opened by {os.getpid()}", "yes")


if __name__ == "__main__":
    job = {"count": keep_counting, "open": open_and_sign}[sys.argv[1]]
    print("ready", flush=True)
    for line in sys.stdin:
        asyncio.run(job(Path(line.strip())))
        print("ready", flush=True)
