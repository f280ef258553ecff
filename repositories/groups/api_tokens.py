"""Stores the HTTP API's bearer tokens, each bound to one group. Only their hashes are kept."""

import secrets
from dataclasses import dataclass

from repositories.db.database import Database, Row
from repositories.db.scope import GroupRepository
from repositories.vault import secret_digest

PREFIX = "kith_"  # so that a scanner for leaked secrets can know one
TOKENS = "SELECT id, group_id, name, is_read_only, created_at FROM api_tokens"


@dataclass(frozen=True, slots=True)
class ApiToken:
    """The description of a group's bearer token, without its secret."""

    id: str
    group_id: str
    name: str
    is_read_only: bool
    created_at: int


class ApiTokenRepository(GroupRepository):
    """Issues, lists and revokes one group's API tokens."""

    async def issue(self, name: str, is_read_only: bool, now: int) -> tuple[ApiToken, str]:
        """Return the token and its secret, which cannot be had again."""
        token = ApiToken(secrets.token_hex(4), self._db.group_id, name, is_read_only, now)
        secret = PREFIX + secrets.token_urlsafe(32)
        await self._db.execute(
            """INSERT INTO api_tokens (id, group_id, secret_hash, name, is_read_only, created_at)
               VALUES (:id, :group, :hash, :name, :is_read_only, :now)""",
            id=token.id,
            hash=secret_digest(secret),
            name=name,
            is_read_only=int(is_read_only),
            now=now,
        )
        return token, secret

    async def all(self) -> list[ApiToken]:
        rows = await self._db.fetch(f"{TOKENS} WHERE group_id = :group ORDER BY created_at, id")
        return [_to_token(row) for row in rows]

    async def revoke(self, token_id: str) -> bool:
        return await self._db.execute("DELETE FROM api_tokens WHERE group_id = :group AND id = :id", id=token_id) > 0


@dataclass(frozen=True)
class InstallationApiTokenRepository:
    """Finds the token, and so the group, that a request's secret belongs to."""

    _db: Database

    async def find(self, secret: str) -> ApiToken | None:
        rows = await self._db.fetch(f"{TOKENS} WHERE secret_hash = :hash", hash=secret_digest(secret))
        return _to_token(rows[0]) if rows else None


def _to_token(row: Row) -> ApiToken:
    token_id, group_id, name, is_read_only, created_at = row
    return ApiToken(token_id, group_id, name, bool(is_read_only), created_at)
