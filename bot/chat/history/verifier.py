"""Checks messages from before the bot last connected with their platform, before they are first shown again."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from bot.chat.history.reader import HistoryReader
from bot.chat.rooms import Room
from bot.core.locks import KeyedLocks
from bot.core.log import Log
from bot.core.platform.errors import PlatformError, PlatformRefused
from bot.core.platform.history import END_OF_TIME
from bot.core.tasks import BackgroundTasks
from repositories.records import IMPORTED, Message

log = Log(__name__)
DEADLINE_SECONDS = 3.0  # a check that takes longer goes on in the background


@dataclass(frozen=True)
class StoredMessageVerifier:
    """Asks the platform whether stored messages were edited or deleted while the bot was away."""

    reader: HistoryReader
    tasks: BackgroundTasks
    _locks: KeyedLocks = field(default_factory=KeyedLocks)

    async def check(self, room: Room, messages: Iterable[Message]) -> bool:
        """Return whether any needed a check. If so they may have been edited or deleted, so load them again."""
        unchecked = defaultdict(list)
        for message in filter(self.needs_check, messages):
            unchecked[message.conversation_id].append(message)
        if checks := [self.tasks.spawn(self._check(room, key, some)) for key, some in unchecked.items()]:
            await asyncio.wait(checks, timeout=DEADLINE_SECONDS)
        return bool(checks)

    async def verified(self, room: Room, found: Sequence[Message]) -> Sequence[Message]:
        """Return search results as they are now, without those that could not be checked in time."""
        if not await self.check(room, found):
            return found
        checked = [message.seq for message in found if not self.needs_check(message)]
        return await room.store.search.messages(room.audience, checked)

    def needs_check(self, message: Message) -> bool:
        if message.rule == IMPORTED or message in self.reader.checked:
            return False
        return self.reader.history(message.conversation_id) is not None

    async def _check(self, asking: Room, conversation_id: str, messages: Sequence[Message]) -> None:
        async with self._locks.hold(conversation_id):
            # It may have left the group since, so it has no room of its own.
            if not (conversation := await asking.store.conversations.get(conversation_id)):
                return
            try:
                for message in messages:
                    if message not in self.reader.checked:
                        await self.reader.page_from(replace(asking, conversation=conversation), message.sent_at)
            except PlatformRefused:  # asking again would not help, and the group would lose its recall
                self.reader.checked.add(conversation_id, 0, END_OF_TIME)
            except PlatformError as error:
                log.warning("messages_not_checked", conversation=conversation_id, cause=repr(error))
