"""Finds the group that a conversation belongs to, and keeps what we know of the conversation up to date."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass

from bot.config.chat import LANGUAGE
from bot.config.setting import Settings
from bot.core.clock import Clock
from bot.core.messages import Home, Place, platform_of
from locales import Catalog, Texts
from repositories.conversations import Conversation
from repositories.directory import Mapping
from repositories.groups import Group
from repositories.records import Role
from repositories.storage import GroupStore, Storage


@dataclass(frozen=True, slots=True)
class Room:
    """A mapped conversation as it stands now, with all that its group gives it."""

    group: Group
    mapping: Mapping
    conversation: Conversation
    store: GroupStore
    settings: Settings
    texts: Texts

    @property
    def id(self) -> str:
        return self.conversation.id

    @property
    def is_home(self) -> bool:
        """False for a chat that was linked into the group from elsewhere."""
        return self.conversation.home_id == self.group.home_id

    def role_for(self, role_at_home: Role) -> Role:
        """Running some other chat, or one's own DM, makes nobody an admin of this group."""
        return role_at_home if self.is_home or role_at_home is Role.OWNER else Role.MEMBER


def own_group_id(home: Home) -> str:
    """The id of the group that a home gets by itself. Derived, so that two processes cannot create two."""
    return hashlib.sha256(home.id.encode()).hexdigest()[:16]


class Rooms:
    def __init__(self, storage: Storage, catalog: Catalog, clock: Clock, auto_mapped: Collection[str]) -> None:
        self._storage, self._directory = storage, storage.directory
        self._catalog, self._clock, self._auto_mapped = catalog, clock, auto_mapped

    async def enter(self, place: Place) -> Room | None:
        """The room of a place where something is happening. It is mapped now, if it maps itself."""
        mapping = self._directory.mapping(place.id) or await self._map_by_itself(place)
        if not mapping:
            return None
        store = self._storage.group(mapping.group_id)
        group = await store.profile.get() or await self._heal(mapping, place)
        if group.name != place.home.name and group.id == own_group_id(place.home):
            await self._directory.rename(group.id, place.home.name)
        await store.conversations.save(_describe(place, group))
        return await self.find(place.id)

    async def find(self, conversation_id: str) -> Room | None:
        if not (mapping := self._directory.mapping(conversation_id)):
            return None
        store = self._storage.group(mapping.group_id)
        group, conversation = await store.profile.get(), await store.conversations.get(conversation_id)
        if not group or not conversation:
            return None
        settings = Settings(await store.settings.all(), conversation)
        return Room(group, mapping, conversation, store, settings, self._catalog.texts(settings[LANGUAGE]))

    async def holders(self, conversation_id: str) -> list[GroupStore]:
        """Every group that has messages of this conversation, whatever it is mapped to now."""
        return [self._storage.group(group_id) for group_id in await self._directory.holders(conversation_id)]

    async def observe(self, place: Place) -> None:
        """Take in a new name or visibility, without mapping anything."""
        for store in await self.holders(place.id):
            if group := await store.profile.get():
                await store.conversations.save(_describe(place, group))

    async def lose_sight_of(self, conversation_id: str) -> None:
        """Who can read it is now unknown, and unknown means restricted."""
        for store in await self.holders(conversation_id):
            await store.conversations.set_open(conversation_id, False)

    async def _map_by_itself(self, place: Place) -> Mapping | None:
        if platform_of(place.id) not in self._auto_mapped or self._directory.was_ever_mapped(place.id):
            return None
        group = await self._storage.group(own_group_id(place.home)).profile.ensure(
            place.home.name, place.home.id, self._clock()
        )
        return await self._directory.map(place.id, group, self._clock())

    async def _heal(self, mapping: Mapping, place: Place) -> Group:
        home_id = place.home.id if mapping.group_id == own_group_id(place.home) else None
        return await self._storage.group(mapping.group_id).profile.ensure(mapping.group_name, home_id, self._clock())


def _describe(place: Place, group: Group) -> Conversation:
    is_open = place.is_public and place.home.id == group.home_id
    return Conversation(
        place.id, place.name, place.home.id, place.home.name, place.follows_id, place.is_direct, is_open
    )
