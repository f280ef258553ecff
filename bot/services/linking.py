"""Links a conversation to a group from inside it, for `/group`."""

from dataclasses import dataclass

from bot.chat.rooms import Room, RoomService, own_group_id
from bot.core.clock import DAY
from bot.core.messages import ChannelInfo, ChatWorkspace, CommandCaller, platform_of
from bot.core.platform.web_chat import WEB
from bot.core.transcript import one_line
from locales import Refusal
from repositories.audience.permissions import ChannelPermissions
from repositories.audience.predicate import AccessLevel
from repositories.groups.group import Group, new_group_id
from repositories.records import Role
from repositories.storage import Storage

INVITE_LIFETIME = DAY
LONGEST_NAME = 100


@dataclass(frozen=True)
class GroupLinkService:
    """Creates groups, issues invites, and links conversations. The caller checks that whoever asks runs the chat."""

    storage: Storage
    rooms: RoomService

    async def create(self, who: CommandCaller, name: str) -> Group:
        _require_movable(who.channel)
        self._require_no_invitation(who)
        if not self._may_start_a_group(who):
            raise Refusal("groups.only_the_owner_creates")
        if not 0 < len(name := one_line(name)) <= LONGEST_NAME:
            raise Refusal("groups.bad_name", limit=LONGEST_NAME)
        existing = await self.storage.directory.groups()
        if any(group.name.casefold() == name.casefold() and group in existing for group in await self._own_groups(who)):
            raise Refusal("groups.name_taken")
        group = await self.storage.group(new_group_id()).profile.ensure(name, who.channel.workspace.id, who.at)
        await self._link(who, group)
        return group

    async def choices(self, who: CommandCaller) -> list[Group]:
        """The groups to suggest. A person may also select a server in which they have never spoken."""
        spoken_in = await self.storage.directory.groups_of(who.member.id) if who.channel.is_direct else set()
        visited = [
            group for group in await self._visitable(who) if group.id in spoken_in and await self._may_visit(who, group)
        ]
        return list(dict.fromkeys([*await self._own_groups(who), *visited]))

    async def select(self, who: CommandCaller, id_or_name: str) -> Group:
        """Link this chat to the named group. One that is not theirs to select is refused as if it did not exist."""
        _require_movable(who.channel)
        self._require_no_invitation(who)
        matches: dict[Group, str | None] = dict.fromkeys(groups_named(await self._own_groups(who), id_or_name))
        for group in groups_named(await self._visitable(who), id_or_name):
            if (
                group not in matches
                and await self._may_visit(who, group)
                and await self.rooms.is_in_home(who.member.id, group)
            ):
                matches[group] = who.member.id
        if len(matches) != 1:
            raise Refusal("groups.several" if matches else "groups.unknown")
        [(group, guest_id)] = matches.items()
        group = await self.storage.group(group.id).profile.ensure(group.name, group.home_id, who.at)
        await self._link(who, group, guest_id)
        return group

    async def invite(self, who: CommandCaller, room: Room, makes_open: bool) -> str:
        is_personal = who.channel.is_direct and who.role is not Role.OWNER
        return await room.store.invites.issue(makes_open, is_personal, who.at + INVITE_LIFETIME)

    async def redeem(self, who: CommandCaller, code: str) -> Group:
        _require_movable(who.channel)
        invitation = await self.storage.invites.redeem(code, who.at)
        if not invitation or not (group := await self.storage.group(invitation.group_id).profile.get()):
            raise Refusal("groups.bad_code")
        if invitation.is_personal:  # anyone can open a DM, so its code gives no more than a stranger has
            self._require_no_invitation(who)
        await self._link(who, group)
        if invitation.makes_open:
            await self.storage.group(group.id).conversations.declare(self.rooms.mapped_with(who.channel).id, True)
        return group

    async def unlink(self, channel: ChannelInfo) -> None:
        _require_movable(channel)
        await self.storage.directory.unlink(self.rooms.mapped_with(channel).id)

    async def evict_outsiders(self, room: Room) -> int:
        """Unlink what was linked in from other workspaces, and return how many conversations that was."""
        mapped, homes = self.rooms.conversations_of(room.group), (room.group.home_id, room.conversation.home_id)
        outsiders = [
            each for each in await room.store.conversations.all() if each.id in mapped and each.home_id not in homes
        ]
        for conversation in outsiders:
            await self.storage.directory.unlink(conversation.id)
        return len(outsiders)

    async def _link(self, who: CommandCaller, group: Group, guest_id: str | None = None) -> None:
        if not who.channel.is_direct:
            await self.storage.group(group.id).profile.adopt_home(who.channel.workspace.id)
        chat_id = self.rooms.mapped_with(who.channel).id
        store, earlier = self.storage.group(group.id), await self.rooms.find(chat_id)
        if who.channel.workspace.id != group.home_id:  # an earlier invite's word does not hold for this link
            await store.conversations.declare(chat_id, None)
        elif earlier and earlier.is_home:  # to its members it is the same place, so their refusal moves with it
            for member in await earlier.store.members.opted_out():
                await store.members.opt_out(member, who.at)
        await self.storage.directory.map(chat_id, group, who.at, guest_id=guest_id)
        await self.rooms.resolve_or_map(who.channel)

    async def _may_visit(self, who: CommandCaller, group: Group) -> bool:
        """Whether they may link to this group: a server's main one, or another with a channel that they can read."""
        home_id, store = group.home_id or "", self.storage.group(group.id)
        if group.id == own_group_id(ChatWorkspace(home_id, group.name)):
            return True
        mapped = self.rooms.conversations_of(group)
        accesses = {each.access for each in await store.conversations.all() if each.id in mapped and not each.parent_id}
        if not accesses.isdisjoint((AccessLevel.GROUP, AccessLevel.PUBLIC)):
            return True
        platform = self.rooms.access.platform(home_id)
        reader = await platform.reader(home_id, who.member.id, None) if platform else None
        return bool(
            reader and any(isinstance(each, ChannelPermissions) and each.lets_read(reader) for each in accesses)
        )

    async def _own_groups(self, who: CommandCaller) -> list[Group]:
        """The groups of the caller's workspace, or all groups for the owner."""
        workspace, groups = who.channel.workspace, await self.storage.directory.groups()
        found = [group for group in groups if group.home_id == workspace.id or who.role is Role.OWNER]
        if self._may_start_a_group(who) and all(group.home_id != workspace.id for group in groups):
            found.append(Group(own_group_id(workspace), workspace.name, workspace.id))
        return found

    async def _visitable(self, who: CommandCaller) -> list[Group]:
        """The groups that a person could ask about in private, if they are in the group's workspace."""
        if not who.channel.is_direct:
            return []
        platform, homes = platform_of(who.channel.id), set(await self.storage.directory.homes())
        groups = await self.storage.directory.groups()
        return [group for group in groups if group.home_id in homes and platform_of(group.home_id or "") == platform]

    def _require_no_invitation(self, who: CommandCaller) -> None:
        if who.role is not Role.OWNER and self.rooms.is_by_invitation(who.channel):
            raise Refusal("groups.by_invitation")

    def _may_start_a_group(self, who: CommandCaller) -> bool:
        """Whether they may create a group, which spends the operator's key.

        Being admin of one's own DM is not enough.
        """
        return who.role is Role.OWNER or not who.channel.is_direct or self.rooms.is_auto_mapped(who.channel)


def _require_movable(channel: ChannelInfo) -> None:
    """A web chat's address names its group, so nobody could reach it in another group, or in none."""
    if platform_of(channel.id) == WEB:
        raise Refusal("groups.web_chat_stays")


def groups_named(groups: list[Group], id_or_name: str) -> list[Group]:
    wanted = id_or_name.strip().casefold()
    return [group for group in groups if wanted in (group.id, group.name.casefold())]
