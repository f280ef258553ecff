"""Describes who may view and read a server's channel, as a value that is stored and compared without a member list."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import NamedTuple

import orjson

Ids = frozenset[str]
NONE: Ids = frozenset()


class ServerMember(NamedTuple):
    """A member of a server, as a permission check sees them. With no id, any member who holds just these roles."""

    member_id: str | None = None
    role_ids: Ids = NONE
    is_administrator: bool = False


@dataclass(frozen=True, slots=True)
class PermissionRule:
    """Who has one permission in one channel. A later field overrides an earlier one, as in Discord.

    Administrators have every permission, so their roles are left out.
    """

    everyone: bool = False
    granted: Ids = NONE  # roles that have it across the server
    denied: Ids = NONE
    allowed: Ids = NONE
    denied_members: Ids = NONE
    allowed_members: Ids = NONE

    def holds_for(self, reader: ServerMember) -> bool:
        return self._for_member(reader.member_id)._holds_with(reader.role_ids)

    def find_excess(self, other: "PermissionRule", members_role: str | None) -> ServerMember | None:
        """Someone who has this permission and lacks the other, if any member and set of roles does."""
        for member_id in (None, *sorted(self.allowed_members | other.denied_members)):
            ours, theirs = self._for_member(member_id), other._for_member(member_id)
            if ours._holds_with(NONE) and not theirs._holds_with(NONE):
                return ServerMember(member_id)
            for held, avoided in theirs._ways_to_lack(frozenset([members_role]) if members_role else NONE):
                if (role_ids := ours._extend(held, avoided)) is not None:
                    return ServerMember(member_id, role_ids)
        return None

    def _for_member(self, member_id: str | None) -> "PermissionRule":
        if member_id in self.allowed_members:
            return ALWAYS
        return NEVER if member_id in self.denied_members else self

    def _holds_with(self, role_ids: Ids) -> bool:
        if not role_ids.isdisjoint(self.allowed):
            return True
        return role_ids.isdisjoint(self.denied) and (self.everyone or not role_ids.isdisjoint(self.granted))

    def _ways_to_lack(self, held: Ids) -> Iterator[tuple[Ids, Ids]]:
        """Pairs of roles to hold, `held` among them, and roles to avoid. Whoever lacks the permission fits one."""
        if not self._holds_with(held):
            yield held, self.allowed | self.granted
        if held.isdisjoint(self.allowed):
            yield from ((held | {role_id}, self.allowed) for role_id in sorted(self.denied - self.allowed))

    def _extend(self, held: Ids, avoided: Ids) -> Ids | None:
        """Roles that give the permission: `held`, and if need be one more that is not avoided."""
        if self._holds_with(held):
            return held
        helpful = self.allowed - avoided
        if not helpful and held.isdisjoint(self.denied):
            helpful = self.granted - self.denied - avoided
        return held | {min(helpful)} if helpful else None


ALWAYS, NEVER = PermissionRule(everyone=True), PermissionRule()


@dataclass(frozen=True, slots=True)
class ChannelPermissions:
    """Who may view a channel, and who may read its history.

    Whoever may view a channel sees what is posted there. Reading its past also takes each of `history`.
    """

    view: PermissionRule
    history: tuple[PermissionRule, ...] = ()

    @property
    def is_public(self) -> bool:
        return self.find_outsider(EVERYONE) is None

    def lets_read(self, reader: ServerMember) -> bool:
        return reader.is_administrator or all(rule.holds_for(reader) for rule in (self.view, *self.history))

    def find_outsider(self, other: "ChannelPermissions", members_role: str | None = None) -> ServerMember | None:
        """Someone who may view the other channel and cannot read this one.

        Whoever has any role is taken to hold `members_role` too.
        """
        found = (other.view.find_excess(rule, members_role) for rule in (self.view, *self.history))
        return next((each for each in found if each is not None), None)

    def dump(self) -> str:
        """Serialise to JSON, giving the same text for equal values."""
        rules = [[getattr(rule, each.name) for each in fields(rule)] for rule in (self.view, *self.history)]
        return orjson.dumps(rules, default=sorted).decode()


EVERYONE = ChannelPermissions(ALWAYS)


@lru_cache(maxsize=2048)
def load_permissions(text: str) -> ChannelPermissions:
    """Parse what `ChannelPermissions.dump` wrote. Raises `ValueError` or `TypeError` for any other text."""
    view, *history = (PermissionRule(bool(everyone), *map(_ids, lists)) for everyone, *lists in orjson.loads(text))
    return ChannelPermissions(view, tuple(history))


def _ids(values: list[object]) -> Ids:
    return frozenset(map(str, values))
