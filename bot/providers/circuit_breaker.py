"""A key or a model that has failed is left alone for a while, as long as there is another to turn to."""

from bot.core.clock import HOUR, MINUTE, SECOND, Clock
from bot.providers.errors import ModelError, ModelErrorKind

LONGEST_REST = HOUR
RESTS = {
    ModelErrorKind.UNAUTHORISED: 10 * MINUTE,
    ModelErrorKind.NO_CREDIT: 10 * MINUTE,
    ModelErrorKind.NOT_FOUND: 10 * MINUTE,
    ModelErrorKind.RATE_LIMITED: MINUTE,
    ModelErrorKind.UNREACHABLE: MINUTE,
    ModelErrorKind.SERVER: MINUTE,
    ModelErrorKind.STALLED: MINUTE,
    ModelErrorKind.CUT: MINUTE,
}  # the other faults are those of one request


class CircuitBreaker:
    def __init__(self, clock: Clock) -> None:
        self._clock, self._until = clock, 0

    @property
    def is_on(self) -> bool:
        return bool(self._until) and self._clock() < self._until

    def begin(self, error: ModelError) -> None:
        if usual := RESTS.get(error.fault):
            self._until = self._clock() + int(min((error.retry_after or 0) * SECOND or usual, LONGEST_REST))

    def end(self) -> None:
        self._until = 0
