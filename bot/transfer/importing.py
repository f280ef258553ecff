"""The second half of an import: decide who may see a checked file's conversations, and write them into a group."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bot.core.messages import Place
from bot.transfer.checking import CheckedFile
from bot.transfer.reader import Remark
from repositories.conversations import Conversation
from repositories.records import Disposition, Member, NewMessage
from repositories.storage import GroupStore

BATCH = 1000  # messages in one transaction, which a running bot has to wait for
REST = 0.3  # of the time that a batch took


class Visibility(NamedTuple):
    """Whether the whole group may see what is imported into a conversation, and the name of the reason."""

    place: Place
    is_open: bool
    reason: str


@dataclass(frozen=True)
class Imported:
    added: int  # on a dry run: those that the group has never had, whether or not their authors consent
    conversations: Sequence[Visibility]
    remarks: Sequence[Remark]


class _Pace:
    """Leaves a gap after each write. SQLite's lock has no queue, so without one a running bot might never get it."""

    def __init__(self) -> None:
        self._began = self._rested = 0.0

    async def __aenter__(self) -> None:
        await asyncio.sleep(self._rested - time.monotonic())
        self._began = time.monotonic()

    async def __aexit__(self, *_: object) -> None:
        now = time.monotonic()
        self._rested = now + (now - self._began) * REST


@dataclass(frozen=True)
class Importer:
    store: GroupStore
    restricted: bool = False
    dry_run: bool = False
    aliases: Mapping[str, Member] = field(default_factory=dict)  # who an author's id in the file stands for
    advance: Callable[[int], None] = lambda count: None  # told of every so many messages that are dealt with

    async def run(self, file: CheckedFile) -> Imported:
        """Returns once all can be found by its words. If it is interrupted, running it again adds the rest."""
        conversations = [await self._visibility(place) for place in file.places]
        tally, pace = Counter[str](), _Pace()
        for place, is_open, _ in conversations:
            if not self.dry_run and not await self.store.conversations.get(place.id):
                await self.store.conversations.save(_describe(place, is_open))
            for batch in file.staging.batches(place.id, BATCH):
                tally += await self._add(place, batch, pace)
                self.advance(len(batch))
        if not self.dry_run:
            await self.store.index.catch_up()
        remarks = [Remark(key, {"count": tally[key]}) for key in ("known", "opted_out") if tally[key]]
        return Imported(tally["added"], conversations, [*file.remarks, *remarks])

    async def _visibility(self, place: Place) -> Visibility:
        if self.restricted:
            return Visibility(place, False, "asked")
        if known := await self.store.conversations.get(place.id):
            return Visibility(place, known.is_open, "known")
        if place.follows_id and (parent := await self.store.conversations.get(place.follows_id)):
            return Visibility(place, parent.is_open, "thread")
        if place.is_public:
            return Visibility(place, True, "declared")
        is_alone = not await self.store.imports.has_conversations()
        return Visibility(place, is_alone, "alone" if is_alone else "private")

    async def _add(self, place: Place, batch: Sequence[NewMessage], pace: _Pace) -> Counter[str]:
        unknown = await self.store.timeline.unknown(place.id, [message.platform_id for message in batch])
        new = [self._attributed(message) for message in batch if message.platform_id in unknown]
        if self.dry_run or not new:
            return Counter(added=len(new), known=len(batch) - len(new))
        async with pace:
            outcomes = await self.store.imports.add(new, restricted=self.restricted)
            await self.store.index.index_batch()
        added, opted_out = sum(isinstance(each, int) for each in outcomes), outcomes.count(Disposition.OPTED_OUT)
        return Counter(added=added, opted_out=opted_out, known=len(batch) - added - opted_out)

    def _attributed(self, message: NewMessage) -> NewMessage:
        author = self.aliases.get(message.author.id)
        return replace(message, author=author) if author else message


def _describe(place: Place, is_open: bool) -> Conversation:
    home = place.home
    return Conversation(place.id, place.name, home.id, home.name, place.follows_id, place.is_direct, is_open)
