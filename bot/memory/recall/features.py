"""Works out the features of a message that ranking uses, whatever the query."""

import itertools
import re
from typing import NamedTuple

from bot.memory.recall.cues import cues_of
from repositories.records import SELF_ID, Disposition
from repositories.search.language import SearchLanguage
from repositories.search.records import SearchCandidate
from repositories.search.terms import index_terms

SENTENCE_END = re.compile(r"((?<![.!?])[.!?]+(?:\s|$)|[。！？।\n])")
DATE_OR_HOUR = re.compile(r"\d[:/月]\d")


class MessageFeatures(NamedTuple):
    """A message's search terms, and whether it involves the bot."""

    terms: frozenset[str]
    told: frozenset[str]  # the terms of its statements
    asked: frozenset[str]  # and of its questions
    is_bot_exchange: bool  # a question to the bot, or the bot's own words: these repeat what people know


def features_of(message: SearchCandidate, language: SearchLanguage) -> MessageFeatures:
    statements, questions = divide(message.text, language)
    told, asked = (
        frozenset(index_terms(statements, language) if statements else ()),
        frozenset(index_terms(questions, language) if questions else ()),
    )
    return MessageFeatures(
        terms=told | asked,
        told=told,
        asked=asked,
        is_bot_exchange=message.author_id == SELF_ID
        or (message.disposition == Disposition.RUN and len(asked) > len(told)),
    )


def tells_time(text: str, features: MessageFeatures, language: SearchLanguage) -> bool:
    return bool(features.told & cues_of(language).time_terms or DATE_OR_HOUR.search(text))


def asks(text: str, language: SearchLanguage) -> bool:
    return _has_question_mark(text) or cues_of(language).unmarked_question(text)


def _has_question_mark(text: str) -> bool:
    return "?" in text or "？" in text or "¿" in text


def divide(text: str, language: SearchLanguage) -> tuple[str, str]:
    """Split a text into its statements and its questions."""
    if not _has_question_mark(text):
        return ("", text) if asks(text, language) else (text, "")
    parts, statements, questions = SENTENCE_END.split(text), list[str](), list[str]()
    for sentence, ending in itertools.zip_longest(parts[::2], parts[1::2], fillvalue=""):
        (questions if _has_question_mark(ending) or "¿" in sentence else statements).append(sentence)
    return " ".join(statements), " ".join(questions)
