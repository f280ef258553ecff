"""Brings a timeline level with its platform: on first contact, and after any time in which we were not listening."""

import asyncio
import contextlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bot.chat.admission import Admission
from bot.chat.asides import is_aside
from bot.chat.rooms import Room
from bot.chat.triggers import to_utterance
from bot.core.bridging import is_copy
from bot.core.messages import Incoming
from bot.core.platform import Platform
from repositories.records import IMPORTED, AuthorKind, Disposition, Message, Verdict

RECENT = 50  # messages read on first contact, and checked for edits and deletions later
LONGEST_GAP = 1000
READING_SECONDS = 30


@dataclass(frozen=True)
class _History:
    messages: Sequence[Incoming]  # oldest first
    since: int  # it lacks nothing that was sent after this


@dataclass(frozen=True)
class CatchUp:
    admission: Admission

    async def run(self, room: Room, platform: Platform, live: Incoming | None) -> None:
        """`live` is the message that has just arrived, if one has. Raises `PlatformError` or `TimeoutError`."""
        latest = await room.store.timeline.latest(room.id, RECENT, even_hidden=True)
        known = [message for message in latest if message.author.kind is not AuthorKind.SYSTEM]
        parts = await room.store.timeline.later_parts(room.id, known[-1].sent_at) if known else {}
        async with asyncio.timeout(READING_SECONDS):
            history = await _read(room, platform, known[0].sent_at if known else None)
        if history.messages:  # an empty history may only mean that we are not allowed to read it
            await self._reconcile(room, known, parts, history)
            # Only a platform that takes keys hands our own messages back.
            ours_since = history.since if platform.traits.sends_once_per_key else math.inf
            await self._admit_missed(room, _with_live(history.messages, live), ours_since)

    async def _reconcile(
        self, room: Room, known: Sequence[Message], parts: Mapping[str, int], history: _History
    ) -> None:
        current = {message.id: message for message in history.messages}
        gone = [part for part, sent_at in parts.items() if part not in current and sent_at > history.since]
        for stored in known:
            if not (now := current.get(stored.platform_id)):
                if stored.sent_at > history.since and stored.rule != IMPORTED:
                    gone.append(stored.platform_id)
            elif now.edited_at > stored.edited_at and now.author.kind is not AuthorKind.SELF:
                await self.admission.edit(now)
        if gone:
            await self.admission.delete(room.id, gone)

    async def _admit_missed(self, room: Room, messages: Sequence[Incoming], ours_since: float) -> None:
        interrupted = await room.store.queue.interrupted(room.id)
        unknown = await room.store.timeline.unknown(room.id, [message.id for message in messages])
        missed = []
        for message in (message for message in messages if message.id in unknown and not is_copy(message)):
            if interrupted and _is_a_reply(message) and message.sent_at >= interrupted.horizon_at:
                await room.store.turns.add_part(interrupted.id, message.id)  # sent, but not yet written down
            else:
                missed.append(message)
        if interrupted and interrupted.horizon_at >= ours_since and not any(map(_is_a_reply, missed)):
            await room.store.turns.note_sends_begun(interrupted.id, 0)  # what is not written down by now never went out
        # What is left of our own was sent with another database, which has answered all that came before it.
        answered = max((at for at, message in enumerate(missed) if _is_a_reply(message)), default=0)
        for at, message in enumerate(missed):
            verdict = Verdict(Disposition.TOO_OLD, "before_first_contact") if at < answered else None
            await self.admission.admit(to_utterance(message), verdict)


async def _read(room: Room, platform: Platform, known_until: int | None) -> _History:
    newest_first: list[Incoming] = []
    since = room.mapping.history_from
    async with contextlib.aclosing(platform.history(room.id)) as history:
        async for message in history:
            if message.sent_at < room.mapping.history_from:
                break
            newest_first.append(message)
            has_met_the_known = known_until is None or message.sent_at <= known_until
            if len(newest_first) >= (RECENT if has_met_the_known else LONGEST_GAP):
                since = message.sent_at
                break
    return _History(newest_first[::-1], since)


def _with_live(messages: Sequence[Incoming], live: Incoming | None) -> list[Incoming]:
    """A proxy may have replaced the live message already, and its copy must not be admitted ahead of it."""
    if live and all(each.id != live.id for each in messages):
        return sorted([*messages, live], key=lambda each: each.sent_at)
    return [_with_live_author(each, live) for each in messages]


def _with_live_author(message: Incoming, live: Incoming | None) -> Incoming:
    """An event says more about its author than the history does, though its text may be the older one."""
    if not live or live.id != message.id:
        return message
    return replace(message, author=live.author, role=live.role, role_ids=live.role_ids)


def _is_a_reply(message: Incoming) -> bool:
    return message.author.kind is AuthorKind.SELF and not is_aside(message)
