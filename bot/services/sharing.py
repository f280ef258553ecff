"""Explains and changes which conversations share their memory, for `/group audience` and the dashboard."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from bot.chat.admission.access.rules import EVERYONE as EVERYONE_ROLE
from bot.chat.rooms import Room, RoomService
from bot.core.platform.permissions import HasChannelPermissions, ServerRole
from bot.core.transcript import plain_name
from locales import Refusal, Texts
from repositories.audience.permissions import EVERYONE, ChannelPermissions, ServerMember
from repositories.audience.predicate import AccessLevel, SharingMode
from repositories.groups.conversations import Conversation
from repositories.storage import GroupStore

# Why one conversation's memory does not show in another: one of them is so, or this reader sees only the second.
Obstacle = Literal["restricted", "open", "linked"] | ServerMember

DECLARATIONS = {"open": SharingMode.OPEN, "restricted": SharingMode.RESTRICTED, "auto": SharingMode.AUTO}


@dataclass(frozen=True)
class SharingReport:
    """Other conversations, sorted by whether their memory shows in one conversation, and its memory in them."""

    both_ways: Sequence[Conversation]
    draws_on: Sequence[Conversation]
    shows_in: Sequence[Conversation]
    not_drawn_on: Mapping[Conversation, Obstacle]
    not_shown_in: Mapping[Conversation, Obstacle]


@dataclass(frozen=True)
class SharingComparison:
    """Compares a conversation with some of the group's. One serves a single request, and remembers what it has read."""

    store: GroupStore
    among: Sequence[Conversation]
    _read_at: dict[tuple[AccessLevel, SharingMode], frozenset[str]] = field(default_factory=dict)

    async def shown_in(self, subject: Conversation) -> list[Conversation]:
        """The others in which the subject's memory shows."""
        reached = await self.store.conversations.reached_by(await self.store.audiences.of_known(subject))
        return [
            each
            for each in self._others(subject)
            if (
                each.id in reached
                if isinstance(each.access, ChannelPermissions)
                else subject.id in await self._readable_in(each, each.access)
            )
        ]

    async def report(self, subject: Conversation) -> SharingReport:
        store, others = self.store, self._others(subject)
        role_id = (await store.audiences.summary()).members_role_id
        drawn_on = await store.conversations.readable_by(await store.audiences.of(subject.id))
        shown_in = {each.id for each in await self.shown_in(subject)}
        return SharingReport(
            [each for each in others if each.id in drawn_on and each.id in shown_in],
            [each for each in others if each.id in drawn_on and each.id not in shown_in],
            [each for each in others if each.id not in drawn_on and each.id in shown_in],
            {each: _obstacle(each, subject, role_id) for each in others if each.id not in drawn_on},
            {each: _obstacle(subject, each, role_id) for each in others if each.id not in shown_in},
        )

    def _others(self, subject: Conversation) -> list[Conversation]:
        """Threads are left out, since each goes with its channel."""
        return [each for each in self.among if each.id != subject.id and not each.parent_id]

    async def _readable_in(self, conversation: Conversation, level: AccessLevel) -> frozenset[str]:
        """What a conversation without permissions of its own draws on. All of one kind draw on the same."""
        if (kind := (level, conversation.sharing)) not in self._read_at:
            audience = replace(await self.store.audiences.of_known(conversation), conversation_id="")
            self._read_at[kind] = await self.store.conversations.readable_by(audience)
        return self._read_at[kind]


def _obstacle(origin: Conversation, destination: Conversation, members_role_id: str | None) -> Obstacle:
    if origin.reach == "restricted" or not isinstance(origin.access, ChannelPermissions):
        return "restricted"
    if destination.sharing is SharingMode.OPEN:
        return "open"
    if destination.access is AccessLevel.PRIVATE:
        return "linked"
    viewed = destination.access if isinstance(destination.access, ChannelPermissions) else EVERYONE
    outsider = origin.access.find_outsider(viewed, members_role_id)
    return "restricted" if outsider is None else outsider


def describe_outsider(outsider: ServerMember, roles: Mapping[str, str], texts: Texts) -> str:
    """Say who it is that keeps two channels apart, as in "someone with only staff"."""
    held = ", ".join(sorted(roles.get(each, each) for each in outsider.role_ids))
    who = f"{'member' if outsider.member_id else 'anyone'}_{'with_roles' if held else 'without_roles'}"
    return texts(f"commands.group.audience.who.{who}", roles=held)


async def declare(store: GroupStore, subject: Conversation, mode: SharingMode, now: int) -> Conversation:
    """Declare a conversation open or restricted, or leave it to its permissions. Return it as it then is."""
    # Declaring open what is open anyway would only keep it so after it has been hidden.
    is_open_anyway = not subject.parent_id and subject.access in (AccessLevel.GROUP, AccessLevel.PUBLIC)
    declared = {SharingMode.OPEN: None if is_open_anyway else True, SharingMode.RESTRICTED: False}.get(mode)
    await store.conversations.declare(subject.id, declared, now)
    return await store.conversations.get(subject.id) or subject


def sharing_warning(subject: Conversation, texts: Texts) -> str:
    """Say what `share_past` will do. Raises `Refusal` if it cannot be done."""
    _require_shareable(subject)
    is_for_all = subject.access is AccessLevel.IMPORTED or subject.reach == "open"
    key = f"commands.group.audience.share.warning.{'everywhere' if is_for_all else 'permitted'}"
    return texts(key, name=plain_name(subject.name))


async def share_past(store: GroupStore, subject: Conversation, texts: Texts) -> str:
    """Let a conversation's past show wherever its present does, and return the confirmation.

    An imported channel has no permissions on any platform, so sharing it also declares it open.
    """
    _require_shareable(subject)
    if subject.access is AccessLevel.IMPORTED:
        await store.conversations.declare(subject.id, True)
    await store.conversations.share_past(subject.id)
    return texts("commands.group.audience.share.done", name=plain_name(subject.name))


def is_shareable(subject: Conversation) -> bool:
    return subject.reach != "restricted" or subject.access is AccessLevel.IMPORTED


def _require_shareable(subject: Conversation) -> None:
    if not is_shareable(subject):
        raise Refusal("commands.group.audience.share.restricted", name=plain_name(subject.name))


def role_names(rooms: RoomService, room: Room) -> dict[str, str]:
    """The roles of the group's server by id, the lowest first. A group that has no server has none."""
    home_id = room.group.home_id or ""
    platform = rooms.access.platform(home_id)
    return {role.id: plain_name(role.name) for role in (platform.roles(home_id) if platform else ())}


async def set_members_role(rooms: RoomService, room: Room, role_id: str) -> None:
    """Choose the role that everyone with any other role has too. The role of everyone stands for none."""
    if role_id != EVERYONE_ROLE and role_id not in role_names(rooms, room):
        raise Refusal("commands.group.audience.not_a_members_role")
    await room.store.audiences.set_members_role(None if role_id == EVERYONE_ROLE else role_id)


def suggest_members_role(platform: HasChannelPermissions, home_id: str) -> ServerRole | None:
    """The role that opens the most channels, if those are at least as many as a stranger can read."""
    channels = Counter(filter(None, platform.permissions(home_id).values()))
    closed = {each: count for each, count in channels.items() if not each.lets_read(ServerMember())}

    def opened_by(role: ServerRole) -> int:
        holder = ServerMember(role_ids=frozenset([role.id]))
        return sum(count for each, count in closed.items() if each.lets_read(holder))

    best = max((role for role in platform.roles(home_id) if not role.moderates), key=opened_by, default=None)
    return best if best and opened_by(best) >= max(1, channels.total() - sum(closed.values())) else None
