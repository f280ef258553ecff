"""Who is signed in. Sessions are held in memory, so a restart signs everyone out."""

import secrets
from dataclasses import dataclass, field

from bot.commands.passes import Admin, Pass, Passes
from bot.core.clock import HOUR, MINUTE, Clock
from bot.core.keyring import Keyring
from bot.core.streams import Answered
from bot.web.dashboard.forms import Form
from bot.web.visitors import Visitor
from repositories.archive.selection import Sight

LIFETIME, UNCHECKED_LIFETIME = 12 * HOUR, HOUR
CHECK_INTERVAL = MINUTE


@dataclass
class Leftovers:
    """What a form leaves for the page that follows it."""

    notice: Answered | None = None
    typed: Form = field(default_factory=Form)  # only if it was refused
    answers: list[Answered] = field(default_factory=list)  # in the playground


@dataclass
class Session:
    visitor: Visitor
    admin: Admin | None = None
    sight: Sight | None = None  # an admin's, as of `checked_at`
    checked_at: int = 0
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
        if not (admin := admitted.admin):
            return self._open.issue(self._owner.member.id, Session(self._owner), LIFETIME)
        session = Session(Visitor(admin.member, admin.group_id), admin)
        return self._open.issue(admin.member.id, session, LIFETIME if admin.can_be_checked else UNCHECKED_LIFETIME)

    def find(self, secret: str) -> Session | None:
        return self._open.find(secret)

    async def resume(self, secret: str, *, afresh: bool) -> Session | None:
        """An admin's ends when they are none any more. Raises `Refusal` while their platform cannot say."""
        session, now = self.find(secret), self._clock()
        if not session or not (admin := session.admin) or (now < session.checked_at + CHECK_INTERVAL and not afresh):
            return session
        if not (sight := await self._passes.sight(admin)):
            self.end(secret)
            return None
        session.visitor = Visitor(admin.member, admin.group_id, inside=frozenset(sight.whole))
        session.sight, session.checked_at = sight, now
        return session

    def end(self, secret: str) -> None:
        self._open.take(secret)
