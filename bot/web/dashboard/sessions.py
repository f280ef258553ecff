"""Who is signed in. Sessions are held in memory, so a restart signs everyone out."""

import secrets
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from bot.core.clock import HOUR, MINUTE, Clock
from bot.core.expiring_tokens import ExpiringTokens
from bot.core.platform.web_chat import WebCommandAnswer
from bot.services.login_links import Admin, LoginLinks, Pass
from bot.web.authentication import Principal
from bot.web.dashboard.forms import Form

LIFETIME = 12 * HOUR
CHECK_INTERVAL = MINUTE
ANSWERS_KEPT = 5


@dataclass
class Flash:
    """What a form leaves for the page that follows it."""

    notice: WebCommandAnswer | None = None
    typed: Form = field(default_factory=Form)  # only if it was refused
    answers: deque[WebCommandAnswer] = field(default_factory=lambda: deque(maxlen=ANSWERS_KEPT))  # in the playground
    imported: Mapping[str, object] | None = None  # an import's report


@dataclass
class Session:
    visitor: Principal
    admin: Admin | None = None
    checked_at: int = 0  # when an admin's platform was last asked what they can read
    csrf_token: str = field(default_factory=secrets.token_urlsafe)
    leftovers: Flash = field(default_factory=Flash)

    def take_leftovers(self) -> Flash:
        taken, self.leftovers = self.leftovers, Flash()
        return taken


class Sessions:
    def __init__(self, passes: LoginLinks, owner: Principal, clock: Clock) -> None:
        self._passes, self._owner, self._clock = passes, owner, clock
        self._open = ExpiringTokens[Session](clock, each=5, overall=1000)

    def begin(self, admitted: Pass) -> str:
        """Return the secret for the cookie."""
        visitor = Principal(admin.member, admin.group_id) if (admin := admitted.admin) else self._owner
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
        session.visitor = Principal(admin.member, admin.group_id, sight=sight)
        session.checked_at = 0 if is_change else now  # a change may add conversations
        return session

    def end(self, secret: str) -> None:
        self._open.take(secret)
