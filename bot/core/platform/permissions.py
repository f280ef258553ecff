"""What only a platform with servers and roles can tell: who may read each channel."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from repositories.audience.permissions import ChannelPermissions, ServerMember


@dataclass(frozen=True, slots=True)
class ServerRole:
    id: str
    name: str
    moderates: bool


@runtime_checkable
class HasChannelPermissions(Protocol):
    def permissions_version(self, home_id: str) -> Hashable | None:
        """It changes as soon as a role or a channel does. None while the server is out of this process's view."""

    async def wait_for_permissions(self, home_id: str) -> None:
        """Under a deadline, while a new connection has yet to bring them. The stored ones may be out of date."""

    def permissions(
        self, home_id: str, among: Collection[str] | None = None
    ) -> Mapping[str, ChannelPermissions | None]:
        """By the id of each channel that exists, without threads. None for one that is hidden from the bot."""

    def roles(self, home_id: str) -> Sequence[ServerRole]:
        """Those that people can be given, the lowest first."""

    async def reader(self, home_id: str, member_id: str, role_ids: frozenset[str] | None) -> ServerMember | None:
        """The platform is asked for roles that are not given. None if they have left. Raises `PlatformError`."""
