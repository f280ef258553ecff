"""Keeps track of who is signed in to the dashboard. Sessions are in the database, so they outlast a restart."""

import hmac
import secrets
from dataclasses import dataclass, field

from cachetools import LRUCache

from bot.core.clock import HOUR, MINUTE
from bot.services.login_links import LoginGrant
from bot.web.authentication import Principal
from bot.web.backend import WebBackend
from bot.web.dashboard.submissions import SubmissionLog
from repositories.db.database import storable
from repositories.installation.dashboard_sessions import DashboardAdmin, StoredSession
from repositories.records import Role

LIFETIME = 12 * HOUR
CHECK_INTERVAL = MINUTE
MOST_IN_MEMORY = 1000


@dataclass
class DashboardSession:
    """One signed-in browser: its principal, its CSRF token, and the forms that it has sent lately."""

    principal: Principal
    admin: DashboardAdmin | None
    csrf_token: str
    submissions: SubmissionLog = field(default_factory=SubmissionLog)
    checked_at: int = 0  # when an admin's platform was last asked what they can read


class SessionStore:
    """Finds the dashboard's sessions by their cookie's secret, and rechecks an admin's rights as they use one."""

    def __init__(self, backend: WebBackend) -> None:
        self._stored, self._authenticator = backend.storage.dashboard_sessions, backend.authenticator
        self._login_links, self._clock = backend.services.login_links, backend.services.clock
        self._in_use: LRUCache[str, DashboardSession] = LRUCache(MOST_IN_MEMORY)  # by CSRF token

    async def begin(self, grant: LoginGrant) -> str:
        """Start a session, and return the secret for its cookie."""
        secret = secrets.token_urlsafe()
        session = StoredSession(grant.admin, self._signature(secret, grant.admin))
        await self._stored.add(secret, session, self._clock() + LIFETIME)
        return secret

    async def find(self, secret: str) -> DashboardSession | None:
        """Ask the database each time, since an erasure or a purge in any process ends sessions."""
        if not secret or not (stored := await self._stored.find(secret, self._clock())):
            return None
        if not hmac.compare_digest(stored.signature, self._signature(secret, admin := stored.admin)):
            await self.end(secret)
            return None
        session = self._in_use.get(csrf_token := _sign(secret, "csrf"))
        if not session or session.admin != admin:
            principal = Principal(admin.member, admin.group_id) if admin else self._authenticator.owner
            session = self._in_use[csrf_token] = DashboardSession(principal, admin, csrf_token)
        return session

    async def resume(self, secret: str, *, is_change: bool) -> DashboardSession | None:
        """Find the session, and end it if its admin is none any more.

        Raises `Refusal` while their platform cannot say.
        """
        session, now = await self.find(secret), self._clock()
        if not session or not (admin := session.admin) or (now < session.checked_at + CHECK_INTERVAL and not is_change):
            return session
        if not (read_access := await self._login_links.read_access(admin)):
            await self.end(secret)
            return None
        session.principal = Principal(admin.member, admin.group_id, read_access=read_access)
        session.checked_at = 0 if is_change else now  # a change may add conversations
        return session

    async def end(self, secret: str) -> None:
        self._in_use.pop(_sign(secret, "csrf"), None)
        await self._stored.remove(secret)

    def _signature(self, secret: str, admin: DashboardAdmin | None) -> str:
        """Sign the setting that made them an owner, so that a change to it ends the session."""
        if not admin:
            return _sign(secret, f"token {self._authenticator.owner_token or ''}")
        return _sign(secret, f"owners {sorted(self._login_links.owner_ids)}") if admin.role is Role.OWNER else ""


def _sign(secret: str, text: str) -> str:
    """The key is the cookie's secret, which is not stored. So the database gives no way to guess the text."""
    return hmac.new(storable(secret).encode(), storable(text).encode(), "sha256").hexdigest()
