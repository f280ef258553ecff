"""Issues short-lived secret tokens, such as those of login links. They are held in memory only."""

import hashlib
import secrets
from typing import Generic, TypeVar

from bot.core.clock import Clock

T = TypeVar("T")


class ExpiringTokens(Generic[T]):
    """Maps random secrets to values until they expire, with a limit for each holder and one overall.

    A holder who asks for more than their share loses their own oldest, and so cannot push out anyone else's.
    """

    def __init__(self, clock: Clock, *, each: int, overall: int) -> None:
        self._clock, self._each, self._overall = clock, each, overall
        self._held: dict[bytes, tuple[int, str, T]] = {}

    def issue(self, holder: str, value: T, lifetime: int) -> str:
        now, secret = self._clock(), secrets.token_hex(24)  # no character that chat markup could take for its own
        self._held = {key: entry for key, entry in self._held.items() if entry[0] > now}
        theirs = [key for key, entry in self._held.items() if entry[1] == holder]
        if len(theirs) >= self._each or len(self._held) >= self._overall:
            del self._held[theirs[0] if theirs else next(iter(self._held))]
        self._held[_digest(secret)] = now + lifetime, holder, value
        return secret

    def find(self, secret: str) -> T | None:
        entry = self._held.get(_digest(secret))
        return entry[2] if entry and entry[0] > self._clock() else None

    def take(self, secret: str) -> T | None:
        """Like `find`, but the secret then stops working."""
        value = self.find(secret)
        self._held.pop(_digest(secret), None)
        return value


def _digest(secret: str) -> bytes:
    """Secrets are stored by their hash, so that the time of a look-up tells nothing of them."""
    return hashlib.sha256(secret.encode(errors="replace")).digest()
