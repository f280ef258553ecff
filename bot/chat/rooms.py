"""Finds the group that a conversation belongs to, and keeps what we know of the conversation up to date."""

import hashlib
from collections import abc
from dataclasses import dataclass, field, replace
from zoneinfo import ZoneInfo

from bot.chat.channel_access import ChannelAccessSync
from bot.config.chat import LANGUAGE, zone_of
from bot.config.model_choices import may_use_own_keys
from bot.config.setting import Settings
from bot.core.clock import Clock
from bot.core.log import Log
from bot.core.messages import ChannelInfo, ChatWorkspace, platform_of
from bot.core.platform.errors import PlatformError
from bot.core.platform.history import history_of
from bot.core.platform.protocol import Platform
from locales import Catalog, Texts
from repositories.audience.permissions import ChannelPermissions
from repositories.audience.predicate import NO_HORIZON, AccessLevel, Audience
from repositories.groups.conversations import Conversation
from repositories.groups.group import Group
from repositories.groups.model_keys import StoredModelKey
from repositories.installation.directory import ConversationMapping
from repositories.personas.personas import Persona
from repositories.personas.player_characters import Cast
from repositories.records import AuthorKind, Member, Role
from repositories.storage import GroupStore, Storage

log = Log(__name__)


@dataclass(frozen=True, slots=True)
class Room:
    """Bundles a mapped conversation with its group's settings, store and personas, as they were when it was loaded."""

    group: Group
    mapping: ConversationMapping
    conversation: Conversation
    store: GroupStore
    settings: Settings
    texts: Texts
    readers: Audience  # everyone who sees a reply here
    horizon: int = NO_HORIZON  # for a reply that is redone
    model_keys: abc.Sequence[StoredModelKey] = ()  # only if a choice of model may call for them
    personas: abc.Sequence[Persona] = ()  # besides the bot itself
    persona_id: str | None = None  # whose turn it is, in a group that has personas
    chosen_texts: abc.Mapping[str, Texts] = field(default_factory=dict)  # by the id of a member who chose a language
    cast: Cast = field(default_factory=Cast)  # the characters that members play here

    @property
    def id(self) -> str:
        return self.conversation.id

    @property
    def audience(self) -> Audience:
        if self.horizon == NO_HORIZON and not self.persona_id:
            return self.readers
        return replace(self.readers, horizon=self.horizon, persona_id=self.persona_id)

    @property
    def shows_history(self) -> bool:
        """False in a turn for someone who cannot read the conversation's history."""
        return self.readers.conversation_id == self.id

    @property
    def zone(self) -> ZoneInfo:
        return zone_of(self.settings)

    @property
    def is_home(self) -> bool:
        """False for a chat that was linked into the group from elsewhere."""
        return self.conversation.home_id == self.group.home_id

    def texts_for(self, member: Member, of_client: Texts | None = None) -> Texts:
        """Return the texts for a message to one member. `texts` is for what the group shares, such as the prompt."""
        return self.chosen_texts.get(member.id) or of_client or self.texts

    def role_for(self, role_at_home: Role) -> Role:
        """Return someone's role in this group. Being admin of a linked chat or of one's own DM does not count."""
        return role_at_home if self.is_home or role_at_home is Role.OWNER else Role.MEMBER


def own_group_id(workspace: ChatWorkspace) -> str:
    """Return the id of a workspace's automatic group. It is derived, so that two processes cannot create two groups."""
    return hashlib.sha256(workspace.id.encode()).hexdigest()[:16]


async def message_link(room: Room, platform: Platform, conversation_id: str, message_id: str) -> str | None:
    """Return a message's URL for readers on this platform. They may have no account on any other."""
    if platform_of(conversation_id) != platform.name:
        return None
    conversation = await room.store.conversations.get(conversation_id)
    return platform.link(conversation, message_id) if conversation else None


async def build_room(
    catalog: Catalog,
    group: Group,
    mapping: ConversationMapping,
    conversation: Conversation,
    store: GroupStore,
    settings: Settings,
    keys: abc.Sequence[StoredModelKey],
) -> Room:
    """Build a room, loading its group's personas, and its members' languages and characters."""
    texts, personas = catalog.texts(settings[LANGUAGE]), await store.personas.all()
    # An archive may name a language that this installation lacks.
    chosen = {
        member: own for member, tag in (await store.members.languages()).items() if (own := catalog.preferred([tag]))
    }
    room = Room(group, mapping, conversation, store, settings, texts, await store.audiences.of_known(conversation))
    cast = await store.player_characters.cast(conversation.id)
    return replace(room, model_keys=keys, personas=personas, chosen_texts=chosen, cast=cast)


class RoomService:
    """Loads and caches rooms, maps new channels to groups, and records changes to channels."""

    def __init__(
        self, storage: Storage, platforms: abc.Mapping[str, Platform], catalog: Catalog, clock: Clock, auto_map: str
    ) -> None:
        self._storage, self._directory, self._platforms = storage, storage.directory, platforms
        self.catalog, self._clock, self._auto_map = catalog, clock, auto_map
        self.access = ChannelAccessSync(platforms)

    async def resolve_or_map(self, channel: ChannelInfo) -> Room | None:
        """Return the channel's room, mapping the channel first if it is new and maps automatically."""
        if (chat := self.mapped_with(channel)) is not channel and not await self._map_topic(channel, chat):
            return None
        if not (mapping := self._directory.mapping(channel.id) or await self._auto_map_channel(channel)):
            return None
        visibility = (channel.follows_id, channel.parent_id, channel.is_direct, channel.is_public, channel.is_masked)
        as_described = (channel.id, channel.name, channel.workspace, visibility)
        await self._storage.group(mapping.group_id).cached(as_described, lambda: self._record_channel(channel, mapping))
        return await self.find(channel.id)

    async def map_channels(self, room: Room) -> None:
        """Map the channels of the room's server that belong to its group, though nobody has spoken in them yet."""
        history = history_of(self._platforms.get(platform_of(room.id)))
        if not history or not room.is_home or room.conversation.is_direct:
            return
        for channel in (each.info for each in history.channels(room.conversation.home_id)):
            is_new = not channel.is_masked and not self._directory.mapping(channel.id)
            if is_new and self.belongs_to(channel, room.group) and await self._auto_map_channel(channel):
                await self._describe(room.group, channel, is_at_home=True)
        await self.access.sync(room.store, room.group.id, room.group.home_id)  # once, as there may be hundreds

    async def find(self, conversation_id: str) -> Room | None:
        if not (mapping := self._directory.mapping(conversation_id)):
            return None
        version = self.access.version(mapping.group_home_id)
        room = await self._storage.group(mapping.group_id).cached(mapping, lambda: self._load(mapping), version)
        return await self._as_guest(mapping.guest_id, room) if room and mapping.guest_id else room

    async def private_audience(self, room: Room, member: Member, role_ids: frozenset[str] | None = None) -> Audience:
        """Return the audience of an answer that only this member sees.

        `role_ids` are theirs in the room's own server, if known. Raises `PlatformError` if their roles cannot be told.
        """
        home_id = room.group.home_id or ""
        platform = self.access.platform(home_id) if platform_of(member.id) == platform_of(home_id) else None
        if room.mapping.guest_id or not platform or not (await room.store.audiences.summary()).is_a_server:
            return room.audience
        reader = await platform.reader(home_id, member.id, role_ids if room.is_home else None)
        return await room.store.audiences.of_member(reader, room.conversation) if reader else room.audience

    async def may_read_history(self, room: Room, member: Member, role_ids: frozenset[str] | None = None) -> bool:
        """False for someone who sees the room's channel but not its history, or whose roles cannot be told."""
        access = room.conversation.access
        if not isinstance(access, ChannelPermissions) or not access.history or access.find_outsider(access) is None:
            return True
        try:
            is_known = member.kind is not AuthorKind.BOT  # a proxy's post does not say whose it is
            return is_known and (await self.private_audience(room, member, role_ids)).conversation_id == room.id
        except PlatformError:
            return False

    async def stores_with_messages(
        self, conversation_id: str, other_than: Room | None = None, *, or_thread: bool = False
    ) -> list[GroupStore]:
        """Return the store of every group that has messages of this conversation, whatever it is mapped to now."""
        group_ids = await self._directory.groups_with_conversation(conversation_id, or_thread=or_thread)
        return [self._storage.group(each) for each in group_ids if not other_than or each != other_than.group.id]

    async def update_channel(self, channel: ChannelInfo) -> None:
        """Record a channel's new name or visibility, and that the bot is back if it was away. Nothing new is mapped."""
        if self._directory.is_suspended(channel.id):
            await self._directory.resume(channel.id, self._clock())
        for group_id in await self._directory.groups_with_conversation(channel.id):
            if group := await self._storage.group(group_id).profile.get():  # an imported group may have no home yet
                await self._save(group, channel, group.home_id in (channel.workspace.id, None))

    async def mark_visibility_unknown(self, conversation_id: str) -> None:
        """Record that the conversation was deleted, so that who could read it is no longer known."""
        for group_id in await self._directory.groups_with_conversation(conversation_id, or_thread=True):
            store = self._storage.group(group_id)
            await store.conversations.mark_deleted(conversation_id)
            if group := await store.profile.get():
                await self.access.sync(store, group_id, group.home_id)

    async def sync_access(self, home_id: str) -> None:
        for group in await self._directory.groups_at(home_id):
            await self.access.sync(self._storage.group(group.id), group.id, home_id)

    async def sync_channels(self, home_id: str, channels: abc.Sequence[ChannelInfo]) -> None:
        """Update a workspace's permissions and channels. `channels` are all that it has now."""
        await self.sync_access(home_id)
        for channel in channels:
            await self.update_channel(channel)

    async def leave_homes(self, is_left: abc.Callable[[str], bool]) -> None:
        """Archive what belongs to the homes that the bot is no longer in."""
        for home_id in filter(is_left, await self._directory.homes()):
            await self._directory.suspend(home_id)

    def conversations_of(self, group: Group) -> list[str]:
        return self._directory.conversations(group.id)

    def is_auto_mapped(self, channel: ChannelInfo) -> bool:
        return platform_of(channel.id) == self._auto_map

    def belongs_to(self, channel: ChannelInfo, group: Group) -> bool:
        """Whether the channel is in the group, or will be once it is mapped automatically."""
        if self._directory.was_ever_mapped(channel.id):
            return (mapping := self._directory.mapping(channel.id)) is not None and mapping.group_id == group.id
        return self.is_auto_mapped(channel) and own_group_id(channel.workspace) == group.id

    def mapped_with(self, channel: ChannelInfo) -> ChannelInfo:
        """Return what is enabled, linked and unlinked for this channel: a topic's whole chat, or else itself."""
        if channel.parent_id != channel.workspace.id or not self.is_by_invitation(channel):
            return channel
        return ChannelInfo(channel.workspace.id, channel.workspace.name, channel.workspace, is_public=True)

    def is_by_invitation(self, channel: ChannelInfo) -> bool:
        return self._platforms[platform_of(channel.id)].traits.is_by_invitation

    async def is_in_home(self, member_id: str, group: Group) -> bool:
        """Whether the member is in the group's own server or chat. Raises `PlatformError` if that cannot be told."""
        platform = self._platforms.get(platform_of(group.home_id or ""))
        return bool(platform and group.home_id and await platform.has_member(group.home_id, member_id))

    async def link(self, room: Room, conversation_id: str, message_id: str) -> str | None:
        """Return the URL of a message of this room's group, if the room's readers can open it."""
        platform = self._platforms.get(platform_of(room.id))
        return await message_link(room, platform, conversation_id, message_id) if platform else None

    async def _record_channel(self, channel: ChannelInfo, mapping: ConversationMapping) -> None:
        """Save the channel's description.

        Any change empties the group's cache, so only a call that changed nothing stays cached.
        """
        store = self._storage.group(mapping.group_id)
        group = await store.profile.get() or await self._restore_group(mapping)
        if group.name != channel.workspace.name and group.id == own_group_id(channel.workspace):
            await self._directory.rename(group.id, channel.workspace.name)
        await self._save(group, channel, channel.workspace.id == group.home_id)

    async def _save(self, group: Group, channel: ChannelInfo, is_at_home: bool) -> None:
        if await self._describe(group, channel, is_at_home):
            await self.access.sync(self._storage.group(group.id), group.id, group.home_id)

    async def _describe(self, group: Group, channel: ChannelInfo, is_at_home: bool) -> bool:
        """Store a channel's description, and return whether it changed. Its permissions come with the next sync."""
        store, workspace = self._storage.group(group.id), channel.workspace
        access = {True: AccessLevel.GROUP, False: AccessLevel.PRIVATE, None: AccessLevel.UNKNOWN}[
            is_at_home and channel.is_public
        ]
        known = await store.conversations.get(channel.id) if channel.is_masked else None
        name = known.name if known and known.name != known.id else channel.name
        described = Conversation(
            channel.id,
            name,
            workspace.id,
            workspace.name,
            channel.follows_id,
            channel.is_direct,
            access,
            channel.parent_id,
        )
        if has_changed := await store.conversations.save(described):
            self.access.note_description(group.id)
        return has_changed

    async def _load(self, mapping: ConversationMapping) -> Room | None:
        store = self._storage.group(mapping.group_id)
        if mapping.group_home_id and (platform := self.access.platform(mapping.group_home_id)):
            await platform.wait_for_permissions(mapping.group_home_id)
        await self.access.sync(store, mapping.group_id, mapping.group_home_id)
        group, conversation = await store.profile.get(), await store.conversations.get(mapping.conversation_id)
        if not group or not conversation:
            return None
        settings = Settings(await store.settings.all(), conversation)
        keys = await store.model_keys.all() if may_use_own_keys(settings) else ()
        return await build_room(self.catalog, group, mapping, conversation, store, settings, keys)

    async def _as_guest(self, guest_id: str, room: Room) -> Room | None:
        """Give a DM that has selected a server the reading rights of its person, or unlink it if they have left."""
        home_id = room.group.home_id or ""
        try:
            if platform := self.access.platform(home_id):
                if reader := await platform.reader(home_id, guest_id, None):
                    return replace(room, readers=await room.store.audiences.of_member(reader, room.conversation))
            elif await self.is_in_home(guest_id, room.group):
                return room
        except PlatformError as error:
            log.warning("membership_unknown", conversation=room.id, cause=error)
        else:
            await self._directory.unlink(room.id)
        return None

    async def _map_topic(self, topic: ChannelInfo, chat: ChannelInfo) -> bool:
        """Give a topic the mapping of its chat, and return whether that has one."""
        if (room := await self.resolve_or_map(chat)) and not self._directory.mapping(topic.id):
            await self._directory.map(topic.id, room.group, room.mapping.history_from)
        return room is not None

    async def _auto_map_channel(self, channel: ChannelInfo) -> ConversationMapping | None:
        now = self._clock()
        if self._directory.is_suspended(channel.id):
            await self._directory.resume(channel.id, now)
        elif self.is_auto_mapped(channel) and not self._directory.was_ever_mapped(channel.id):
            # A thread goes with its channel.
            if channel.parent_id and self._directory.was_ever_mapped(channel.parent_id):
                parent = self._directory.mapping(channel.parent_id)
                group = parent and await self._storage.group(parent.group_id).profile.get()
            else:
                profile = self._storage.group(own_group_id(channel.workspace)).profile
                group = await profile.ensure(channel.workspace.name, channel.workspace.id, now)
            if group:
                await self._directory.map(channel.id, group, now, with_its_past=True)
        return self._directory.mapping(channel.id)

    async def _restore_group(self, mapping: ConversationMapping) -> Group:
        profile = self._storage.group(mapping.group_id).profile
        return await profile.ensure(mapping.group_name, mapping.group_home_id, self._clock())
