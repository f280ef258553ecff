"""Works out the audience of a reply, of a private answer, and of someone outside the group's conversations."""

from dataclasses import replace

from repositories.audience.permission_sets import PermissionSets, PermissionSummary, load_sets, load_summary
from repositories.audience.permissions import EVERYONE, NONE, ChannelPermissions, ServerMember
from repositories.audience.predicate import AccessLevel, Audience, SharingMode, both
from repositories.db.scope import GroupRepository
from repositories.groups.conversations import Conversation, ConversationRepository
from repositories.messages.bridges import BridgeRepository

UNUSED_SETS = """FROM permission_sets WHERE group_id = :group AND number NOT IN (
    SELECT MAX(number) FROM permission_sets WHERE group_id = :group
    UNION SELECT access FROM conversations WHERE group_id = :group
    UNION SELECT access FROM provenance WHERE group_id = :group AND access IS NOT NULL
    UNION SELECT access FROM documents WHERE group_id = :group AND access IS NOT NULL)"""


class AudienceResolver(GroupRepository):
    """Builds an `Audience` from the group's stored permissions and its admins' declarations."""

    async def summary(self) -> PermissionSummary:
        return await load_summary(self._db)

    async def of(self, conversation_id: str) -> Audience:
        """Return the audience of a reply in this conversation: everyone who would see it."""

        async def load() -> Audience:
            conversation = await ConversationRepository(self._db).get(conversation_id)
            return await self.of_known(conversation) if conversation else Audience(conversation_id)

        return await self._db.cached(("audience", conversation_id), load)

    async def of_known(self, conversation: Conversation) -> Audience:
        access, sets = conversation.access, await self._sets()
        if conversation.sharing is SharingMode.OPEN and access is not AccessLevel.GROUP:
            can_read = sets.readable_in(EVERYONE)  # its replies are recalled everywhere
        elif isinstance(access, ChannelPermissions):
            can_read = sets.readable_in(access)
        elif access is AccessLevel.GROUP:
            can_read = (await self.of_outsider()).can_read
        elif access is AccessLevel.PRIVATE:  # whoever linked it has agreed to this
            can_read = sets.readable_by(_ordinary_member(sets))
        else:
            can_read = sets.readable_in(EVERYONE)
        # The people of a bridged room have no roles.
        if isinstance(access, ChannelPermissions) and await BridgeRepository(self._db).of(conversation.id):
            can_read = both(can_read, (await self.of_outsider()).can_read)
        channel = {"open": EVERYONE, "permitted": access, "restricted": None}[conversation.reach]
        return Audience(
            conversation.id, can_read, sets.within(channel) if isinstance(channel, ChannelPermissions) else ""
        )

    async def of_member(self, reader: ServerMember, here: Conversation) -> Audience:
        """Return the audience of an answer that one member of the server alone sees."""
        can_read_here = not isinstance(here.access, ChannelPermissions) or here.access.lets_read(reader)
        can_read = (await self._sets()).readable_by(reader)
        return replace(await self.of(here.id), conversation_id=here.id if can_read_here else "", can_read=can_read)

    async def of_outsider(self) -> Audience:
        """Return the audience that sees only what ordinary members can read.

        A group that belongs to no server has no platform to ask about an imported channel, and was given it to read.
        """
        sets, index = await self._sets(), AccessLevel.IMPORTED - 1
        flags = sets.readable_by(_ordinary_member(sets))
        return Audience("", flags if (await self.summary()).is_a_server else f"{flags[:index]}1{flags[index + 1 :]}")

    async def set_members_role(self, role_id: str | None) -> None:
        sql = "UPDATE groups SET members_role_id = :role WHERE id = :group"
        await self._db.write_cached(lambda tx: tx.execute(sql, role=role_id))

    async def drop_unused_sets(self) -> None:
        """Delete unused permission sets. The last one stays, so that no number is ever given out twice."""
        if (await self.summary()).token and await self._db.fetch(f"SELECT 1 {UNUSED_SETS} LIMIT 1"):
            await self._db.execute(f"DELETE {UNUSED_SETS}")

    async def _sets(self) -> PermissionSets:
        return await load_sets(self._db, await self.summary())


def _ordinary_member(sets: PermissionSets) -> ServerMember:
    return ServerMember(role_ids=frozenset([sets.members_role_id]) if sets.members_role_id else NONE)
