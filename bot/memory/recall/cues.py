"""Recognises what the wording of a text shows, such as a question or a look back, in a group's language."""

import functools
from collections.abc import Callable, Collection
from dataclasses import dataclass

import regex

from repositories.search.language import SearchLanguage
from repositories.search.terms import fold, index_terms
from repositories.search.word_lists import CHAT_WORDS, JAPANESE_AND_CHINESE, ROMANISED_HINDI, ChatWords


@dataclass(frozen=True, slots=True)
class Cue:
    """Tells, when called with a text, whether it has one of some words."""

    pattern: regex.Pattern[str]

    def __call__(self, text: str) -> bool:
        return bool(self.pattern.search(fold(text)))


@dataclass(frozen=True, slots=True)
class Cues:
    """The cues of one language, which `ChatWords` explains."""

    unmarked_question: Cue
    asks_when: Cue
    asks_for_a_fact: Cue
    about_the_bot: Cue
    looks_back: Cue
    first_person: Cue
    continuation: Cue
    refers_back: Cue
    concludes: Cue
    changes: Cue
    possessed: regex.Pattern[str]  # a possessive and the word after it
    framing_terms: frozenset[str]
    pleasantry_terms: frozenset[str]
    time_terms: frozenset[str]

    def is_small_talk(self, text: str, terms: Collection[str], is_request: bool) -> bool:
        """Whether a text has only pleasantries for terms. "Where are we going?" has too, but is none."""
        is_pleasant = bool(terms) and self.pleasantry_terms.issuperset(terms)
        return is_pleasant and not (is_request and self.asks_for_a_fact(text))

    def without_possessed(self, text: str) -> str:
        """Leave out "my dad" and the like, who need not be the member whom the group calls Dad."""
        return self.possessed.sub(" ", fold(text))


@functools.cache
def cues_of(language: SearchLanguage) -> Cues:
    """The cues of a group's languages, and of English, in which a member of any group may ask."""
    codes = language.by_script.values()
    english, own = CHAT_WORDS["en"], [CHAT_WORDS[code] for code in codes if code != "en" and code in CHAT_WORDS]
    hindi = [each for code, each in (("en", ROMANISED_HINDI), ("hi", CHAT_WORDS["hi"])) if code in codes]
    spoken = [english, *own, *hindi]

    def any_of(field: Callable[[ChatWords], str], *among: ChatWords) -> str:
        choices = fold(" ".join(map(field, among))).split()
        return f"(?:{'|'.join(choices).replace('_', ' ') or '(?!)'})"

    def anywhere(field: Callable[[ChatWords], str]) -> Cue:
        return cue(rf"\b{any_of(field, *spoken)}\b|{any_of(field, JAPANESE_AND_CHINESE)}")

    def cue(pattern: str) -> Cue:
        return Cue(regex.compile(pattern))  # `re` would end a word at each of Hindi's vowel signs

    def asking(*among: ChatWords) -> str:
        return any_of(lambda each: each.question_words, *among)

    def terms(field: Callable[[ChatWords], str]) -> frozenset[str]:
        return frozenset(index_terms(" ".join(map(field, (*spoken, JAPANESE_AND_CHINESE))), language))

    continuation = any_of(lambda each: each.continuation, *spoken)
    question_starts = (
        rf"(?:\w+\W+)?{asking(english)}",
        rf"(?:\w+[,:]\W*|{continuation}\W+)?{asking(*own)}",  # after any other word, "que" and "что" mean "that"
        rf"[^.!।]*\b{asking(*hindi)}",  # these stand before the verb, which comes last
    )
    return Cues(
        unmarked_question=cue(rf"^\W*(?:{'|'.join(question_starts)})\b[^.!।]*$"),
        asks_when=anywhere(lambda each: each.asks_when),
        asks_for_a_fact=anywhere(lambda each: each.asks_for_a_fact),
        about_the_bot=anywhere(lambda each: each.about_the_bot),
        looks_back=anywhere(lambda each: each.looks_back),
        first_person=anywhere(lambda each: each.first_person),
        continuation=cue(rf"^\W*{continuation}\b"),
        refers_back=anywhere(lambda each: each.refers_back),
        concludes=anywhere(lambda each: each.concludes),
        changes=anywhere(lambda each: f"{each.concludes} {each.changes}"),
        possessed=regex.compile(rf"\b{any_of(lambda each: each.possessives, *spoken)} \w+"),
        pleasantry_terms=terms(lambda each: each.pleasantries),
        framing_terms=terms(lambda each: each.framing),
        time_terms=terms(lambda each: each.times),
    )
