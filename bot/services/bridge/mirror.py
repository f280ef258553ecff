"""Copies a conversation's timeline to its Matrix room, and keeps the copies on both sides up to date.

It reads what is stored and hears no events. So a restart loses nothing, what admission kept out never crosses, and
nothing that the bridge posts can come back to it.
"""

import contextlib
import mimetypes
import re
from collections.abc import Iterator
from dataclasses import dataclass

from bot.chat.admission.stage import retained_from
from bot.chat.credits import CreditWriter, name_as_text
from bot.core.clock import DAY, Clock
from bot.core.formatting.code_blocks import close_fence
from bot.core.log import Log
from bot.core.platform.bridge import COPY_MARK
from bot.core.platform.errors import MessageGone, MessageNotSent, PlatformRefused, PlatformUnavailable
from bot.services.bridge.active import ActiveBridge, is_from_matrix
from repositories.messages.attachments import file_names
from repositories.messages.bridged_messages import BridgedCopy
from repositories.records import EDITED_REPLY, PAST_RULES, AuthorKind, Disposition, Member, Message
from tools import OutgoingFile

log = Log(__name__)
EDITS_FOLLOWED = 30 * DAY
ANYBODY = Member("", "")  # the author of a copy whose original is gone
# WhatsApp gives pictures, clips and voice notes no names.
SIGNATURES = {
    rb"\x89PNG": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8": "image/gif",
    rb"RIFF....WEBP": "image/webp",
    rb"OggS": "audio/ogg",
    rb"....ftyp": "video/mp4",
}


@dataclass(frozen=True)
class TimelineMirror:
    """Posts, edits and deletes a bridge's copies to match the timeline. Retry a call after `PlatformUnavailable`."""

    active: ActiveBridge
    clock: Clock

    async def relay_new(self) -> None:
        bridged_messages = self.active.bridged_messages
        for message in await bridged_messages.unrelayed():
            if self._is_bridged(message):
                with self._skipping_refusals():
                    await self._relay(message)
            await bridged_messages.move_past(message, self.clock())

    async def follow_changes(self) -> None:
        active, now = self.active, self.clock()
        for copy in await active.bridged_messages.orphans():
            # Retention is about what the bot keeps. It takes no original out of a chat, and so no copy.
            await self._remove(copy, only_forget=copy.sent_at < retained_from(active.room.settings, now))
        for message in await active.bridged_messages.outdated(now - EDITS_FOLLOWED):
            with self._skipping_refusals():
                await self._update(message)
            await active.bridged_messages.note_shown(message)

    def _is_bridged(self, message: Message) -> bool:
        if is_from_matrix(message.author) or message.author.kind is AuthorKind.SYSTEM:
            return False
        is_kept_out = message.disposition == Disposition.BLOCKED or message.rule in PAST_RULES
        return not is_kept_out and message.sent_at >= self.active.bridge.linked_at

    async def _relay(self, message: Message) -> None:
        """Post the parts of the message that have no copy yet. A transaction id makes a repeated send harmless."""
        active, room_id = self.active, self.active.bridge.room_id
        poster = active.poster(message.author, is_inbound=False)
        done, texts = len(await active.bridged_messages.copies_of(message)), poster.texts(await self._text(message))
        answered = message.reply_to or await active.bridged_messages.question_of(message)
        reply_to = await active.bridged_messages.id_in_room(answered) if answered else None
        parts: list[str | OutgoingFile] = [*texts, *await _files_of(message, active)]
        for position, part in enumerate(parts[done:], done):
            key = active.key(message.platform_id, position)
            if isinstance(part, str):
                copy_id = await poster.sender.send(room_id, part, key=key, reply_to=None if position else reply_to)
            else:
                caption = "" if message.author.kind is AuthorKind.SELF else COPY_MARK
                copy_id = await active.far.actions.send_file(room_id, part, caption, key=key)
            copy = BridgedCopy(
                copy_id, message.platform_id, False, not isinstance(part, str), position, message.sent_at
            )
            await active.bridged_messages.add(copy, message)

    async def _update(self, message: Message) -> None:
        active, copies = self.active, await self.active.bridged_messages.copies_of(message)
        if not copies:
            return
        first, shown = copies[0], [each for each in copies if not each.is_file]
        poster = active.poster(message.author, first.is_inbound)
        sender, where, texts = poster.sender, poster.where, poster.texts(await self._text(message))
        for copy, text in zip(shown, texts, strict=False):
            await sender.edit(where, copy.id, text)
        for copy in shown[len(texts) :]:
            await self._remove(copy)
        for position, text in enumerate(texts[len(shown) :], copies[-1].position + 1):
            key = active.key(first.original_id, position, message.revision, message.swipe)
            try:
                copy_id = await sender.send(where, text, key=key)
            except PlatformUnavailable as error:
                if sender.traits.sends_once_per_key or isinstance(error, MessageNotSent):
                    raise
                raise PlatformRefused("it may have gone out") from error
            await active.bridged_messages.add(
                BridgedCopy(copy_id, first.original_id, first.is_inbound, False, position, first.sent_at), message
            )

    async def _remove(self, copy: BridgedCopy, *, only_forget: bool = False) -> None:
        poster = self.active.poster(ANYBODY, copy.is_inbound)
        if not only_forget:
            with self._skipping_refusals():
                await poster.sender.delete(poster.where, copy.id)
        await self.active.bridged_messages.drop(copy)

    async def _text(self, message: Message) -> str:
        room = self.active.room
        if message.author.kind is AuthorKind.SELF and (report := await room.store.turns.report(message)):
            failure = room.texts(f"chat.failed.{report.failure}") if report.failure else ""
            text = await CreditWriter(room, self.active.far).with_credits(message.text, report.citations)
            if message.rule == EDITED_REPLY and (editor := await room.store.turns.editor_of(report.id)) is not None:
                text = f"{close_fence(text)}\n\n{room.texts('chat.versions.edited', name=name_as_text(editor))}"
            return f"{text}\n\n{failure}".strip()
        return message.text

    @contextlib.contextmanager
    def _skipping_refusals(self) -> Iterator[None]:
        """Log and skip what a platform will never do, so that it does not hold up later messages."""
        try:
            yield
        except (PlatformRefused, MessageGone) as error:
            log.warning("not_bridged", conversation=self.active.room.id, cause=error)


async def _files_of(message: Message, active: ActiveBridge) -> list[OutgoingFile]:
    """Download a message's files to post them again. One that is gone or too large is still named in the text."""
    room, files = active.room, []
    try:
        names = file_names(message.text)
        for upload in await active.near.actions.files(room.id, message.platform_id, room.store.media) if names else ():
            if upload.size <= active.far.largest_file:
                name, data = upload.name or names[-1], await upload.read()
                files.append(OutgoingFile(name, mimetypes.guess_type(name)[0] or _sniffed(data), data))
    except (PlatformRefused, MessageGone) as error:
        log.warning("file_not_bridged", conversation=room.id, cause=error)
    return files


def _sniffed(data: bytes) -> str:
    found = (media_type for start, media_type in SIGNATURES.items() if re.match(start, data, re.DOTALL))
    return next(found, "application/octet-stream")
