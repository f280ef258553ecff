"""One visitor in one group: what they may see of it, and where their changes come from.

A visitor stands outside the group's conversations, like a chat that was linked in, and so gets its open memory. Only
of a conversation that they are inside do they see everything.
"""

from dataclasses import dataclass
from typing import Self

from bot.chat.rooms import Room, furnish
from bot.config.setting import Settings
from bot.core.clock import Clock
from bot.core.messages import Place
from bot.core.streams import web_home_id, web_place
from bot.memory.keeper import Keeper
from bot.web.visitors import Visitor
from locales import Catalog, Refusal
from repositories.audience import Audience
from repositories.conversations import Conversation
from repositories.directory import Mapping
from repositories.facts import Fact
from repositories.groups import Group
from repositories.provenance import Provenance
from repositories.storage import GroupStore, Storage
from repositories.story import Story, Stretch

EVERYTHING, OPEN_MEMORY = Audience(None), Audience("")
DESK_NAME = "API"


@dataclass(frozen=True)
class Visit:
    """Its methods raise `Refusal`. What is not theirs to see is refused just as what does not exist."""

    visitor: Visitor
    group: Group
    store: GroupStore
    storage: Storage
    clock: Clock

    @classmethod
    async def begin(cls, visitor: Visitor, group_id: str, storage: Storage, clock: Clock) -> Self:
        store = storage.group(group_id) if visitor.group_id in (None, group_id) else None
        if not store or not (group := await store.profile.get()):
            raise Refusal("api.errors.no_such_group")
        return cls(visitor, group, store, storage, clock)

    @property
    def audience(self) -> Audience:
        """For the group as a whole."""
        return EVERYTHING if self.visitor.is_owner else OPEN_MEMORY

    def is_inside(self, conversation: Conversation) -> bool:
        """Whoever may speak in the group's web chats is inside them."""
        speaks_there = conversation.home_id == web_home_id(self.group.id) and not self.visitor.is_read_only
        return self.visitor.is_owner or speaks_there or conversation.id in self.visitor.inside

    def audience_in(self, conversation: Conversation) -> Audience:
        """An outsider does not get what an open conversation said while it was restricted."""
        return Audience(conversation.id) if self.is_inside(conversation) else OPEN_MEMORY

    async def audience_at(self, conversation_id: str | None) -> Audience:
        return self.audience if conversation_id is None else self.audience_in(await self.conversation(conversation_id))

    async def conversations(self) -> list[Conversation]:
        """Those that they may read, including those that have left the group or came from an import."""
        return [each for each in await self.store.conversations.all() if self._may_read(each)]

    async def conversation(self, conversation_id: str) -> Conversation:
        conversation = await self.store.conversations.get(conversation_id)
        if not conversation and self.visitor.is_owner and not self.storage.directory.mapping(conversation_id):
            raise Refusal("api.errors.group_selection_required")
        if not conversation or not self._may_read(conversation):
            raise Refusal("api.errors.no_such_conversation")
        return conversation

    async def story(self, conversation: Conversation) -> tuple[Story, list[Stretch]]:
        """With the stretches of which they must be shown no recap."""
        story = await self.store.recaps.story(Audience(conversation.id))
        return story, await self.store.onlooking.withheld_stretches(conversation.id, self.audience_in(conversation))

    async def settings(self, conversation: Conversation | None = None) -> Settings:
        return Settings(await self.store.settings.all(), conversation)

    async def keeper(self, conversation: Conversation | None = None) -> Keeper:
        """With no conversation, what it saves is known to the whole group."""
        self.require_writer()
        if not (origin := conversation):
            await self.store.conversations.save(origin := self._desk)
        provenance = Provenance(origin.id, self.visitor.member, self.clock())
        return Keeper(self.store, await self.settings(origin), provenance, self.visitor.role)

    async def keeper_at(self, conversation_id: str | None) -> Keeper:
        """One that sees what `audience_at` does. An outsider's has only the open memory, wherever they point."""
        conversation = None if conversation_id is None else await self.conversation(conversation_id)
        return await self.keeper(conversation if conversation and self.is_inside(conversation) else None)

    async def keeper_of(self, fact: Fact) -> Keeper:
        """For a fact that they have been shown. A change is made where it came from, and so reaches no further."""
        return await self.keeper(await self.store.conversations.get(fact.conversation_id))

    async def desk_room(self, catalog: Catalog) -> Room:
        """For the services that take a room."""
        group, desk, settings = self.group, self._desk, await self.settings()
        mapping = Mapping(desk.id, group.id, group.name, 0, 0, None, group.home_id)
        return await furnish(catalog, group, mapping, desk, self.store, settings, await self.store.model_keys.all())

    async def take_a_seat(self, name: str) -> Place:
        """The group's web chat of this name, which is begun if it is new."""
        self.require_writer()
        place, directory = web_place(self.group, name), self.storage.directory
        if not directory.was_ever_mapped(place.id):
            await directory.map(place.id, self.group, self.clock())
        self.require_mapped(place.id)
        return place

    def require_mapped(self, conversation_id: str) -> None:
        mapping = self.storage.directory.mapping(conversation_id)
        if not mapping or mapping.group_id != self.group.id:
            raise Refusal("api.errors.group_selection_required")

    def require_writer(self) -> None:
        if self.visitor.is_read_only:
            raise Refusal("api.errors.read_only")

    def _may_read(self, conversation: Conversation) -> bool:
        return conversation.id != self._desk.id and (conversation.is_open or self.is_inside(conversation))

    @property
    def _desk(self) -> Conversation:
        """Every item needs an origin. This one is open, and nobody can speak in it."""
        home_id = web_home_id(self.group.id)
        return Conversation(home_id, DESK_NAME, home_id, self.group.name, None, False, is_open=True)
