"""Sends and records what the bot posts besides the text of its replies, such as a picture, a sticker or a roll."""

import hashlib
import itertools
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from bot.chat.delivery.message_sender import send_with_retries
from bot.chat.planning import Turn
from bot.chat.rooms import Room
from bot.core.messages import IncomingMessage, MessageExtraKind
from bot.core.platform.errors import MessageNotSent, PlatformRefused, PlatformUnavailable
from bot.core.platform.protocol import Platform
from bot.core.transcript import NOTICE_MARK
from repositories.db.database import storable
from repositories.records import SIDE_POST, AdmissionVerdict, Disposition, Member, NewMessage, Poll
from tools import OutgoingFile
from tools.chat import DIE

IN_DOUBT, FREE = "?", ""
POLL_MARK = "📊\u2060"  # begins a poll in plain text. The invisible half tells it from a reply that begins alike
POSTED_ASIDE = (
    MessageExtraKind.ATTACHMENT,
    MessageExtraKind.STICKER,
    MessageExtraKind.POLL,
    MessageExtraKind.CLOSED_POLL,
)


@dataclass(frozen=True, slots=True)
class SidePost:
    """Describes a file, sticker, poll or dice roll that the bot posts as a message of its own."""

    text: str  # what stands for it in the timeline
    file: OutgoingFile | None = None
    poll: Poll | None = None

    @classmethod
    def of_file(cls, file: OutgoingFile, caption: str) -> "SidePost":
        return cls(f"{caption}\n[{MessageExtraKind.ATTACHMENT}] {file.name}".strip(), file)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode() + (self.file.data if self.file else b"")).hexdigest()

    async def record(
        self, room: Room, platform: Platform, message_id: str, author: Member, at: int, addressee_ids: tuple[str, ...]
    ) -> None:
        """Store the post in the timeline, so that later prompts show it and a reply to it finds it."""
        verdict = AdmissionVerdict(Disposition.NOT_ADDRESSED, SIDE_POST)
        message = NewMessage(room.id, message_id, author, storable(self.text), at, verdict, addressee_ids=addressee_ids)
        await room.store.timeline.append(message)
        if self.file:
            await platform.actions.keep_file(room.id, message_id, self.file, room.store.media)


def is_side_post(own: IncomingMessage) -> bool:
    return own.text.startswith((DIE, POLL_MARK, NOTICE_MARK)) or any(each.kind in POSTED_ASIDE for each in own.extras)


async def send_once(
    turn: Turn, label: str, post: SidePost, send: Callable[[str], Awaitable[str]], retry_seconds: Sequence[float]
) -> None:
    """Send the post, unless an earlier attempt of the turn has. Raises `PlatformError`.

    `send` takes a key, and returns the message's id. Make one call at a time in a turn.
    A picture or a roll comes out differently when it is made again after a crash, so a send is known by its `label`.
    """
    turns, platform = turn.room.store.turns, turn.platform
    slot, state = await _find_slot(turn, label, post.digest)
    if state == post.digest:
        return
    if state == IN_DOUBT and not platform.traits.sends_once_per_key:
        raise PlatformUnavailable("it may have gone out before")
    await turns.record_effect(turn.id, slot, IN_DOUBT)
    try:
        message_id = await send_with_retries(lambda: send(slot), retry_seconds, platform.traits)
    except (MessageNotSent, PlatformRefused):
        await turns.record_effect(turn.id, slot, state)
        raise
    await post.record(turn.room, platform, message_id, turn.author, turn.record.horizon.sent_at, turn.record.asker_ids)
    if post.poll:
        await turn.room.store.reactions.save_poll(turn.room.id, message_id, post.poll, turn.id)
    await turns.record_effect(turn.id, slot, post.digest)


async def _find_slot(turn: Turn, label: str, digest: str) -> tuple[str, str]:
    """Return the first of the label's keys under which nothing else has been sent, and its state."""
    numbers = itertools.count()
    while True:
        slot = hashlib.sha256(f"{turn.id} {next(numbers)} {label}".encode()).hexdigest()[:24]
        if (state := await turn.room.store.turns.effect(turn.id, slot) or FREE) in (FREE, IN_DOUBT, digest):
            return slot, state
