"""Whoever causes a trigger, with the roles that count in the group."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from bot.chat.rooms import Room
from bot.core.log import Log
from bot.core.messages import IncomingMessage, platform_of
from bot.core.platform.errors import PlatformError
from bot.core.platform.protocol import Platform
from bot.core.platform.roster import HasRoster, ServerRoster
from repositories.records import Member, Role

log = Log(__name__)


@dataclass(frozen=True, slots=True)
class Asker:
    member: Member
    role: Role = Role.MEMBER
    role_ids: frozenset[str] | None = None  # in the group's home; None while they are not known

    @classmethod
    def in_room(cls, room: Room, member: Member, role: Role, role_ids: frozenset[str] | None) -> "Asker":
        """From what they are in the conversation's own home, which counts only if that is the group's."""
        return cls(member, room.role_for(role), role_ids if room.is_home else None)

    @classmethod
    def of_message(cls, room: Room, message: IncomingMessage) -> "Asker":
        return cls.in_room(room, message.author, message.role, message.role_ids)

    @property
    def is_admin(self) -> bool:
        return self.role >= Role.ADMIN


@dataclass(frozen=True)
class RoleResolver:
    platforms: Mapping[str, Platform]

    async def complete(self, room: Room, asker: Asker) -> Asker:
        """With their roles, unless the platform fails to tell them."""
        if asker.role_ids is not None:
            return asker
        home_id = room.group.home_id or ""
        if not (roster := self._of(home_id)):
            return replace(asker, role_ids=frozenset())
        try:
            standing = await roster.member_roles(home_id, asker.member.id, refresh=not room.is_home)
        except PlatformError as error:
            log.warning("roles_unknown", conversation=room.id, cause=error)
            return asker
        return Asker(asker.member, max(asker.role, room.role_for(standing.role)), standing.role_ids)

    def places(self, room: Room) -> list[str]:
        """The conversation and what it lies in, nearest first."""
        roster = self._of(room.id)
        around = roster.containers(room.id) if roster else ()
        return [each for each in (room.id, room.conversation.follows_id, *around) if each]

    def _of(self, qualified_id: str) -> ServerRoster | None:
        platform = self.platforms.get(platform_of(qualified_id))
        return platform.roster if isinstance(platform, HasRoster) else None
