"""Runs one of Kith's modules in a child process, which, unlike a thread, can be stopped at any moment."""

import asyncio
import contextlib
import os
import sys
from asyncio.subprocess import PIPE


class ChildProcessFailed(Exception):
    """The child ended with an error. The message is the last line of its standard error."""


async def run_module(module: str, data: bytes = b"") -> bytes:
    """Run a module with `data` as its standard input, and return its standard output. Cancelling kills it."""
    # The child imports from where we do, and not from whatever the working directory holds.
    command, environment = (sys.executable, "-P", "-m", module), os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    child = await asyncio.create_subprocess_exec(
        *command,
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        env=environment,
        start_new_session=True,  # Ctrl+C is meant for the bot
    )
    try:
        output, errors = await child.communicate(data)
    finally:
        if child.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                child.kill()
            await child.communicate()
    if child.returncode:
        raise ChildProcessFailed(
            errors.decode(errors="replace").strip().rpartition("\n")[2] or f"status {child.returncode}"
        )
    return output
