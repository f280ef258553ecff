"""Describes the member behind a trigger or a command, and looks up their roles on the platform."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from bot.chat.rooms import Room
from bot.core.log import Log
from bot.core.messages import IncomingMessage, platform_of
from bot.core.platform.errors import PlatformError
from bot.core.platform.protocol import Platform
from bot.core.platform.roles import HasServerRoles, RoleAndParentLookup
from repositories.records import Member, Role

log = Log(__name__)


@dataclass(frozen=True, slots=True)
class Asker:
    """A member who asks for a turn or runs a command, with the roles that access rules look at."""

    member: Member
    role: Role = Role.MEMBER
    role_ids: frozenset[str] | None = None  # in the group's workspace; None while they are not known

    @classmethod
    def in_room(cls, room: Room, member: Member, role: Role, role_ids: frozenset[str] | None) -> "Asker":
        """Build one from their roles in the conversation's workspace, which count only if that is the group's."""
        return cls(member, room.role_for(role), role_ids if room.is_home else None)

    @classmethod
    def of_message(cls, room: Room, message: IncomingMessage) -> "Asker":
        return cls.in_room(room, message.author, message.role, message.role_ids)

    @property
    def is_admin(self) -> bool:
        return self.role >= Role.ADMIN


@dataclass(frozen=True)
class PlatformRoleLookup:
    """Asks a platform for a member's roles and a channel's parents, which access rules may name."""

    platforms: Mapping[str, Platform]

    async def complete(self, room: Room, asker: Asker) -> Asker:
        """Return the asker with their roles, or unchanged if the platform fails to tell them."""
        if asker.role_ids is not None:
            return asker
        home_id = room.group.home_id or ""
        if not (lookup := self._lookup(home_id)):
            return replace(asker, role_ids=frozenset())
        try:
            found = await lookup.member_roles(home_id, asker.member.id, refresh=not room.is_home)
        except PlatformError as error:
            log.warning("roles_unknown", conversation=room.id, cause=error)
            return asker
        return Asker(asker.member, max(asker.role, room.role_for(found.role)), found.role_ids)

    def channel_ids(self, room: Room) -> list[str]:
        """Return the ids of the conversation, its parent channel and its category, nearest first."""
        lookup = self._lookup(room.id)
        around = lookup.containers(room.id) if lookup else ()
        return [each for each in (room.id, room.conversation.follows_id, *around) if each]

    def _lookup(self, qualified_id: str) -> RoleAndParentLookup | None:
        platform = self.platforms.get(platform_of(qualified_id))
        return platform.role_lookup if isinstance(platform, HasServerRoles) else None
