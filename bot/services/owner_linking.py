"""Links a conversation to a group from outside it, for the command line and the API."""

from dataclasses import dataclass, replace

from repositories.audience.predicate import AccessLevel
from repositories.groups.conversations import Conversation
from repositories.groups.group import Group
from repositories.storage import Storage


@dataclass(frozen=True)
class OwnerLinkService:
    """Maps any conversation to any group by its id, on the owner's word."""

    storage: Storage

    async def assign(self, conversation_id: str, group: Group, now: int) -> None:
        """Map the conversation to the group. It is restricted until its platform next describes it."""
        directory, store = self.storage.directory, self.storage.group(group.id)
        earlier = directory.mapping(conversation_id)
        if earlier and earlier.group_id == group.id:
            return
        seen = {chat.id: chat for chat in await self.storage.unmapped_chats.unmapped()}.get(conversation_id)
        if known := await self._as_last_known(conversation_id):
            conversation = replace(
                known, access=AccessLevel.UNKNOWN if known.home_id == group.home_id else AccessLevel.PRIVATE
            )
        else:
            name, is_direct = (seen.name, seen.is_direct) if seen else (conversation_id, False)
            conversation = Conversation(
                conversation_id, name, conversation_id, name, None, is_direct, AccessLevel.PRIVATE
            )
        if (known or seen) and not conversation.is_direct:
            await store.profile.adopt_home(conversation.home_id)
        if group.home_id != conversation.home_id:  # an earlier invite's word does not hold for this link
            await store.conversations.declare(conversation_id, None)
        elif earlier and earlier.group_home_id == group.home_id:  # to its members it is the same place
            for member in await self.storage.group(earlier.group_id).members.opted_out():
                await store.members.opt_out(member, now)
        await store.conversations.save(conversation)
        if seen:
            await self.storage.unmapped_chats.set_owed_welcome(conversation_id, True)
        await directory.map(conversation_id, group, now)

    async def _as_last_known(self, conversation_id: str) -> Conversation | None:
        """The conversation as stored by a group that it was mapped to. What an import says of it is not trusted."""
        directory = self.storage.directory
        if mapping := directory.mapping(conversation_id):
            holders = [mapping.group_id]
        else:
            holders = (
                await directory.groups_with_conversation(conversation_id)
                if directory.was_ever_mapped(conversation_id)
                else []
            )
        return await self.storage.group(holders[0]).conversations.get(conversation_id) if holders else None
