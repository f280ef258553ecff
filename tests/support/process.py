"""Runs `kith` as an operator does: in a process of its own."""

import asyncio
import os
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent


@dataclass
class Finished:
    status: int
    out: str
    err: str


async def spawn(folder, *arguments, **variables):
    pipe, environment = asyncio.subprocess.PIPE, os.environ | {"PYTHONPATH": str(ROOT)} | variables
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # compiling the source anew would double each start
    command = [sys.executable, "-m", "bot", *map(str, arguments)]
    return await asyncio.create_subprocess_exec(
        *command, cwd=folder, env=environment, stdin=pipe, stdout=pipe, stderr=pipe
    )


async def finish(process, typed="", seconds=120):
    try:
        async with asyncio.timeout(seconds):
            out, err = await process.communicate(typed if isinstance(typed, bytes) else typed.encode())
    finally:
        if process.returncode is None:
            process.kill()
    return Finished(process.returncode, out.decode(), err.decode())


async def kith(world, *arguments, typed="", **variables):
    """With the world's settings, except where `variables` differ. An empty value unsets one."""
    return await finish(await spawn(world.data_dir.parent, *arguments, **world.variables | variables), typed)
