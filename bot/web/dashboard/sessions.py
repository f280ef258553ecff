"""Who is signed in. Sessions are held in memory, so a restart signs everyone out."""

import secrets
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from bot.core.clock import HOUR, MINUTE, Clock
from bot.core.expiring_tokens import Keyring
from bot.core.streams import Answered
from bot.services.login_links import Admin, Pass, Passes
from bot.web.authentication import Visitor
from bot.web.dashboard.forms import Form

LIFETIME = 12 * HOUR
CHECK_INTERVAL = MINUTE
ANSWERS_KEPT = 5


@dataclass
class Leftovers:
    """What a form leaves for the page that follows it."""

    notice: Answered | None = None
    typed: Form = field(default_factory=Form)  # only if it was refused
    answers: deque[Answered] = field(default_factory=lambda: deque(maxlen=ANSWERS_KEPT))  # in the playground
    imported: Mapping[str, object] | None = None  # an import's report


@dataclass
class Session:
    visitor: Visitor
    admin: Admin | None = None
    checked_at: int = 0  # when an admin's platform was last asked what they can read
    csrf_token: str = field(default_factory=secrets.token_urlsafe)
    leftovers: Leftovers = field(default_factory=Leftovers)

    def take_leftovers(self) -> Leftovers:
        taken, self.leftovers = self.leftovers, Leftovers()
        return taken


class Sessions:
    def __init__(self, passes: Passes, owner: Visitor, clock: Clock) -> None:
        self._passes, self._owner, self._clock = passes, owner, clock
        self._open = Keyring[Session](clock, each=5, overall=1000)

    def begin(self, admitted: Pass) -> str:
        """Return the secret for the cookie."""
        visitor = Visitor(admin.member, admin.group_id) if (admin := admitted.admin) else self._owner
        return self._open.issue(visitor.member.id, Session(visitor, admin), LIFETIME)

    def find(self, secret: str) -> Session | None:
        return self._open.find(secret)

    async def resume(self, secret: str, *, is_change: bool) -> Session | None:
        """An admin's ends when they are none any more. Raises `Refusal` while their platform cannot say."""
        session, now = self.find(secret), self._clock()
        if not session or not (admin := session.admin) or (now < session.checked_at + CHECK_INTERVAL and not is_change):
            return session
        if not (sight := await self._passes.sight(admin)):
            self.end(secret)
            return None
        session.visitor = Visitor(admin.member, admin.group_id, sight=sight)
        session.checked_at = 0 if is_change else now  # a change may add conversations
        return session

    def end(self, secret: str) -> None:
        self._open.take(secret)
