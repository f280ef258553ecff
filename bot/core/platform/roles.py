"""Defines how the bot asks a platform for a member's roles, and for a channel's parent and category."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from repositories.records import Role


class MemberRoles(NamedTuple):
    """A member's role for the bot, and the ids of their roles in the server."""

    role: Role
    role_ids: frozenset[str]


NO_ROLES = MemberRoles(Role.MEMBER, frozenset())


class RoleAndParentLookup(Protocol):
    """Looks up members' roles and channels' parents, on a platform with roles and nested channels."""

    async def member_roles(self, home_id: str, member_id: str, *, refresh: bool) -> MemberRoles:
        """The roles that they had when last heard there, unless `refresh`. Raises `PlatformError`."""

    def containers(self, conversation_id: str) -> Sequence[str]:
        """The ids of what a conversation lies in, nearest first: a thread's channel, and its category."""


@runtime_checkable
class HasServerRoles(Protocol):
    """A platform whose members have roles that can be looked up."""

    @property
    def role_lookup(self) -> RoleAndParentLookup: ...


@runtime_checkable
class HasChatAdmins(Protocol):
    """A platform whose shared chats have admins, but no roles."""

    async def is_admin(self, home_id: str, member_id: str) -> bool:
        """Raises `PlatformError` if it cannot be told."""


@runtime_checkable
class KnowsAdmins(Protocol):
    """A platform that can tell admins from other members without a request."""

    def admins_among(self, home_id: str, member_ids: Iterable[str]) -> set[str]:
        """Return the members who were admins there when the platform last reported their roles."""
