"""Stores the one-time codes that link a conversation to a group. Only their hashes are kept."""

import secrets
from dataclasses import dataclass
from typing import NamedTuple

from repositories.db.database import Database
from repositories.db.scope import GroupRepository
from repositories.vault import secret_digest

ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"  # nothing that looks like something else
CODE_GROUPS, GROUP_LENGTH = 3, 4


class RedeemedLinkInvite(NamedTuple):
    """What a redeemed invite code grants a conversation: the group to link to, and the terms of the link."""

    group_id: str
    makes_open: bool
    is_personal: bool


class InviteRepository(GroupRepository):
    """Issues the codes that link other conversations to this group."""

    async def issue(self, makes_open: bool, is_personal: bool, expires_at: int) -> str:
        code = new_code()
        await self._db.execute(
            """INSERT INTO invites (code_hash, group_id, makes_open, is_personal, expires_at)
               VALUES (:hash, :group, :makes_open, :is_personal, :expires_at)""",
            hash=code_digest(code),
            makes_open=makes_open,
            is_personal=is_personal,
            expires_at=expires_at,
        )
        return code


@dataclass(frozen=True)
class InstallationInviteRepository:
    """Redeems a code for a conversation that has no group yet, and deletes expired codes."""

    _db: Database

    async def redeem(self, code: str, now: int) -> RedeemedLinkInvite | None:
        sql = """DELETE FROM invites WHERE code_hash = :hash OR expires_at <= :now
                 RETURNING expires_at, group_id, makes_open, is_personal"""
        rows = await self._db.write(lambda tx: tx.fetch(sql, hash=code_digest(code), now=now))
        for expires_at, group_id, *flags in rows:
            if expires_at > now:
                return RedeemedLinkInvite(group_id, *map(bool, flags))
        return None


def new_code() -> str:
    return "-".join("".join(secrets.choice(ALPHABET) for _ in range(GROUP_LENGTH)) for _ in range(CODE_GROUPS))


def code_digest(code: str) -> str:
    return secret_digest("".join(filter(ALPHABET.__contains__, code.upper())))
