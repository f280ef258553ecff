"""Works out what to search messages and documents for on a turn's behalf."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.chat.context.source import Material
from bot.core.clock import MINUTE
from bot.core.prompt import clip
from bot.memory.recall.cues import cues_of
from bot.memory.recall.features import asks
from repositories.records import Message
from repositories.search.language import SearchLanguage
from repositories.search.terms import query_terms

MOST_TERMS_OF_A_FOLLOW_UP = 3
EXCHANGE_LENGTH = 2  # messages: usually a question and its answer
FOLLOWED_WITHIN = 15 * MINUTE
FOLLOWED_UP_TOKENS = 40


@dataclass(frozen=True)
class SearchQuery:
    """Holds a turn's questions as search text, with the earlier messages that a short follow-up refers to."""

    asked: str
    followed_up: Sequence[str]  # for questions that say little by themselves, as "and when was that?" does
    language: SearchLanguage

    @property
    def text(self) -> str:
        return "\n".join([self.asked, *self.followed_up])

    @property
    def follows_a_remark(self) -> bool:
        """Whether it is a mere "why?" or "really?" after lines that asked nothing."""
        is_bare = bool(self.followed_up) and not query_terms(self.asked, self.language)
        return is_bare and not any(asks(each, self.language) for each in self.followed_up)

    @property
    def possible_new_subject(self) -> list[str]:
        """The terms of "what about X?", which goes on from the exchange before it only if X is something known."""
        cues = cues_of(self.language)
        is_ambiguous = self.followed_up and cues.continuation(self.asked) and not cues.refers_back(self.asked)
        return query_terms(self.asked, self.language) if is_ambiguous else []


def asked_text(material: Material) -> str:
    """The turn's questions, without the name that calls the bot."""
    return _without_name(material, "\n".join(question.text for question in material.turn.record.questions))


def _without_name(material: Material, text: str) -> str:
    return re.sub(rf"@?(?<!\w){re.escape(material.turn.persona.name)}(?!\w)[,:]?", " ", text, flags=re.IGNORECASE)


def search_query(material: Material) -> SearchQuery:
    asked = asked_text(material)
    earlier = [_without_name(material, clip(each.text, FOLLOWED_UP_TOKENS)) for each in _followed_up(material, asked)]
    return SearchQuery(asked, earlier, material.language)


def _followed_up(material: Material, asked: str) -> Sequence[Message]:
    questions, terms = material.turn.record.questions, query_terms(asked, material.language)
    if len(terms) > MOST_TERMS_OF_A_FOLLOW_UP:
        return ()
    if parents := [parent for each in questions if (parent := material.window.replied_to.get(each.reply_to or ""))]:
        return parents[-EXCHANGE_LENGTH:]
    cues = cues_of(material.language)
    if not asks(asked, material.language) or (terms and not cues.continuation(asked) and not cues.refers_back(asked)):
        return ()
    return [
        each for each in material.earlier[-EXCHANGE_LENGTH:] if questions[0].sent_at - each.sent_at <= FOLLOWED_WITHIN
    ]
