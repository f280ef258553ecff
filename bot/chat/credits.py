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
from repositories.records import Message
from repositories.turns.citations import Citation

# Removed rather than escaped, since WhatsApp has no escapes. A single underscore within a word is no markup.
MARKUP = re.compile(r"[*~`|\\<>]|(?<![^\W_])_|_(?![^\W_])")
BLOCK_ENDS = ("```", "|")  # nothing may follow these in their line


def message_credit(room: Room, texts: Texts, name: str, sent_at: int, link: str | None) -> str:
    """Only the date is linked, because Discord shows no link whose label has an emoji or an address in it."""
    key = "chat.sources.linked_message" if link else "chat.sources.message"
    return texts(key, name=_as_text(name), date=to_datetime(sent_at, room.zone), link=link)


def document_credit(texts: Texts, name: str, page: int | None) -> str:
    return texts("chat.sources.page" if page else "chat.sources.document", name=_as_text(name), page=page)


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
        room, store = self.room, self.room.store
        if citation.document_id:
            for document in await store.documents.shown_to(room.audience):
                if document.id == citation.document_id:
                    return document_credit(room.texts, document.name, citation.page)
        elif stored := await store.timeline.find(citation.conversation_id, citation.platform_id):
            for message in await store.search.messages(room.audience, [stored.seq]):
                return message_credit(room, room.texts, message.author.name, message.sent_at, await self._link(message))
        return None

    async def _link(self, message: Message) -> str | None:
        if message.swipe and not self.platform.traits.redoes_in_place:  # its id is that of the reply's first version
            return None
        return await message_link(self.room, self.platform, message.conversation_id, message.platform_id)


def _as_text(name: str) -> str:
    return one_line(MARKUP.sub(" ", plain_name(name))) or "?"
