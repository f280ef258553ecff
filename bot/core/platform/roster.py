"""What a platform with roles and nested channels can tell beyond what its events say."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from repositories.records import Role


class MemberRoles(NamedTuple):
    role: Role
    role_ids: frozenset[str]


NO_ROLES = MemberRoles(Role.MEMBER, frozenset())


class ServerRoster(Protocol):
    async def member_roles(self, home_id: str, member_id: str, *, refresh: bool) -> MemberRoles:
        """As when they were last heard there, unless `afresh`. Raises `PlatformError` if it cannot be told."""

    def containers(self, conversation_id: str) -> Sequence[str]:
        """The ids of what a conversation lies in, nearest first: a thread's channel, and its category."""


@runtime_checkable
class HasRoster(Protocol):
    @property
    def roster(self) -> ServerRoster: ...


@runtime_checkable
class HasChatAdmins(Protocol):
    """For a platform whose shared chats have admins, but no roles."""

    async def is_admin(self, home_id: str, member_id: str) -> bool:
        """Raises `PlatformError` if it cannot be told."""
