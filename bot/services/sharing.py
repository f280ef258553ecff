"""Explains which of a server's channels share memory with one of them, and suggests its members' role."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from bot.core.platform.permissions import HasChannelPermissions, ServerRole
from repositories.audience.permissions import EVERYONE, ChannelPermissions, ServerMember
from repositories.audience.predicate import SharingMode
from repositories.groups.conversations import Conversation
from repositories.storage import GroupStore

# Why one conversation's memory does not show in another: one of them is so, or this reader sees only the second.
Obstacle = Literal["restricted", "open"] | ServerMember


@dataclass(frozen=True)
class SharingReport:
    """A server's other channels, sorted by whether their memory shows in one channel, and its memory in them."""

    both_ways: Sequence[Conversation]
    draws_on: Sequence[Conversation]
    shows_in: Sequence[Conversation]
    not_drawn_on: Mapping[Conversation, Obstacle]
    not_shown_in: Mapping[Conversation, Obstacle]


async def report_sharing(store: GroupStore, subject: Conversation, among: Collection[str]) -> SharingReport:
    """Compare `subject` with the conversations whose ids are in `among`. Threads are not listed."""
    audience, role_id = await store.audiences.of(subject.id), (await store.audiences.summary()).members_role_id
    drawn_on, shown_in = await store.conversations.readable_by(audience), await store.conversations.reached_by(audience)
    others = [
        each
        for each in await store.conversations.all()
        if each.id in among and each.id != subject.id and each.home_id == subject.home_id and not each.parent_id
    ]
    return SharingReport(
        [each for each in others if each.id in drawn_on and each.id in shown_in],
        [each for each in others if each.id in drawn_on and each.id not in shown_in],
        [each for each in others if each.id not in drawn_on and each.id in shown_in],
        {each: _obstacle(each, subject, role_id) for each in others if each.id not in drawn_on},
        {each: _obstacle(subject, each, role_id) for each in others if each.id not in shown_in},
    )


def _obstacle(origin: Conversation, destination: Conversation, members_role_id: str | None) -> Obstacle:
    if origin.reach == "restricted" or not isinstance(origin.access, ChannelPermissions):
        return "restricted"
    if destination.sharing is SharingMode.OPEN:
        return "open"
    viewed = destination.access if isinstance(destination.access, ChannelPermissions) else EVERYONE
    outsider = origin.access.find_outsider(viewed, members_role_id)
    return "restricted" if outsider is None else outsider


def suggest_members_role(platform: HasChannelPermissions, home_id: str) -> ServerRole | None:
    """The role that opens the most channels, if those are at least as many as a stranger can read."""
    channels = Counter(filter(None, platform.permissions(home_id).values()))
    closed = {each: count for each, count in channels.items() if not each.lets_read(ServerMember())}

    def opened_by(role: ServerRole) -> int:
        holder = ServerMember(role_ids=frozenset([role.id]))
        return sum(count for each, count in closed.items() if each.lets_read(holder))

    best = max((role for role in platform.roles(home_id) if not role.moderates), key=opened_by, default=None)
    return best if best and opened_by(best) >= max(1, channels.total() - sum(closed.values())) else None
