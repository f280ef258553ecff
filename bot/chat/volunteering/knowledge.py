"""Looks for what could answer a question: in documents, solved questions, facts and old messages."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.chat.rooms import Room
from bot.chat.volunteering.solved import SolvedQuestion, solved_exchange, solved_thread
from bot.chat.volunteering.talk import asks_for_help, words_of
from bot.config.recall import RECALLED_MESSAGES
from bot.core.clock import DAY
from bot.core.platform.history import END_OF_TIME
from bot.memory.documents.search import DocumentSearch
from bot.memory.recall.cues import cues_of
from bot.memory.recall.service import RecallRequest, RecallService
from repositories.messages.audience_filtered import HistoryRange
from repositories.records import TITLE, AuthorKind, Message
from repositories.search.language import SearchLanguage
from repositories.search.terms import index_terms, query_terms

HITS = 40
MOST_READ, MOST_SOLVED = 12, 3  # earlier questions that are read, and that are kept
THREAD_START, THREAD_END, EXCHANGE = 10, 40, 40  # messages that are read of one
UNSEEN_MESSAGES = 200  # counted in with the real ones, since a young group cannot tell which words are rare
FEWEST_SHARED_TERMS = 2
SAME_QUESTION, STATES_THE_ANSWER = 0.5, 0.6  # shares of a question's weight
TELLING_WEIGHT = 7  # of words that meet by chance in one message of 1,000. "Get it to work" weighs less
TELLING_SHARE = 0.75  # of the rarest term's weight, where a young group has no such words
AMPLE_RARE_TERMS = 6  # a long question weighs no more than this many of the rarest terms


@dataclass(frozen=True, slots=True)
class Question:
    """One message, or the title and opening messages of a post."""

    messages: Sequence[Message]

    @classmethod
    def ending_in(cls, last: Message, talk: Sequence[Message]) -> "Question":
        """Return the question that ends in `last`. If only the asker has spoken in a thread, it is the whole thread."""
        before = [each for each in talk if each.position < last.position]
        is_post = any(each.rule == TITLE for each in before) and all(
            each.rule == TITLE or each.author.id == last.author.id for each in before
        )
        return cls([*before, last] if is_post else [last])

    @property
    def text(self) -> str:
        """The title comes last, because a search keeps the end of a long query."""
        return "\n".join(map(_subject, reversed(self.messages)))


@dataclass(frozen=True, slots=True)
class _WeighedQuestion:
    wordings: Sequence[Mapping[str, float]]  # the weights of its terms, and of its title's alone
    rarest: float  # the weight of a term that the group has never used
    language: SearchLanguage

    def is_in(self, text: str, share: float) -> bool:
        terms = set(index_terms(text, self.language))
        for weights in self.wordings:
            shared = [weight for term, weight in weights.items() if term in terms]
            whole = min(sum(weights.values()), AMPLE_RARE_TERMS * self.rarest)
            needed = max(share * whole, min(TELLING_WEIGHT, TELLING_SHARE * self.rarest))
            if len(shared) >= FEWEST_SHARED_TERMS and sum(shared) >= needed:
                return True
        return False

    def repeats(self, title: str) -> bool:
        terms = query_terms(title, self.language)
        return len(terms) >= FEWEST_SHARED_TERMS and all(term in self.wordings[0] for term in terms)


@dataclass(frozen=True)
class KnowledgeSearch:
    """Searches what a room's readers may see. It is stricter than a turn's recall, since nobody asked the bot."""

    recall: RecallService
    documents: DocumentSearch

    async def has_sources(self, room: Room, question: Question) -> bool:
        """Whether a document or a solved question bears on it."""
        return await self._is_in_documents(room, question) or bool(await self.solved(room, question))

    async def can_answer(self, room: Room, question: Question) -> bool:
        """Whether it has sources, or a fact or an old message states most of what it asks about."""
        if await self._is_in_documents(room, question):
            return True
        hits = await self._hits(room, question) if room.settings[RECALLED_MESSAGES] else []
        weighed = await _weigh(room, question)
        facts = await room.store.facts.current(room.audience)
        statements = [f"{each.text} {each.subject.name if each.subject else ''}" for each in facts]
        statements += [
            words_of(each)
            for each in hits
            if each.rule != TITLE and each.author.id != question.messages[-1].author.id
            if not asks_for_help(words_of(each), weighed.language)
        ]
        is_stated = any(weighed.is_in(each, STATES_THE_ANSWER) for each in statements)
        return is_stated or bool(await _solved_among(room, hits, weighed))

    async def solved(self, room: Room, question: Question) -> list[SolvedQuestion]:
        """Return the earlier questions like this one that were solved, the closest first."""
        hits = await self._hits(room, question)
        return await _solved_among(room, hits, await _weigh(room, question)) if hits else []

    async def _hits(self, room: Room, question: Question) -> list[Message]:
        own, last = [each.seq for each in question.messages], question.messages[-1]
        request = RecallRequest(question.text, last.sent_at, room.zone, exclude=own, is_search=True)
        hits = await self.recall.search(room.store, room.audience, request, HITS)
        return [
            each
            for each in hits
            if each.sent_at < last.sent_at and (each.author.kind is AuthorKind.PERSON or each.rule == TITLE)
        ]

    async def _is_in_documents(self, room: Room, question: Question) -> bool:
        asker_id = question.messages[-1].author.id
        found = await self.documents.find(
            room.store, room.audience, question.text, limit=MOST_SOLVED, asker_id=asker_id
        )
        if not found or self.documents.semantic:  # which has weighed their meaning too
            return bool(found)
        language = await room.store.documents.language()
        terms = set(query_terms(question.text, language))
        shared = (terms.intersection(index_terms(each.passage.text, language)) for each in found)
        return any(len(each) >= min(FEWEST_SHARED_TERMS, len(terms)) for each in shared)


def _subject(message: Message) -> str:
    """A title's tags are left out: most of a forum's posts share them."""
    return words_of(message).partition("\n")[0] if message.rule == TITLE else words_of(message)


async def _weigh(room: Room, question: Question) -> _WeighedQuestion:
    language = await room.store.index.language()
    cues = cues_of(language)
    texts = [question.text, *(_subject(each) for each in question.messages if each.rule == TITLE)]
    wordings = [
        [term for term in query_terms(text, language) if term not in cues.framing_terms | cues.pleasantry_terms]
        for text in texts
    ]
    terms = list({term for each in wordings for term in each})
    counts = await room.store.search.frequencies(terms, [each.seq for each in question.messages])
    rarest = math.log(counts.messages + UNSEEN_MESSAGES)
    weights = [{term: rarest - math.log(counts.written[term] + 1) for term in each} for each in wordings]
    return _WeighedQuestion(weights, rarest, language)


async def _solved_among(room: Room, hits: Sequence[Message], weighed: _WeighedQuestion) -> list[SolvedQuestion]:
    solved, read = list[SolvedQuestion](), set[str | int]()
    for hit in hits:
        if len(read) == MOST_READ or len(solved) == MOST_SOLVED:
            break
        if not (weighed.is_in(_subject(hit), SAME_QUESTION) or (hit.rule == TITLE and weighed.repeats(_subject(hit)))):
            continue
        conversation = await room.store.conversations.get(hit.conversation_id)
        is_thread = bool(conversation and conversation.parent_id)
        if (key := hit.conversation_id if is_thread else hit.seq) not in read:
            read.add(key)
            found = await (_read_thread(room, hit) if is_thread else _read_exchange(room, hit, weighed.language))
            solved += [found] if found else []
    return solved


async def _read_thread(room: Room, hit: Message) -> SolvedQuestion | None:
    whole = HistoryRange.of_times(room.audience, 0, END_OF_TIME, [hit.conversation_id])
    start = await room.store.filtered_messages.within(whole, THREAD_START)
    end = await room.store.filtered_messages.within(whole, THREAD_END, latest=True)
    return solved_thread(list(dict.fromkeys([*start, *end])))


async def _read_exchange(room: Room, hit: Message, language: SearchLanguage) -> SolvedQuestion | None:
    if not asks_for_help(words_of(hit), language):
        return None
    after = HistoryRange.of_times(room.audience, hit.sent_at, hit.sent_at + DAY, [hit.conversation_id])
    return solved_exchange(hit, await room.store.filtered_messages.within(after, EXCHANGE), language)
