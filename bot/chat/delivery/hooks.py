"""Tells plugins of the life of a reply. A hook that is slow or broken costs the reply nothing."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from bot.chat.planning import Turn
from bot.core.log import Log

log = Log(__name__)
ReplyStage = Literal["before", "connected", "chunk", "success", "error", "stopped", "cleanup"]
HOOK_SECONDS = 5


@dataclass(frozen=True)
class ReplyEvent:
    stage: ReplyStage
    turn: Turn
    text: str = ""  # all of the reply so far
    failure: str | None = None


@dataclass(frozen=True)
class ReplyHook:
    stage: ReplyStage
    run: Callable[[ReplyEvent], Awaitable[None]]


class HookRunner:
    """For one reply. Hooks hear of its stages in order, one at a time."""

    def __init__(self, turn: Turn, hooks: Sequence[ReplyHook]) -> None:
        self._turn, self._hooks = turn, hooks
        self._untold: deque[ReplyEvent] = deque()
        self._telling: asyncio.Task[None] | None = None

    def is_heard(self, stage: ReplyStage) -> bool:
        return any(hook.stage == stage for hook in self._hooks)

    def tell(self, stage: ReplyStage, text: str = "", failure: str | None = None) -> None:
        if not self.is_heard(stage):
            return
        if self._untold and self._untold[-1].stage == stage == "chunk":  # whoever lags skips to the latest text
            self._untold.pop()
        self._untold.append(ReplyEvent(stage, self._turn, text, failure))
        if not self._telling or self._telling.done():
            self._telling = asyncio.create_task(self._tell_all())

    async def all_told(self) -> None:
        if self._telling:
            await asyncio.wait([self._telling])

    async def _tell_all(self) -> None:
        while self._untold:
            event = self._untold.popleft()
            for hook in (hook for hook in self._hooks if hook.stage == event.stage):
                try:
                    async with asyncio.timeout(HOOK_SECONDS):
                        await hook.run(event)
                except Exception:
                    log.exception("hook_failed", hook=hook.run, turn=self._turn.id)
