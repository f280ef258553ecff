"""A plugin that has the bot write its `Heap` to a file in its folder, whenever it gets `SIGNAL`."""

import asyncio
import gc
import json
import os
import signal
import sys
from pathlib import Path

from benchmarks.soak.heap import resident_bytes, sqlite_bytes, weigh
from bot.plugins import Plugin

SIGNAL = signal.SIGUSR1
plugin = Plugin("probe")


def heap_file(folder: Path, pid: int) -> Path:
    return folder / f"heap-{pid}.json"


@plugin.on_start
async def listen() -> None:
    asyncio.get_running_loop().add_signal_handler(SIGNAL, _report)


def _report() -> None:
    """A copy of the process does the weighing, which takes seconds and much memory."""
    gc.collect()
    file, resident, sqlite = heap_file(Path.cwd(), os.getpid()), resident_bytes(), sqlite_bytes()
    roots = [sys.modules, asyncio.get_running_loop(), *asyncio.all_tasks()]
    if child := os.fork():
        asyncio.get_running_loop().run_in_executor(None, os.waitpid, child, 0)
        return
    try:
        gc.disable()
        draft = file.with_suffix(".draft")
        draft.write_text(json.dumps(vars(weigh(roots, resident, sqlite))))
        draft.rename(file)
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)
