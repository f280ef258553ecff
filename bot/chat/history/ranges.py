"""Loads a range of old messages as a room may know them: witnessed by its persona, and checked with the platform."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bot.chat.history.verifier import StoredMessageVerifier
from bot.chat.personas.witnessed import witnessed
from bot.chat.rooms import Room
from repositories.messages.audience_filtered import HistoryRange
from repositories.records import Message

CHECKED_AT_ONCE = 100  # of each conversation: about one request to its platform
CHECKING_SECONDS = 6


@dataclass(frozen=True)
class LoadedRange:
    """The messages of a range, as far as they were loaded."""

    messages: Sequence[Message]  # oldest first
    unchecked: frozenset[int]  # the seqs of those that must not be shown yet, as the platform has not confirmed them
    stopped_at: Message | None  # the last that was looked at, if the range goes on beyond the limit

    @property
    def is_whole(self) -> bool:
        return not self.unchecked and not self.stopped_at


@dataclass(frozen=True)
class HistoryRangeLoader:
    """Loads the first or the latest messages of a range, and spends a few seconds at most on checking them."""

    verifier: StoredMessageVerifier

    async def load(self, room: Room, wanted: HistoryRange, limit: int, *, latest: bool = False) -> LoadedRange:
        loaded = await self.load_stored(room, wanted, limit, latest=latest)
        if not loaded.unchecked:
            return loaded
        await self._check(room, [each for each in loaded.messages if each.seq in loaded.unchecked], latest=latest)
        return await self.load_stored(room, wanted, limit, latest=latest)

    async def load_stored(self, room: Room, wanted: HistoryRange, limit: int, *, latest: bool = False) -> LoadedRange:
        """Load without asking the platform anything."""
        found = await room.store.filtered_messages.within(wanted, limit + 1, latest=latest)
        within_limit = found[-limit:] if latest else found[:limit]
        messages = await witnessed(room, within_limit)
        unchecked = frozenset(each.seq for each in messages if self.verifier.needs_check(each))
        return LoadedRange(messages, unchecked, within_limit[0 if latest else -1] if len(found) > limit else None)

    async def _check(self, room: Room, messages: Sequence[Message], *, latest: bool) -> None:
        """Check in batches, so that no long check goes on in the background and holds up those of later turns."""
        waiting = defaultdict(list)
        for message in reversed(messages) if latest else messages:
            waiting[message.conversation_id].append(message)
        loop = asyncio.get_running_loop()
        deadline = loop.time() + CHECKING_SECONDS
        for start in range(0, max(map(len, waiting.values())), CHECKED_AT_ONCE):
            batch = [each for some in waiting.values() for each in some[start : start + CHECKED_AT_ONCE]]
            await self.verifier.check(room, sorted(batch, key=lambda each: each.position))
            if loop.time() > deadline or all(map(self.verifier.needs_check, batch)):
                return
