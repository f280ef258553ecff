"""Who is asking over HTTP or MCP, and how a token tells."""

import hmac
from dataclasses import dataclass, field

from repositories.api_tokens import InstallationApiTokens
from repositories.database import storable
from repositories.records import Member, Role

OWNER_ID, TOKEN_ID = "api:owner", "api:{}"


@dataclass(frozen=True, slots=True)
class Visitor:
    member: Member  # whom their changes are credited to
    group_id: str | None = None  # they are an admin of this group. None: the owner, who has all of them
    is_read_only: bool = False
    inside: frozenset[str] = frozenset()  # conversations that a platform says they can read

    @property
    def is_owner(self) -> bool:
        return self.group_id is None

    @property
    def role(self) -> Role:
        return Role.OWNER if self.is_owner else Role.ADMIN


@dataclass(frozen=True)
class Doorkeeper:
    tokens: InstallationApiTokens
    owner_name: str
    owner_token: str | None = field(repr=False)

    @property
    def owner(self) -> Visitor:
        return Visitor(Member(OWNER_ID, self.owner_name))

    async def identify(self, secret: str) -> Visitor | None:
        """Nothing is cached, so a token that any process has revoked fails at once."""
        if self.owner_token and hmac.compare_digest(storable(secret).encode(), self.owner_token.encode()):
            return self.owner
        if token := await self.tokens.find(secret):
            return Visitor(Member(TOKEN_ID.format(token.id), token.name), token.group_id, token.is_read_only)
        return None
