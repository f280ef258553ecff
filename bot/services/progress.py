"""Tells whoever asked for an export or import how far it has come."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from bot.core.messages import CommandCaller
from locales import Texts

TICK_SECONDS = 3


@dataclass
class TransferProgress:
    """The stage and the count of a running export or import. Any thread may advance it."""

    stage: str = "waiting"  # its text is `transfer.stage.<stage>`
    total: int | None = None
    done: int = 0

    def advance(self, count: int) -> None:
        self.done += count

    def describe(self, texts: Texts) -> str:
        done = self.done if self.total is None else min(self.done, self.total)
        return texts(f"transfer.stage.{self.stage}", done=done, total=self.total)


@contextlib.asynccontextmanager
async def shown_progress(caller: CommandCaller, texts: Texts) -> AsyncIterator[TransferProgress]:
    progress, has_ended = TransferProgress(), asyncio.Event()

    async def show() -> None:
        while caller.show_progress:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(has_ended.wait(), TICK_SECONDS)
            if has_ended.is_set():
                return
            await caller.show_progress(progress.describe(texts))

    showing = asyncio.create_task(show())
    try:
        yield progress
    finally:
        has_ended.set()
        await showing  # not cancelled: a note that is on its way must not land after the answer
