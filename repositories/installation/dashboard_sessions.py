"""Stores who is signed in to the dashboard. It is installation-wide, as the owner has no group."""

from dataclasses import dataclass
from typing import NamedTuple

from repositories.db.database import Database, Transaction
from repositories.records import Member, Role
from repositories.vault import secret_digest

MOST_SESSIONS_EACH = 5


@dataclass(frozen=True, slots=True)
class DashboardAdmin:
    """A group's admin who asked for a dashboard link, and the conversation in which they asked."""

    member: Member
    role: Role
    group_id: str
    conversation_id: str  # where they asked


class StoredSession(NamedTuple):
    """One sign-in, without its secret."""

    admin: DashboardAdmin | None  # None: the owner
    signature: str  # of the operator's settings that it rests on


@dataclass(frozen=True)
class InstallationSessionRepository:
    """Keeps the dashboard's sessions under the hashes of their secrets."""

    _db: Database

    async def add(self, secret: str, session: StoredSession, expires_at: int) -> None:
        """Store a session. Whoever has too many loses their oldest."""
        admin, member_id = session.admin, session.admin.member.id if session.admin else ""

        async def work(tx: Transaction) -> None:
            await tx.execute(
                """DELETE FROM dashboard_sessions WHERE member_id = :member AND secret_hash NOT IN (
                       SELECT secret_hash FROM dashboard_sessions WHERE member_id = :member
                       ORDER BY expires_at DESC LIMIT :kept)""",
                member=member_id,
                kept=MOST_SESSIONS_EACH - 1,
            )
            await tx.execute(
                """INSERT INTO dashboard_sessions
                       (secret_hash, group_id, member_id, member_name, role, conversation_id, signature, expires_at)
                   VALUES (:hash, :group, :member, :name, :role, :conversation, :signature, :expires_at)""",
                hash=secret_digest(secret),
                group=admin.group_id if admin else None,
                member=member_id,
                name=admin.member.name if admin else "",
                role=int(admin.role if admin else Role.OWNER),
                conversation=admin.conversation_id if admin else "",
                signature=session.signature,
                expires_at=expires_at,
            )

        await self._db.write(work)

    async def find(self, secret: str, now: int) -> StoredSession | None:
        for group_id, member_id, name, role, conversation_id, signature in await self._db.fetch(
            """SELECT group_id, member_id, member_name, role, conversation_id, signature FROM dashboard_sessions
               WHERE secret_hash = :hash AND expires_at > :now""",
            hash=secret_digest(secret),
            now=now,
        ):
            if group_id is None:
                return StoredSession(None, signature)
            admin = DashboardAdmin(Member(member_id, name), Role(role), group_id, conversation_id)
            return StoredSession(admin, signature)
        return None

    async def remove(self, secret: str) -> None:
        await self._db.execute("DELETE FROM dashboard_sessions WHERE secret_hash = :hash", hash=secret_digest(secret))

    async def remove_all(self) -> None:
        await self._db.execute("DELETE FROM dashboard_sessions")

    async def expire(self, now: int) -> None:
        await self._db.execute("DELETE FROM dashboard_sessions WHERE expires_at <= :now", now=now)
