"""Runs `kith` as an operator does: in a process of its own."""

import asyncio
import multiprocessing
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from init.cli import main
from tests.support.database import skip_migrating
from tests.support.loopback import HANG_TIMEOUT

ROOT = Path(__file__).parent.parent.parent
PRELOADED = ["tests.support.preloaded"]
READ_AT_THE_START = ("PYTHON", "LC_", "TZ")  # by the interpreter


@dataclass
class Finished:
    status: int
    out: str
    err: str


async def spawn(folder, *arguments, stdout=asyncio.subprocess.PIPE, **variables):
    pipe, environment = asyncio.subprocess.PIPE, os.environ | {"PYTHONPATH": str(ROOT)} | variables
    command = [sys.executable, "-m", "bot", *map(str, arguments)]
    return await asyncio.create_subprocess_exec(
        *command, cwd=folder, env=environment, stdin=pipe, stdout=stdout, stderr=pipe
    )


async def finish(process, typed="", seconds=HANG_TIMEOUT):
    try:
        async with asyncio.timeout(seconds):
            if not typed:  # uvloop refuses even an empty write to a process that has ended
                process.stdin.close()
            out, err = await process.communicate((typed if isinstance(typed, bytes) else typed.encode()) or None)
    finally:
        if process.returncode is None:
            process.kill()
    return Finished(process.returncode, out.decode(), err.decode())


async def kith(world, *arguments, typed="", **variables):
    """With the world's settings, except where `variables` differ. An empty value unsets one.

    The process is forked from one that has done the imports, which are most of a short command's time.
    """
    if arguments[:1] in (("chat",), ("doctor",), ("run",)) and not variables.keys() & {"DATA_DIR", "DATABASE_URL"}:
        await skip_migrating(world.data_dir)
    folder, variables = world.data_dir.parent, world.variables | variables
    if any(name.startswith(READ_AT_THE_START) for name in variables):
        return await finish(await spawn(folder, *arguments, **variables), typed)
    forking = multiprocessing.get_context("forkserver")
    forking.set_forkserver_preload(PRELOADED)
    with tempfile.TemporaryDirectory() as scratch:
        streams = [Path(scratch, name) for name in ("in", "out", "err")]
        streams[0].write_bytes(typed if isinstance(typed, bytes) else typed.encode())
        process = forking.Process(
            target=_run, args=(folder, list(map(str, arguments)), os.environ | variables, streams)
        )
        try:
            await asyncio.to_thread(lambda: (process.start(), process.join(120)))
        finally:
            process.kill()
        return Finished(process.exitcode, *(each.read_bytes().decode() for each in streams[1:]))


def _run(folder, arguments, environment, streams):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for number, (path, mode) in enumerate(zip(streams, ("rb", "ab", "ab"), strict=True)):
        with path.open(mode) as file:
            os.dup2(file.fileno(), number)
    sys.stdin = os.fdopen(0, closefd=False)
    sys.exit(main(arguments))
