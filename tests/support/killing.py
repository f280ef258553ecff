"""Erases or purges in a process of its own, which is killed at a chosen step."""

import asyncio
import itertools
import multiprocessing
import os
import signal
import sys

from bot.memory.erasure import DataEraser
from repositories.groups import members
from repositories.storage import open_storage
from tests.support.database import database_url
from tests.support.process import PRELOADED


async def killed_at(step, data_dir, method, *arguments):
    """Call a method of `DataEraser`. Return False if it has fewer steps, and so came to its end.

    A step is each commit, each rewriting of the database, and each removal of a file or a folder.
    """
    forking = multiprocessing.get_context("forkserver")
    forking.set_forkserver_preload(PRELOADED)
    process = forking.Process(target=_run, args=(step, data_dir, database_url(data_dir), method, arguments))
    await asyncio.to_thread(lambda: (process.start(), process.join()))
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def _run(step, data_dir, url, method, arguments):
    steps = itertools.count()

    def count():
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def counted(action):
        async def act(*arguments):
            result = await action(*arguments)
            count()
            return result

        return act

    async def main():
        async with open_storage(data_dir, url) as storage:
            database, members.ERASED_AT_ONCE = storage._database, 3
            database.write, database.scrub = counted(database.write), counted(database.scrub)
            sys.addaudithook(lambda event, _: event in ("os.remove", "os.rmdir") and count())
            await getattr(DataEraser(storage), method)(*arguments)
            os._exit(0)

    asyncio.run(main())
