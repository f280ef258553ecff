"""Keeps a key or a model that has failed out of use for a while, as long as there is another to turn to."""

from bot.core.clock import HOUR, MINUTE, SECOND, Clock
from bot.providers.errors import ModelError, ModelErrorKind

LONGEST_OPEN = HOUR
OPEN_FOR = {
    ModelErrorKind.UNAUTHORISED: 10 * MINUTE,
    ModelErrorKind.NO_CREDIT: 10 * MINUTE,
    ModelErrorKind.NOT_FOUND: 10 * MINUTE,
    ModelErrorKind.RATE_LIMITED: MINUTE,
    ModelErrorKind.UNREACHABLE: MINUTE,
    ModelErrorKind.SERVER: MINUTE,
    ModelErrorKind.STALLED: MINUTE,
    ModelErrorKind.CUT: MINUTE,
}  # the other errors concern only one request


class CircuitBreaker:
    """Remembers that a key or a model has failed. It stays open for a time that depends on the error."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._until = clock, 0

    @property
    def is_open(self) -> bool:
        return bool(self._until) and self._clock() < self._until

    def record_failure(self, error: ModelError) -> None:
        if usual := OPEN_FOR.get(error.kind):
            self._until = self._clock() + int(min((error.retry_after or 0) * SECOND or usual, LONGEST_OPEN))

    def record_success(self) -> None:
        self._until = 0
