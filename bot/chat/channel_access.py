"""Keeps the stored access of a server's channels in step with its platform."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from bot.core.locks import KeyedLocks
from bot.core.messages import platform_of
from bot.core.platform.permissions import HasChannelPermissions
from bot.core.platform.protocol import Platform
from repositories.audience.permissions import ChannelPermissions
from repositories.audience.predicate import AccessLevel
from repositories.groups.conversations import Conversation
from repositories.storage import GroupStore


@dataclass(frozen=True)
class ChannelAccessSync:
    """Copies each channel's permissions from its platform into the database whenever they have changed."""

    platforms: Mapping[str, Platform]
    _servers: dict[str, HasChannelPermissions | None] = field(default_factory=dict)  # by platform: the check is slow
    _compared: dict[str, Hashable] = field(default_factory=dict)  # by group: the server's version at the last sync
    _counted: dict[str, int] = field(default_factory=dict)  # by group: how many conversations it had then
    _locks: KeyedLocks = field(default_factory=KeyedLocks)

    def platform(self, home_id: str | None) -> HasChannelPermissions | None:
        name = platform_of(home_id or "")
        if name not in self._servers and (platform := self.platforms.get(name)):
            self._servers[name] = platform if isinstance(platform, HasChannelPermissions) else None
        return self._servers.get(name)

    def version(self, home_id: str | None) -> Hashable | None:
        platform = self.platform(home_id)
        return platform.permissions_version(home_id) if platform and home_id else None

    def note_description(self, group_id: str) -> None:
        """Have the next sync look again, because one of the group's conversations is new or has changed."""
        self._counted.pop(group_id, None)

    async def sync(self, store: GroupStore, group_id: str, home_id: str | None) -> None:
        """Update the stored access: of every conversation if the server has changed, else only of undescribed ones."""
        if not (platform := self.platform(home_id)) or not home_id:
            return
        async with self._locks.hold(group_id):
            count = (await store.audiences.summary()).conversations  # another process may have imported one
            version = platform.permissions_version(home_id)
            has_changed = version != self._compared.get(group_id)
            if version is None or (not has_changed and count == self._counted.get(group_id)):
                return
            self._compared[group_id], self._counted[group_id] = version, count
            try:
                found = await (store.conversations.all() if has_changed else store.conversations.undescribed())
                await _compare(store, platform, home_id, found)
            except BaseException:
                del self._compared[group_id]
                raise


async def _compare(
    store: GroupStore, platform: HasChannelPermissions, home_id: str, found: Sequence[Conversation]
) -> None:
    ours = [each for each in found if each.home_id == home_id and not each.is_direct]
    permissions = platform.permissions(home_id, {key for each in ours for key in (each.id, each.parent_id) if key})
    channels = {key: _to_access(each) for key, each in permissions.items()}
    if changes := {each: access for each in ours if (access := _access(each, channels)) != each.access}:
        await store.conversations.set_access(changes)


def _to_access(permissions: ChannelPermissions | None) -> AccessLevel | ChannelPermissions:
    if not permissions:
        return AccessLevel.UNKNOWN
    return AccessLevel.PUBLIC if permissions.is_public else permissions


def _access(
    conversation: Conversation, channels: Mapping[str, AccessLevel | ChannelPermissions]
) -> AccessLevel | ChannelPermissions:
    """Return the conversation's access. A thread has that of its channel."""
    if access := channels.get(conversation.id) or channels.get(conversation.parent_id or ""):
        return access
    return AccessLevel.IMPORTED if conversation.access is AccessLevel.IMPORTED else AccessLevel.UNKNOWN
