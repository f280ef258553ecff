"""A key or a model that has failed is left alone for a while, as long as there is another to turn to."""

from bot.core.clock import HOUR, MINUTE, SECOND, Clock
from bot.providers.errors import Fault, ModelError

LONGEST_REST = HOUR
RESTS = {
    Fault.UNAUTHORISED: 10 * MINUTE,
    Fault.NO_CREDIT: 10 * MINUTE,
    Fault.NOT_FOUND: 10 * MINUTE,
    Fault.RATE_LIMITED: MINUTE,
    Fault.UNREACHABLE: MINUTE,
    Fault.SERVER: MINUTE,
    Fault.STALLED: MINUTE,
    Fault.CUT: MINUTE,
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
