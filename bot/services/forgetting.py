"""Forgets one message on request, as if it had been deleted on its platform, where it stays.

A member may have their own messages forgotten, and the bot's messages to them. An admin may do so with any that they
can read. No result tells a message that is somebody else's, or hidden, from one that was never there.
"""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass

from bot.chat.rooms import Room, RoomService
from bot.core.messages import message_id_in, platform_of
from bot.core.platform.protocol import Platform
from bot.services.actor import Actor
from locales import Texts
from repositories.audience.predicate import OPERATOR, Audience
from repositories.messages.forgetting import MessageKey, OwnMessage
from repositories.records import Member, Role
from repositories.search.terms import fold
from repositories.storage import GroupStore, Storage

CODE = re.compile(r"m[0-9a-f]{8}")
SHORTEST_UNIQUE_ID = 10  # a shorter one may be a word that is searched for, or that of a message in another chat


def code_of(key: MessageKey) -> str:
    """A name for a message that is short enough to type. Unlike a running number, it tells nothing of any other."""
    return f"m{hashlib.blake2b(' '.join(key).encode(), digest_size=4).hexdigest()}"


async def forget_message(store: GroupStore, key: MessageKey) -> None:
    """Delete a message from one group, with all that came of it. The bot's answers may repeat it, so they go too."""
    ids = await store.forgetting.forget(key)
    await store.reactions.take_back(key.conversation_id, ids)
    await store.media.sweep()


def deletions_warning(platforms: Mapping[str, Platform], conversation_id: str, texts: Texts) -> list[str]:
    """The line to add to a notice, if deleting a message in this conversation does not reach the bot."""
    platform = platforms.get(platform_of(conversation_id))
    return [texts("commands.forget.deletions_unseen")] if platform and not platform.traits.reports_deletions else []


@dataclass(frozen=True)
class ForgettingService:
    """Finds the message that someone means, and forgets it if they may. Each method returns whether it did."""

    storage: Storage
    rooms: RoomService
    platforms: Mapping[str, Platform]

    async def forget_pointed_at(self, actor: Actor, message_id: str, author_id: str | None) -> bool:
        """Forget a message that the actor has before them in this conversation. It need not be stored yet."""
        room = actor.room
        if bridge := await room.store.bridges.of(room.id):
            message_id = await room.store.bridged_messages(bridge).id_in_timeline(message_id) or message_id
        key = MessageKey(room.id, message_id)
        was_own = await self._forget_own(key, actor.member)
        # A reply that quotes it, or a backfill, might bring it in later.
        is_own_to_come = author_id == actor.member.id and bool(await room.store.timeline.unknown(room.id, [message_id]))
        if may_forget := is_own_to_come or actor.role >= Role.ADMIN:
            await forget_message(room.store, key)
        return was_own or may_forget

    async def forget_linked(self, actor: Actor, link_or_id: str, admin_audience: Audience | None) -> bool:
        """Forget a message anywhere in the group. `admin_audience` says what an admin can read."""
        store = actor.room.store
        for key in await self._named_by(actor.room, link_or_id):
            if await store.forgetting.is_theirs(key, actor.member.id):
                return await self._forget_own(key, actor.member)
            if admin_audience and await store.forgetting.is_shown(key, admin_audience):
                await forget_message(store, key)
                return True
        return False

    async def forget_by_code(self, member: Member, code: str, group_id: str | None) -> bool:
        """Forget one of the member's own messages in this group, or else in any."""
        for each in [group_id] if group_id else await self.storage.directory.groups_of(member.id):
            async for message in self.storage.group(each).forgetting.written_by(member.id, OPERATOR):
                if code_of(message.key) == code:
                    return await self._forget_own(message.key, member)
        return False

    async def latest(self, actor: Actor, audience: Audience, words: str, limit: int) -> list[OwnMessage]:
        """The actor's last messages that have all these words, newest first."""
        wanted, found = fold(words).split(), list[OwnMessage]()
        async for message in actor.room.store.forgetting.written_by(actor.member.id, audience):
            if all(map(fold(message.text).__contains__, wanted)):
                found.append(message)
            if len(found) == limit:
                break
        return found

    async def _forget_own(self, key: MessageKey, member: Member) -> bool:
        """Forget it in every group that has it as theirs. One group's word does not count in another."""
        stores = await self.rooms.stores_with_messages(key.conversation_id)
        theirs = [each for each in stores if await each.forgetting.is_theirs(key, member.id)]
        for store in theirs:
            await forget_message(store, key)
        return bool(theirs)

    async def _named_by(self, room: Room, link_or_id: str) -> list[MessageKey]:
        find = room.store.forgetting.with_id
        keys = await find(link_or_id) or await find(message_id_in(link_or_id))  # an id may have a slash
        return [
            each
            for each in keys
            if len(each.platform_id) >= SHORTEST_UNIQUE_ID or await self.rooms.link(room, *each) == link_or_id
        ]
