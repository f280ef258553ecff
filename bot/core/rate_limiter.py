"""A limit on how often something may happen."""

from collections import deque


class RateLimiter:
    """So many times in any period for each key, and so many for all keys together."""

    def __init__(self, each: int, overall: int, period: int) -> None:
        self._each, self._overall, self._period = each, overall, period
        self._taken: deque[tuple[int, str]] = deque()

    def has_room(self, key: str, now: int) -> bool:
        while self._taken and self._taken[0][0] <= now - self._period:
            self._taken.popleft()
        return len(self._taken) < self._overall and sum(taker == key for _, taker in self._taken) < self._each

    def take(self, key: str, now: int) -> bool:
        if has_room := self.has_room(key, now):
            self._taken.append((now, key))
        return has_room
