"""In the terminal, a file is given by its path. No other platform may do this: its users do not own the disk."""

import asyncio
import os
from pathlib import Path

from bot.core.uploads import Upload
from locales import Refusal


def upload_from_path(typed: str) -> Upload:
    # Dropping a file on a terminal types its path with the spaces escaped.
    paths = (Path(os.path.expanduser(each)) for each in (typed, typed.replace("\\ ", " ")))  # noqa: PTH111
    try:
        if not (path := next(filter(Path.is_file, paths), None)):
            raise Refusal("commands.errors.no_such_file", path=typed)
        size = path.stat().st_size
    except OSError:
        raise Refusal("commands.errors.file_unreadable") from None

    async def read() -> bytes:
        try:
            return await asyncio.to_thread(path.read_bytes)
        except OSError:
            raise Refusal("commands.errors.file_unreadable") from None

    return Upload(path.name, size, read)
