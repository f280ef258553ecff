"""Defines how a platform with servers and roles tells who may read each channel."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from repositories.audience.permissions import ChannelPermissions, ServerMember


@dataclass(frozen=True, slots=True)
class ServerRole:
    """A role that a server's members can be given, and whether it has a moderator's permissions."""

    id: str
    name: str
    moderates: bool


@runtime_checkable
class HasChannelPermissions(Protocol):
    """A platform that can list a server's roles and the permissions of each channel."""

    def permissions_version(self, home_id: str) -> Hashable | None:
        """A value that changes with any role or channel. None while this process cannot see the server."""

    async def wait_for_permissions(self, home_id: str) -> None:
        """Wait, up to a deadline, for a new connection to bring them. The stored ones may be out of date."""

    def permissions(
        self, home_id: str, among: Collection[str] | None = None
    ) -> Mapping[str, ChannelPermissions | None]:
        """The permissions by channel id, without threads. None for a channel that is hidden from the bot."""

    def roles(self, home_id: str) -> Sequence[ServerRole]:
        """The roles that people can be given, the lowest first."""

    async def reader(self, home_id: str, member_id: str, role_ids: frozenset[str] | None) -> ServerMember | None:
        """A member with their roles, which are fetched if not given. None if they left. Raises `PlatformError`."""
