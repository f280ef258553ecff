"""Relays messages from the Matrix room to the conversation.

A message is posted there first, and then admitted under the id of its copy. So all that works on that platform's
messages works on it too: replies, reactions, pictures, and the check against the history after a restart.
"""

import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from bot.chat.admission.access.askers import Asker
from bot.chat.admission.access.checker import AccessChecker
from bot.chat.admission.stage import retained_from
from bot.chat.intake.intake import Intake
from bot.core.clock import MINUTE
from bot.core.log import Log
from bot.core.messages import IncomingMessage
from bot.core.platform.bridge import COPY_MARK, BridgedDeletion, BridgedEdit, BridgedPost, is_copy
from bot.core.platform.errors import MessageGone, MessageNotSent, PlatformError, PlatformRefused
from bot.core.platform.history import messages_since
from bot.services.bridge.active import ActiveBridge
from locales import Refusal
from repositories.messages.bridged_messages import BridgedCopy, PendingBridgeEvent
from repositories.records import Disposition, Role
from tools import Ability, OutgoingFile

log = Log(__name__)
CLOCK_SKEW = MINUTE  # between us and the platform


@dataclass(frozen=True)
class BridgeCopyPart:
    """One post in the copy of a Matrix message: a piece of its text, or its file."""

    send: Callable[..., Awaitable[str]]  # takes the key
    may_be: Callable[[IncomingMessage], bool]  # of a copy in the history
    file: OutgoingFile | None = None


@dataclass(frozen=True)
class InboundRelay:
    """Copies a bridge's queued Matrix messages into the conversation, and applies their edits and deletions."""

    active: ActiveBridge
    intake: Intake
    access_checker: AccessChecker

    async def take_next(self) -> bool:
        """Relay the next queued event, and return whether there was one.

        It can be retried after `PlatformUnavailable`.
        """
        active = self.active
        if not (arrival := await active.bridged_messages.next_pending()):
            return False
        await self.intake.catch_up(active.room.id)  # what was missed there must not end up behind newer messages
        try:
            await self._take(arrival)
        except (PlatformRefused, MessageGone) as error:
            log.warning("not_bridged", conversation=active.room.id, event=arrival.event_id, cause=error)
            await self._tell_sender(arrival.event_id, "bridge.not_crossed")
        await active.bridged_messages.settle(arrival.event_id)
        return True

    async def _take(self, arrival: PendingBridgeEvent) -> None:
        active, intake = self.active, self.intake
        match await active.far.look_up(active.bridge.room_id, arrival.event_id):
            case BridgedPost() as said if await self._would_be_stored(said.message):
                await self._cross(said, arrival)
            case BridgedEdit(message) if own_id := await self._id_of_original(message.id):
                async with intake.in_order(active.room.id):
                    await intake.updater.edit(await self._as_said_here(message, own_id))
            case BridgedDeletion(message_id) if own_id := await self._id_of_original(message_id):
                async with intake.in_order(active.room.id):
                    await intake.updater.delete(active.room.id, [own_id])
                await active.room.store.media.sweep()

    async def _cross(self, said: BridgedPost, arrival: PendingBridgeEvent) -> None:
        """Post and store a new message. Plugins' filters come first, or the bot would repeat what they keep out."""
        room, hooks = self.active.room, self.intake.pipeline.admission.hooks
        filtered = await hooks.filter_new(said.message, room)
        if not filtered or filtered.is_vetoed:
            await self._tell_sender(arrival.event_id, "bridge.vetoed")
            return
        message = replace(filtered.message, is_filtered=True)
        file = said.file if message.extras == said.message.extras else None
        own_id, posted_file = await self._post(replace(said, message=message, file=file), arrival)
        await self._admit(message, own_id, posted_file)
        if filtered.notes:
            await replace(filtered, message=replace(message, id=own_id)).save_notes(room)

    async def _would_be_stored(self, message: IncomingMessage) -> bool:
        """Whether admission would store the message. If not, it is not posted either."""
        room = self.active.room
        if message.sent_at < retained_from(room.settings, self.intake.clock()):
            return False
        is_blocked = await self.access_checker.check_block(room, Asker(message.author, role_ids=frozenset()))
        return not is_blocked and not await room.store.members.has_opted_out(message.author)

    async def _id_of_original(self, event_id: str) -> str | None:
        """The timeline's id for a Matrix message. None for our own copies, so removing one deletes no original."""
        bridged_messages = self.active.bridged_messages
        return (
            await bridged_messages.id_in_timeline(event_id)
            if await bridged_messages.copies_of_event(event_id)
            else None
        )

    async def _as_said_here(self, message: IncomingMessage, own_id: str) -> IncomingMessage:
        """Recast the message with a fresh room, since its readers may have changed while we waited for a platform."""
        if not (room := await self.intake.rooms.find(self.active.room.id)):
            raise PlatformRefused("the conversation has left its group")
        return replace(await replace(self.active, room=room).as_said_here(message), id=own_id)

    async def _admit(self, message: IncomingMessage, own_id: str, file: OutgoingFile | None) -> None:
        room = self.active.room
        async with self.intake.in_order(room.id):
            disposition = await self.intake.admit(await self._as_said_here(message, own_id))
        if file:
            await self.active.near.actions.keep_picture(room.id, own_id, file.data, room.store.media)
        if disposition is Disposition.RUN:
            self.intake.request_turn(room.id)

    async def _post(self, said: BridgedPost, arrival: PendingBridgeEvent) -> tuple[str, OutgoingFile | None]:
        """Return the id of the copy that stands for the message, and its file if that has crossed."""
        active, message = self.active, said.message
        parts, copies = await self._parts(said), await active.bridged_messages.copies_of_event(message.id)
        for position, part in enumerate(parts[len(copies) :], len(copies)):
            try:
                copy_id = await self._send_once(part, position, arrival)
            except PlatformRefused:
                if not part.file:
                    raise
                await self._tell_sender(message.id, "bridge.file_not_crossed")
                break
            copies.append(BridgedCopy(copy_id, message.id, True, bool(part.file), position, message.sent_at))
            await active.bridged_messages.add(copies[-1], None)
        return (copies[-1].id, parts[-1].file) if copies[-1].is_file else (copies[0].id, None)

    async def _parts(self, said: BridgedPost) -> list[BridgeCopyPart]:
        active, message, here = self.active, said.message, self.active.room.id
        reply_to = (await active.as_said_here(message)).reply_to
        poster = active.poster(message.author, is_inbound=True, is_reply=bool(reply_to))
        parts = [
            BridgeCopyPart(
                partial(poster.sender.send, here, text, reply_to=None if position else reply_to), poster.is_its_own
            )
            for position, text in enumerate(poster.texts(message.full_text) or [poster.mark])
        ]
        if file := await self._fetch(said):
            send = partial(active.near.actions.send_file, here, file, mark := poster.mark)
            parts.append(BridgeCopyPart(send, lambda post: post.text == mark, file))
        return parts

    async def _fetch(self, said: BridgedPost) -> OutgoingFile | None:
        if not said.file:
            return None
        capabilities = await self.active.near.actions.capabilities(self.active.room.conversation, (), Role.MEMBER)
        if Ability.FILE in capabilities.abilities and said.file.size <= capabilities.largest_file:
            with contextlib.suppress(Refusal):
                file = OutgoingFile(said.file.name, said.media_type, await said.file.read())
                file.must_fit(capabilities.largest_file)
                return file
        await self._tell_sender(said.message.id, "bridge.file_not_crossed")
        return None

    async def _send_once(self, part: BridgeCopyPart, position: int, arrival: PendingBridgeEvent) -> str:
        active = self.active
        if position < arrival.sends_begun:
            if not active.near.traits.sends_once_per_key:
                raise PlatformRefused("it may have gone out before")
            if copy_id := await self._find_in_history(part, arrival.begun_at):
                return copy_id
        else:
            await active.near.wait_to_send(active.room.id)
            arrival = PendingBridgeEvent(arrival.event_id, position + 1, self.intake.clock())
            await active.bridged_messages.save_progress(arrival)
        try:
            return await part.send(key=active.key(arrival.event_id, position))
        except MessageNotSent:
            await active.bridged_messages.save_progress(arrival._replace(sends_begun=position))
            raise

    async def _find_in_history(self, part: BridgeCopyPart, since: int) -> str | None:
        """Look for a copy that was sent but not recorded; there is at most one.

        Sending it again is not safe, since a platform drops a repeated key for a few minutes at best.
        """
        active = self.active
        for message in await messages_since(active.near, active.room.conversation, since - CLOCK_SKEW):
            if is_copy(message) and part.may_be(message) and not await active.bridged_messages.is_copy(message.id):
                return message.id
        return None

    async def _tell_sender(self, event_id: str, text_key: str) -> None:
        active = self.active
        text, key = COPY_MARK + active.room.texts(text_key), active.key(event_id, text_key)
        with contextlib.suppress(PlatformError):
            await active.far.send(active.bridge.room_id, text, key=key, reply_to=event_id)
