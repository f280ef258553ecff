"""Issues one-time links to the dashboard, and checks that those who used one are still admins."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from bot.chat.rooms import Room, RoomService
from bot.core.clock import MINUTE, Clock
from bot.core.expiring_tokens import ExpiringTokens
from bot.core.messages import platform_of
from bot.core.platform.errors import PlatformError
from bot.core.platform.protocol import Platform
from bot.core.platform.roles import HasChatAdmins, HasServerRoles
from bot.services.transfers import TransferService
from bot.transfer.destinations import MemberReadAccess
from locales import Refusal
from repositories.installation.dashboard_sessions import DashboardAdmin
from repositories.records import Member, Role

LINK_MINUTES = 10
LOGIN_LINK_PATH = "/dashboard/enter"


@dataclass(frozen=True, slots=True)
class LoginGrant:
    """What a dashboard login gives access to: one admin's group, or every group for the owner."""

    admin: DashboardAdmin | None  # None: the owner, for every group


class LoginLinkService:
    """Issues the dashboard's one-time login links, and asks an admin's platform what they may still read."""

    def __init__(
        self,
        rooms: RoomService,
        platforms: Mapping[str, Platform],
        transfers: TransferService,
        owner_ids: Collection[str],
        clock: Clock,
    ) -> None:
        self._rooms, self._platforms, self._transfers = rooms, platforms, transfers
        self.owner_ids = owner_ids
        self.print_owners_link: Callable[[], object] | None = None  # while the owner sits at this process's terminal
        self.address: str | None = None  # while this process serves the dashboard
        self.links = ExpiringTokens[LoginGrant](clock, each=1, overall=1000)

    def link_for_admin(self, room: Room, member: Member, role: Role) -> str:
        return self._link(member.id, LoginGrant(DashboardAdmin(member, role, room.group.id, room.id)))

    def link_for_owner(self) -> str:
        return self._link("", LoginGrant(None))

    async def read_access(self, admin: DashboardAdmin) -> MemberReadAccess | None:
        """What the admin can read now, or None if they are no admin any more. Raises `Refusal` if that is unknown."""
        room = await self._rooms.find(admin.conversation_id)
        try:
            if not room or room.group.id != admin.group_id or not await self._is_admin(admin, room):
                return None
        except PlatformError:
            raise Refusal("dashboard.errors.role_unknown") from None
        return await self._transfers.read_access(room, admin.member)

    def _link(self, holder: str, grant: LoginGrant) -> str:
        if not self.address:
            raise Refusal("commands.dashboard.not_served")
        return f"{self.address}{LOGIN_LINK_PATH}?key={self.links.issue(holder, grant, LINK_MINUTES * MINUTE)}"

    async def _is_admin(self, admin: DashboardAdmin, room: Room) -> bool:
        if admin.role is Role.OWNER or room.conversation.is_direct:  # no platform can take these away
            return True
        platform, home_id = self._platforms.get(platform_of(room.id)), room.conversation.home_id
        if isinstance(platform, HasServerRoles):
            return (await platform.role_lookup.member_roles(home_id, admin.member.id, refresh=True)).role >= Role.ADMIN
        return isinstance(platform, HasChatAdmins) and await platform.is_admin(home_id, admin.member.id)
