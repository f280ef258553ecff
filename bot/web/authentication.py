"""Works out from a token who is making an HTTP or MCP request."""

import hmac
from collections import deque
from dataclasses import dataclass

from bot.core.clock import MINUTE, Clock
from bot.core.rate_limiter import RateLimiter
from bot.transfer.destinations import MemberReadAccess
from locales import Refusal
from repositories.db.database import storable
from repositories.groups.api_tokens import InstallationApiTokenRepository
from repositories.records import Member, Role

OWNER_ID, TOKEN_ID = "api:owner", "api:{}"
GUESSES_OF_AN_ADDRESS, GUESSES_OF_ALL, GUESS_MINUTES = 10, 100, 5
UNGUESSABLE_LENGTH = 32


@dataclass(frozen=True, slots=True)
class Principal:
    """Whoever makes a web request: the owner, a group's signed-in admin, or a group's API token."""

    member: Member  # whom their changes are credited to
    group_id: str | None = None  # they are an admin of this group. None: the owner, who has all of them
    is_read_only: bool = False
    read_access: MemberReadAccess | None = None  # of an admin who has signed in from a platform

    @property
    def is_owner(self) -> bool:
        return self.group_id is None

    @property
    def role(self) -> Role:
        return Role.OWNER if self.is_owner else Role.ADMIN


async def token_principal(secret: str, tokens: InstallationApiTokenRepository) -> Principal | None:
    """Look up a group's token. Nothing is cached, so one that any process has revoked fails at once."""
    if token := await tokens.find(secret):
        return Principal(Member(TOKEN_ID.format(token.id), token.name), token.group_id, token.is_read_only)
    return None


class Authenticator:
    """Checks tokens for the API, the dashboard and MCP, with one limit on wrong guesses for all three.

    A token that is too long to guess is never locked out.
    """

    def __init__(
        self, tokens: InstallationApiTokenRepository, owner_name: str, owner_token: str | None, clock: Clock
    ) -> None:
        self.owner = Principal(Member(OWNER_ID, owner_name))
        self._tokens, self.owner_token, self._clock = tokens, owner_token, clock
        self._guesses = RateLimiter(GUESSES_OF_AN_ADDRESS, GUESSES_OF_ALL, GUESS_MINUTES * MINUTE)
        self._known_wrong = deque[int](maxlen=GUESSES_OF_ALL)  # a client that repeats a stale token is not guessing

    async def identify(self, secret: str, address: str) -> Principal | None:
        """Return whose token this is, or None. Raises `Refusal` after too many guesses."""
        is_right = self.owner_token and hmac.compare_digest(storable(secret).encode(), self.owner_token.encode())
        if is_right and len(secret) >= UNGUESSABLE_LENGTH:
            return self.owner
        if holder := await token_principal(secret, self._tokens):
            return holder
        # Nothing is awaited from here on, so guesses that come at once are counted one by one.
        if not secret or hash(secret) in self._known_wrong:
            return None
        if not self._guesses.has_room(address, now := self._clock()):
            raise Refusal("dashboard.errors.too_many_tries", minutes=GUESS_MINUTES)
        if is_right:
            return self.owner
        self._guesses.take(address, now)
        self._known_wrong.append(hash(secret))
        return None
