"""What kind of message something is, whatever the query."""

import re
from typing import NamedTuple

from repositories.records import SELF_ID, Disposition
from repositories.search import Candidate
from repositories.search_terms import index_terms

SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？\n])")
QUESTION = re.compile(r"[?？]|^\W*(?:\w+\W+)?(?:what|when|where|who|which|how|why)\b[^.!]*$", re.IGNORECASE)
FIRST_PERSON = re.compile(r"\b(?:i|my|me|we|our)\b|[私僕俺我]")
TIME = re.compile(
    r"\b(?:[a-z]+day|tonight|tomorrow|ago|last|next|recently|week|weekend|month|years?)\b|\d[:/月]\d|[昨今明][日天]|[先来]週"
)
NAME_OR_NUMBER = re.compile(r'[a-z] ["“A-Z][A-Za-z]|\d')


class Shape(NamedTuple):
    terms: frozenset[str]
    told: frozenset[str]  # the terms of its statements
    asked: frozenset[str]  # and of its questions
    ends_asking: bool
    is_personal: bool
    tells_time: bool
    is_specific: bool
    is_echo: bool  # a question to the bot, or the bot's own words: these repeat what people know


def shape_of(message: Candidate) -> Shape:
    questions, statements = list[str](), list[str]()
    for sentence in SENTENCE_END.split(message.text):
        (questions if QUESTION.search(sentence) else statements).append(sentence)
    told, asked = index_terms(" ".join(statements)), index_terms(" ".join(questions)) if questions else []
    lowered = message.text.lower()
    return Shape(
        terms=frozenset(told + asked),
        told=frozenset(told),
        asked=frozenset(asked),
        ends_asking=message.text.endswith(("?", "？")),
        is_personal=bool(FIRST_PERSON.search(lowered)),
        tells_time=bool(TIME.search(lowered)),
        is_specific=bool(NAME_OR_NUMBER.search(message.text)),
        is_echo=message.author_id == SELF_ID or (message.disposition == Disposition.RUN and len(asked) > len(told)),
    )
