"""Decides what a web principal may see of a group, and which conversation their changes are credited to.

A token stands outside the group's conversations, like a chat that was linked in, and gets what ordinary members can
read. An admin who has signed in gets what they can read themselves.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

from bot.chat.admission.access.askers import Asker
from bot.chat.rooms import Room, build_room
from bot.config.setting import Settings
from bot.core.clock import Clock
from bot.core.messages import ChannelInfo
from bot.core.platform.web_chat import is_api_origin, web_channel, web_home_id
from bot.memory.editor import MemoryEditor
from bot.services.actor import Actor
from bot.web.authentication import Principal
from locales import Catalog, Refusal, Texts
from repositories.audience.predicate import OPERATOR, AccessLevel, Audience, both
from repositories.groups.conversations import Conversation
from repositories.groups.group import Group
from repositories.installation.directory import ConversationMapping
from repositories.memory.facts import Fact
from repositories.memory.story import ConversationStory, TimelineStretch
from repositories.provenance import Provenance
from repositories.storage import GroupStore, Storage

ORIGIN_NAME = "API"


@dataclass(frozen=True)
class GroupAccess:
    """One principal's view of one group, for the API, the dashboard and MCP.

    Its methods raise `Refusal`. What is not theirs to see is refused just as what does not exist.
    """

    principal: Principal
    group: Group
    store: GroupStore
    storage: Storage
    clock: Clock

    @classmethod
    async def begin(cls, principal: Principal, group_id: str, storage: Storage, clock: Clock) -> Self:
        store = storage.group(group_id) if principal.group_id in (None, group_id) else None
        if not store or not (group := await store.profile.get()):
            raise Refusal("api.errors.no_such_group")
        return cls(principal, group, store, storage, clock)

    async def audience(self) -> Audience:
        """The principal's audience in the group as a whole."""
        if self.principal.is_owner:
            return OPERATOR
        if read_access := self.principal.read_access:
            return replace(read_access.audience, conversation_id="")
        return await self.store.audiences.of_outsider()

    def is_inside(self, conversation: Conversation) -> bool:
        """Whether they count as one of the conversation's own readers. Whoever may speak in a web chat does."""
        principal = self.principal
        speaks_there = conversation.home_id == web_home_id(self.group.id) and not principal.is_read_only
        return (
            principal.is_owner
            or speaks_there
            or bool(principal.read_access and conversation.id in principal.read_access.inside)
        )

    async def audience_in(self, conversation: Conversation) -> Audience:
        """Their audience in one conversation. An outsider does not get what the conversation keeps to itself."""
        if not self.is_inside(conversation):
            return await self.audience()
        there = await self.store.audiences.of(conversation.id)
        if not (read_access := self.principal.read_access):
            return there
        # Its usual readers may hold the members' role, which the admin need not.
        return replace(there, can_read=both(there.can_read, read_access.audience.can_read))

    async def audience_at(self, conversation_id: str | None) -> Audience:
        if conversation_id is None:
            return await self.audience()
        return await self.audience_in(await self.conversation(conversation_id))

    async def conversations(self) -> list[Conversation]:
        """The conversations that they may read, including those that have left the group or came from an import."""
        readable = await self.store.conversations.readable_by(await self.audience())
        return [each for each in await self.store.conversations.all() if self._may_read(each, readable)]

    async def conversation(self, conversation_id: str) -> Conversation:
        conversation = await self.store.conversations.get(conversation_id)
        if not conversation and self.principal.is_owner and not self.storage.directory.mapping(conversation_id):
            raise Refusal("api.errors.group_selection_required")
        readable = await self.store.conversations.readable_by(await self.audience())
        if not conversation or not self._may_read(conversation, readable):
            raise Refusal("api.errors.no_such_conversation")
        return conversation

    async def story(self, conversation: Conversation) -> tuple[ConversationStory, list[TimelineStretch]]:
        """The conversation's story, and the stretches of which they must be shown no recap."""
        story = await self.store.scene_recaps.story(await self.store.audiences.of(conversation.id))
        audience = await self.audience_in(conversation)
        return story, await self.store.filtered_messages.withheld_stretches(conversation.id, audience)

    async def settings(self, conversation: Conversation | None = None) -> Settings:
        return Settings(await self.store.settings.all(), conversation)

    async def memory_editor(
        self, conversation: Conversation | None = None, audience: Audience | None = None
    ) -> MemoryEditor:
        """An editor whose changes come from this conversation. With none, they are known to the whole group."""
        self.require_writer()
        if not (origin := conversation):
            await self.store.conversations.save(origin := self._origin)
        provenance = Provenance(origin.id, self.principal.member, self.clock())
        audience = audience or await self.store.audiences.of(origin.id)
        return MemoryEditor(self.store, await self.settings(origin), provenance, self.principal.role, audience)

    async def memory_editor_at(self, conversation_id: str | None) -> MemoryEditor:
        """An editor that sees what `audience_at` does. An outsider's changes are the whole group's, wherever made."""
        conversation = None if conversation_id is None else await self.conversation(conversation_id)
        return await self.memory_editor(conversation if conversation and self.is_inside(conversation) else None)

    async def memory_editor_of(self, fact: Fact, audience: Audience) -> MemoryEditor:
        """An editor for a fact that they were shown.

        A change is made at the fact's origin, and so reaches no further.
        """
        return await self.memory_editor(await self.store.conversations.get(fact.conversation_id), audience)

    async def group_room(self, catalog: Catalog) -> Room:
        """A room that stands for the whole group, for the services that take one."""
        group, origin, settings = self.group, self._origin, await self.settings()
        mapping = ConversationMapping(origin.id, group.id, group.name, 0, 0, None, group.home_id)
        return await build_room(
            catalog, group, mapping, origin, self.store, settings, await self.store.model_keys.all()
        )

    async def actor(self, room: Room, texts: Texts, within: Conversation | None = None) -> Actor:
        """The principal as services know them: in the group's room, or else in one of its conversations."""
        if within:
            settings, readers = await self.settings(within), await self.audience_in(within)
            room = replace(room, conversation=within, settings=settings, readers=readers)
        return Actor(room, Asker(self.principal.member, self.principal.role, role_ids=frozenset()), self.clock(), texts)

    async def open_web_chat(self, name: str, *, even_if_unlinked: bool = False) -> ChannelInfo:
        """The group's web chat of this name, which is begun if it is new."""
        self.require_writer()
        channel, directory = web_channel(self.group, name), self.storage.directory
        is_away = even_if_unlinked and channel.id not in directory.conversations(self.group.id)
        if is_away or not directory.was_ever_mapped(channel.id):
            await directory.map(channel.id, self.group, self.clock())
        self.require_mapped(channel.id)
        return channel

    def require_mapped(self, conversation_id: str) -> None:
        mapping = self.storage.directory.mapping(conversation_id)
        if not mapping or mapping.group_id != self.group.id:
            raise Refusal("api.errors.group_selection_required")

    def require_writer(self) -> None:
        if self.principal.is_read_only:
            raise Refusal("api.errors.read_only")

    def _may_read(self, conversation: Conversation, readable: Collection[str]) -> bool:
        return not is_api_origin(conversation.id) and (conversation.id in readable or self.is_inside(conversation))

    @property
    def _origin(self) -> Conversation:
        """The conversation that group-wide changes come from, since every item needs one.

        It is open, and nobody speaks in it.
        """
        home_id = web_home_id(self.group.id)
        return Conversation(home_id, ORIGIN_NAME, home_id, self.group.name, None, False, AccessLevel.GROUP)
