"""Provides a clock that a test moves by hand."""


class ManualClock:
    """A `Clock` that moves only when told to, and by a millisecond when read, so that no two events share a moment."""

    def __init__(self, start: int) -> None:
        self.now = start

    def __call__(self) -> int:
        self.now += 1
        return self.now

    def advance(self, milliseconds: int) -> None:
        self.now += milliseconds
