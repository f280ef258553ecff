"""Tells whose message a proxy such as PluralKit has reposted.

A proxy posts a person's words again through a webhook, without their tags, and deletes the original. Nothing in the
copy names the sender, so it is matched with what people have just said. That is held in memory alone.
"""

import asyncio
import contextlib
import re
from collections import OrderedDict
from dataclasses import dataclass, field, replace

from bot.chat.admission.access.checker import rules_of
from bot.chat.admission.access.rules import PROXIES
from bot.chat.rooms import Room
from bot.config.chat import PROXY_WAIT_SECONDS
from bot.core.clock import MINUTE, Clock
from bot.core.messages import IncomingMessage, MessageExtraKind, platform_of
from bot.core.transcript import one_line, plain_name
from repositories.groups.configuration import AccessSubjectKind
from repositories.records import AdmissionVerdict, Disposition

SLOWEST_PROXY = 2 * MINUTE
LONGEST_TAGS = 40
LEADING_QUOTE = re.compile(r"\A(?:>.*\n)+(?:@.* - \[jump\]\(.*\)\n)?")  # how Tupperbox shows a reply
KEPT_OUT = (Disposition.OPTED_OUT, Disposition.BLOCKED)


@dataclass
class ProxyRepostCandidate:
    """A person's message that a proxy may yet repost."""

    message: IncomingMessage
    verdict: AdmissionVerdict
    unclaimed: str  # of its text; one message may be reposted in parts, under several names
    awaited_until: float  # by the event loop's clock
    copy_ids: set[str] = field(default_factory=set)
    turn_id: str | None = None  # that took it before the proxy did
    is_copied: asyncio.Event = field(default_factory=asyncio.Event)
    is_deleted: asyncio.Event = field(default_factory=asyncio.Event)

    async def leave_queue(self, room: Room) -> None:
        """Withdraw its request for a turn, or note the turn that has taken it already."""
        if self.verdict.disposition is Disposition.RUN and not self.turn_id:
            self.turn_id = await room.store.proxied_questions.withdraw(room.id, self.message.id)

    def as_reposted(self, copy: IncomingMessage, room: Room) -> IncomingMessage:
        """Return the copy as its real sender's, for consent and erasure, dated ahead of any reply to the original."""
        original = self.message
        return replace(original, id=copy.id, text=in_character(copy, room), sent_at=original.sent_at - 1, quoted=None)


class ProxyTracker:
    """Remembers people's recent messages, and matches a proxy's reposts to them."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._recent = OrderedDict[tuple[str, str], ProxyRepostCandidate]()

    async def note(self, message: IncomingMessage, verdict: AdmissionVerdict, room: Room) -> None:
        """Remember a message for a while. Without an admitted proxy, only if its copy would have to be kept out."""
        self._forget_old()
        proxies = (await rules_of(room, PROXIES)).entries
        has_proxy = any(platform_of(each.subject.id) == platform_of(room.id) for each in proxies)
        if not message.channel.is_direct and (has_proxy or verdict.disposition in KEPT_OUT):
            until = asyncio.get_running_loop().time() + room.settings[PROXY_WAIT_SECONDS]
            original = ProxyRepostCandidate(message, verdict, one_line(message.text), until)
            self._recent.setdefault((room.id, message.id), original)

    def get(self, conversation_id: str, message_id: str) -> ProxyRepostCandidate | None:
        return self._recent.get((conversation_id, message_id))

    async def claim(self, copy: IncomingMessage, room: Room) -> ProxyRepostCandidate | None:
        """Find the latest message of which this webhook message is a copy."""
        here = self._newest_first(room.id)
        if claimed := next((each for each in here if copy.id in each.copy_ids), None):
            return claimed
        is_admitted = await is_from_proxy(copy, room)
        words = one_line(LEADING_QUOTE.sub("", copy.text))
        for original in here:
            is_whole = len(original.unclaimed) - len(words) <= LONGEST_TAGS
            is_eligible = is_admitted or (is_whole and original.verdict.disposition in KEPT_OUT)
            if is_eligible and _could_be_copy(copy, words, original):
                original.unclaimed = original.unclaimed.replace(words, "", 1)
                original.copy_ids.add(copy.id)
                return original
        return None

    async def wait_for_copies(self, conversation_id: str) -> None:
        """Wait briefly, so that an answer goes to the copy and not to a message that is about to be deleted."""
        for original in self._newest_first(conversation_id):
            if original.verdict.disposition is Disposition.RUN:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout_at(original.awaited_until):
                        await original.is_copied.wait()
                        await original.is_deleted.wait()

    def _newest_first(self, conversation_id: str) -> list[ProxyRepostCandidate]:
        return [each for (key, _), each in reversed(self._recent.items()) if key == conversation_id]

    def _forget_old(self) -> None:
        while self._recent and next(iter(self._recent.values())).message.sent_at < self._clock() - SLOWEST_PROXY:
            self._recent.popitem(last=False)


async def is_from_proxy(message: IncomingMessage, room: Room) -> bool:
    return bool(message.via) and (await rules_of(room, PROXIES)).lists(AccessSubjectKind.MEMBER, message.via)


def in_character(copy: IncomingMessage, room: Room) -> str:
    return room.texts("commands.access.in_character", name=plain_name(copy.author.name), text=copy.text)


def _could_be_copy(copy: IncomingMessage, words: str, original: ProxyRepostCandidate) -> bool:
    if not 0 <= copy.sent_at - original.message.sent_at <= SLOWEST_PROXY:
        return False
    if words:
        return words in original.unclaimed
    return not original.copy_ids and bool(_files(copy)) and _files(copy) == _files(original.message)


def _files(message: IncomingMessage) -> list[str]:
    return [extra.text for extra in message.extras if extra.kind is MessageExtraKind.ATTACHMENT]
