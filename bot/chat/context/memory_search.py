"""Searches all that a conversation may see, for `/memory search` and the tool `search_memory`."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.chat.context.documents import render_excerpts
from bot.chat.history.verifier import StoredMessageVerifier
from bot.chat.personas.witnessed import known_facts, search_limit, witnessed
from bot.chat.references import SourceReferences
from bot.chat.rooms import Room
from bot.core.prompt import clip
from bot.core.transcript import TranscriptRenderer, indent
from bot.memory.documents.search import DocumentSearch
from bot.memory.facts import describe, most_relevant
from bot.memory.recall.service import RecallService
from repositories.memory.documents import DocumentExcerpt
from repositories.memory.facts import Fact
from repositories.records import Member, Message

MOST_FACTS, MOST_MESSAGES, MOST_EXCERPTS = 6, 8, 2
MESSAGE_TOKENS, EXCERPTS_TOKENS = 120, 700


@dataclass(frozen=True)
class MemorySearchResult:
    """Holds the facts, messages and document excerpts that a search has found."""

    facts: Sequence[Fact]
    messages: Sequence[Message]
    excerpts: Sequence[DocumentExcerpt]

    def render_for_model(self, room: Room, reader: Member, references: SourceReferences) -> str:
        texts, transcript = (
            room.texts,
            TranscriptRenderer(reader.name, room.zone, room.texts, persona_id=reader.persona_id),
        )
        lines = [describe(fact, texts, room.zone) for fact in self.facts]
        lines += [
            texts(
                "memory.prompt.message",
                name=transcript.label(message.author),
                moment=transcript.moment(message.sent_at),
                text=indent(clip(message.text, MESSAGE_TOKENS)),
            )
            for message in self.messages
        ]
        return "\n".join([*lines, render_excerpts(self.excerpts, texts, references, EXCERPTS_TOKENS)]).strip()


@dataclass(frozen=True)
class MemorySearch:
    """Finds the facts, messages and document excerpts that match a query and that the room may see."""

    recall: RecallService
    verifier: StoredMessageVerifier
    documents: DocumentSearch

    async def find(
        self, room: Room, query: str, asker: Member, now: int, leaving_out: Sequence[Message] = ()
    ) -> MemorySearchResult:
        messages = await self.recall.search(
            room.store,
            room.audience,
            query,
            limit=search_limit(room, MOST_MESSAGES),
            now=now,
            zone=room.zone,
            asker=asker,
            exclude={message.seq for message in leaving_out},
            only_relevant=True,
            is_search=True,
        )
        shown = await self.verifier.verified(room, (await witnessed(room, messages))[:MOST_MESSAGES])
        language = await room.store.index.language()
        aliases = await room.store.aliases.index(room.audience, language)
        facts = most_relevant(await known_facts(room), query, language, aliases=aliases)[:MOST_FACTS]
        excerpts = await self.documents.find(room.store, room.audience, query, limit=MOST_EXCERPTS, asker_id=asker.id)
        return MemorySearchResult(facts, shown, excerpts)
