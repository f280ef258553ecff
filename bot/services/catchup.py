"""Gathers what one member has missed, for `/catchup`. Each conversation is summarised by itself."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from bot.chat.history.verifier import StoredMessageVerifier
from bot.chat.model_selection import ModelPurpose, ModelSelector
from bot.chat.rooms import Room
from bot.core.clock import HOUR, MINUTE, Clock
from bot.core.log import Log
from bot.core.rate_limiter import RateLimiter
from bot.memory.digest import ChatDigest, ChatDigestWriter
from bot.memory.summaries import NoUsableSummary
from bot.providers.errors import ModelError
from locales import Refusal
from repositories.audience.predicate import Audience
from repositories.groups.conversations import Conversation
from repositories.messages.missed import MissedMessages
from repositories.records import Member

log = Log(__name__)
MOST_SECTIONS, MOST_DIGESTS = 6, 3
MOST_MESSAGES = 300  # of one conversation
FEW_MESSAGES = 3  # are quicker to read than a summary
CATCHUPS_OF_A_MEMBER, CATCHUP_MINUTES = 5, 10
DIGESTS_OF_A_GROUP = 30  # in an hour
OF_EVERYONE = 1000


@dataclass(frozen=True)
class CatchupSection:
    """What a member missed in one conversation: the messages, and their summary if one was made."""

    conversation: Conversation
    stretch: MissedMessages
    digest: ChatDigest | None


@dataclass(frozen=True)
class CatchupReport:
    """All that a member missed, with a section for each of the busiest conversations."""

    sections: Sequence[CatchupSection]
    left_out: int  # further conversations with news


class CatchupService:
    """Builds the `/catchup` report from what the member can read. It limits how often members and groups may ask."""

    def __init__(self, models: ModelSelector, verifier: StoredMessageVerifier, bot_name: str, clock: Clock) -> None:
        self._models, self._verifier, self._bot_name, self._clock = models, verifier, bot_name, clock
        self._requests = RateLimiter(CATCHUPS_OF_A_MEMBER, OF_EVERYONE, CATCHUP_MINUTES * MINUTE)
        self._digests = RateLimiter(DIGESTS_OF_A_GROUP, OF_EVERYONE, HOUR)

    async def report(self, room: Room, member: Member, audience: Audience, since: int) -> CatchupReport:
        """Gather what was said since then: in this conversation first, and then in the busiest."""
        if not self._requests.take(f"{room.group.id}/{member.id}", self._clock()):
            raise Refusal("commands.catchup.too_often", count=CATCHUPS_OF_A_MEMBER, minutes=CATCHUP_MINUTES)
        conversations = {each.id: each for each in await room.store.conversations.all()}
        counts = await room.store.missed_messages.counts(
            since, await room.store.conversations.readable_by(audience), audience
        )
        active = sorted(filter(counts.get, counts), key=lambda key: (key != room.id, -counts[key], key))
        worth_a_digest = [key for key in active if counts[key] > FEW_MESSAGES][:MOST_DIGESTS]

        async def section(key: str) -> CatchupSection | None:
            repository = room.store.missed_messages
            stretch, digest = await repository.since(key, since, audience, MOST_MESSAGES), None
            if stretch and await self._verifier.check(room, (stretch.first, *stretch.latest)):
                stretch = await repository.since(key, since, audience, MOST_MESSAGES)
            if stretch and key in worth_a_digest:
                digest = await self._digest(room, member, stretch)
                if not await repository.are_unchanged((stretch.first, *stretch.latest), audience):
                    stretch, digest = await repository.since(key, since, audience, MOST_MESSAGES), None
            return CatchupSection(conversations[key], stretch, digest) if stretch else None

        sections = await asyncio.gather(*map(section, active[:MOST_SECTIONS]))
        return CatchupReport([each for each in sections if each], len(active[MOST_SECTIONS:]))

    async def _digest(self, room: Room, member: Member, stretch: MissedMessages) -> ChatDigest | None:
        model = self._models.chain(room, ModelPurpose.CATCHUP, member)
        # A tiny model copies or invents, where the messages themselves would be true.
        if model.is_tiny or not self._digests.take(room.group.id, self._clock()):
            return None
        writer = ChatDigestWriter(model, room.settings, room.texts, self._bot_name)
        try:
            return await writer.digest(stretch.latest, member)
        except (ModelError, NoUsableSummary) as error:
            log.warning("digest_failed", conversation=stretch.first.conversation_id, cause=repr(error))
            return None
