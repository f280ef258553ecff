"""Limits how often something may happen, in memory."""

from collections import deque


class RateLimiter:
    """A sliding window that allows `each` events in any period for one key, and `overall` for all together."""

    def __init__(self, each: int, overall: int, period: int) -> None:
        self._each, self._overall, self._period = each, overall, period
        self._taken: deque[tuple[int, str]] = deque()

    def has_room(self, key: str, now: int) -> bool:
        while self._taken and self._taken[0][0] <= now - self._period:
            self._taken.popleft()
        return len(self._taken) < self._overall and sum(taker == key for _, taker in self._taken) < self._each

    def take(self, key: str, now: int) -> bool:
        """Count an event if there is room for it, and return whether there was."""
        if has_room := self.has_room(key, now):
            self._taken.append((now, key))
        return has_room
