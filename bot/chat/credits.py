"""Names sources for people: who said it and when, with a link where there is one, or the document and its page."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

from bot.chat.rooms import Room, message_link
from bot.core.clock import to_datetime
from bot.core.platform.protocol import Platform
from bot.core.transcript import one_line, plain_name
from locales import Texts
from repositories.memory.documents import Document
from repositories.records import Message
from repositories.turns.citations import Citation

# Removed rather than escaped, since WhatsApp has no escapes. A single underscore within a word is no markup.
MARKUP = re.compile(r"[*~`|\\<>]|(?<![^\W_])_|_(?![^\W_])")
BLOCK_ENDS = ("```", "|")  # nothing may follow these in their line


def message_credit(room: Room, texts: Texts, name: str, sent_at: int, link: str | None) -> str:
    """Name a cited message. Only its date is linked: Discord shows no link whose label has an emoji or an address."""
    key = "chat.sources.linked_message" if link else "chat.sources.message"
    return texts(key, name=name_as_text(name), date=to_datetime(sent_at, room.zone), link=link)


def document_credit(texts: Texts, name: str, page: int | None) -> str:
    return texts("chat.sources.page" if page else "chat.sources.document", name=name_as_text(name), page=page)


async def find_source(room: Room, citation: Citation) -> Message | Document | None:
    """Look up what a reply cites, if the room's readers may still see it."""
    store = room.store
    if citation.document_id:
        shown = await store.documents.shown_to(room.audience)
        return next((document for document in shown if document.id == citation.document_id), None)
    stored = await store.timeline.find(citation.conversation_id, citation.platform_id)
    return next(iter(await store.search.messages(room.audience, [stored.seq])), None) if stored else None


@dataclass(frozen=True)
class CreditWriter:
    """Writes a reply's sources into its text, for readers on one platform.

    Each source is looked up anew, so one that has been deleted, erased or hidden from the room is left out.
    """

    room: Room
    platform: Platform

    async def with_credits(self, text: str, citations: Sequence[Citation]) -> str:
        texts, written, at = self.room.texts, "", 0
        for offset, here in itertools.groupby(citations if text else (), attrgetter("offset")):
            if named := dict.fromkeys(filter(None, [await self._credit(each) for each in here])):
                written, at = written + text[at:offset], offset
                cited = texts("chat.sources.cited", credits=texts("chat.sources.separator").join(named))
                written += f"\n{cited.lstrip()}" if written.endswith(BLOCK_ENDS) else cited
        return written + text[at:]

    async def _credit(self, citation: Citation) -> str | None:
        room = self.room
        if isinstance(source := await find_source(room, citation), Message):
            return message_credit(room, room.texts, source.author.name, source.sent_at, await self._link(source))
        return document_credit(room.texts, source.name, citation.page) if source else None

    async def _link(self, message: Message) -> str | None:
        if message.swipe and not self.platform.traits.redoes_in_place:  # its id is that of the reply's first version
            return None
        return await message_link(self.room, self.platform, message.conversation_id, message.platform_id)


def name_as_text(name: str) -> str:
    return one_line(MARKUP.sub(" ", plain_name(name))) or "?"
