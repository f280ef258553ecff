"""Measures how long each stage of a turn takes."""

import time
from typing import Literal

TurnStage = Literal["admit", "wait", "plan", "tools", "context", "generate", "deliver"]


class TurnStopwatch:
    """Adds up a turn's milliseconds by stage. One stage runs at a time, and ends when the next begins."""

    def __init__(self) -> None:
        self.milliseconds: dict[str, float] = {}
        self._stage: TurnStage | None = None
        self._since = 0.0

    def begin(self, stage: TurnStage | None) -> None:
        now = time.perf_counter()
        if self._stage:
            spent = self.milliseconds.get(self._stage, 0) + (now - self._since) * 1000
            self.milliseconds[self._stage] = round(spent, 2)
        self._stage, self._since = stage, now

    def stop(self) -> dict[str, float]:
        self.begin(None)
        return self.milliseconds

    def take_over(self, earlier: "TurnStopwatch") -> None:
        """Move the times of `earlier` here, so that what several turns shared counts only for the first."""
        self.milliseconds, earlier.milliseconds = earlier.stop(), {}
