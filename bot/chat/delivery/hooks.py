"""Runs plugins' hooks at each stage of a reply. A hook that is slow or broken is logged, and the reply goes on."""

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
    """Tells a hook which stage a reply has reached, and its text so far."""

    stage: ReplyStage
    turn: Turn
    text: str = ""  # all of the reply so far
    failure: str | None = None  # what went wrong: a `ModelErrorKind`, or a word such as "empty" or "withheld"


@dataclass(frozen=True)
class ReplyHook:
    """Pairs a plugin's callback with the stage of a reply at which it runs."""

    stage: ReplyStage
    run: Callable[[ReplyEvent], Awaitable[None]]


class HookRunner:
    """Runs the hooks for one reply in the background, in order and one at a time."""

    def __init__(self, turn: Turn, hooks: Sequence[ReplyHook]) -> None:
        self._turn, self._hooks = turn, hooks
        self._pending: deque[ReplyEvent] = deque()
        self._task: asyncio.Task[None] | None = None

    def has_hooks(self, stage: ReplyStage) -> bool:
        return any(hook.stage == stage for hook in self._hooks)

    def emit(self, stage: ReplyStage, text: str = "", failure: str | None = None) -> None:
        if not self.has_hooks(stage):
            return
        if self._pending and self._pending[-1].stage == stage == "chunk":  # a slow hook skips to the latest text
            self._pending.pop()
        self._pending.append(ReplyEvent(stage, self._turn, text, failure))
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._run_pending())

    async def wait_until_done(self) -> None:
        if self._task:
            await asyncio.wait([self._task])

    async def _run_pending(self) -> None:
        while self._pending:
            event = self._pending.popleft()
            for hook in (hook for hook in self._hooks if hook.stage == event.stage):
                try:
                    async with asyncio.timeout(HOOK_SECONDS):
                        await hook.run(event)
                except Exception:
                    log.exception("hook_failed", hook=hook.run, turn=self._turn.id)
