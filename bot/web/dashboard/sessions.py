"""Keeps track of who is signed in to the dashboard. Sessions are in memory, so a restart signs everyone out."""

import secrets
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from bot.core.clock import HOUR, MINUTE, Clock
from bot.core.expiring_tokens import ExpiringTokens
from bot.core.platform.web_chat import WebCommandAnswer
from bot.services.login_links import DashboardAdmin, LoginGrant, LoginLinkService
from bot.web.authentication import Principal
from bot.web.dashboard.forms import FormData

LIFETIME = 12 * HOUR
CHECK_INTERVAL = MINUTE
ANSWERS_KEPT = 5


@dataclass
class FlashData:
    """What a form's action leaves for the next page to show once, such as a notice or the refused input."""

    notice: WebCommandAnswer | None = None
    typed: FormData = field(default_factory=FormData)  # only if it was refused
    answers: deque[WebCommandAnswer] = field(default_factory=lambda: deque(maxlen=ANSWERS_KEPT))  # in the playground
    imported: Mapping[str, object] | None = None  # an import's report


@dataclass
class DashboardSession:
    """One signed-in browser: its principal, its CSRF token and its flash data."""

    principal: Principal
    admin: DashboardAdmin | None = None
    checked_at: int = 0  # when an admin's platform was last asked what they can read
    csrf_token: str = field(default_factory=secrets.token_urlsafe)
    flash: FlashData = field(default_factory=FlashData)

    def take_flash(self) -> FlashData:
        taken, self.flash = self.flash, FlashData()
        return taken


class SessionStore:
    """Holds the dashboard's sessions by their cookie's secret, and rechecks an admin's rights as they use one."""

    def __init__(self, login_links: LoginLinkService, owner: Principal, clock: Clock) -> None:
        self._login_links, self._owner, self._clock = login_links, owner, clock
        self._open = ExpiringTokens[DashboardSession](clock, each=5, overall=1000)

    def begin(self, grant: LoginGrant) -> str:
        """Start a session, and return the secret for its cookie."""
        principal = Principal(admin.member, admin.group_id) if (admin := grant.admin) else self._owner
        return self._open.issue(principal.member.id, DashboardSession(principal, admin), LIFETIME)

    def find(self, secret: str) -> DashboardSession | None:
        return self._open.find(secret)

    async def resume(self, secret: str, *, is_change: bool) -> DashboardSession | None:
        """Find the session, and end it if its admin is none any more.

        Raises `Refusal` while their platform cannot say.
        """
        session, now = self.find(secret), self._clock()
        if not session or not (admin := session.admin) or (now < session.checked_at + CHECK_INTERVAL and not is_change):
            return session
        if not (read_access := await self._login_links.read_access(admin)):
            self.end(secret)
            return None
        session.principal = Principal(admin.member, admin.group_id, read_access=read_access)
        session.checked_at = 0 if is_change else now  # a change may add conversations
        return session

    def end(self, secret: str) -> None:
        self._open.take(secret)
