"""Notices what other processes, such as `kith chat`, have written."""

import asyncio

from bot.core.log import Log
from repositories.database import StorageError
from repositories.directory import InstallationDirectory

log = Log(__name__)
INTERVAL_SECONDS = 0.5


async def follow_revisions(directory: InstallationDirectory) -> None:
    while True:
        await asyncio.sleep(INTERVAL_SECONDS)
        try:
            await directory.refresh()
        except StorageError as error:
            log.error("revisions_not_read", cause=error)
