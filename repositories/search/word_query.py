"""Reads the words that a person searches for, and finds them in a text.

A plain word matches in any of its forms. All else must stand in the text as it was typed, but for case, accents and
punctuation: a quoted phrase, a stop word, a symbol, or a word of a script without spaces. The index cannot tell that,
so for those it only narrows the search.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import regex

from repositories.search.language import SearchLanguage
from repositories.search.terms import MOST_QUERY_TERMS, UNSPACED, UNSPACED_RUN, WORD, fold, index_terms, words

CLAUSE = regex.compile(r"""["“”„«「『](?P<phrase>[^"“”»」』]*)["“”»」』]?|(?P<bare>[^\s"“”„«「『]+)""")
SYMBOL = regex.compile(r"[\p{S}#%]")
TOKEN = regex.compile(rf"{WORD.pattern}|{SYMBOL.pattern}", regex.VERSION1)
SPACED_LETTER = rf"[\p{{L}}\p{{N}}\p{{M}}--{''.join(UNSPACED)}]"
BETWEEN_WORDS = r"[^\p{L}\p{N}\p{M}]*+"
GRAPHEME = regex.compile(r"\X")


class TextSpan(NamedTuple):
    """A stretch of a text, in characters."""

    start: int
    end: int


@dataclass(frozen=True)
class WordQuery:
    """The words and phrases that a message must all have. An empty query matches every message."""

    language: SearchLanguage
    stems: frozenset[str] = frozenset()
    literals: Sequence[regex.Pattern[str]] = ()  # for folded text
    terms: Sequence[str] = ()  # that the index has for every match

    @classmethod
    def parse(cls, typed: str, language: SearchLanguage) -> Self:
        stems, literals, narrowing = set[str](), [], []
        for clause in CLAUSE.finditer(fold(typed)):
            text = (clause["bare"] or clause["phrase"]).strip()
            terms = index_terms(text, language)
            if clause["bare"] and terms and _is_plain_word(text):
                stems.update(terms)
            elif text:
                literals.append(_literal(text))
                narrowing += terms
        return cls(language, frozenset(stems), literals, sorted(stems.union(narrowing[:MOST_QUERY_TERMS])))

    def __bool__(self) -> bool:
        return bool(self.stems or self.literals)

    def confirms(self, text: str) -> bool:
        """Whether a text that has all the `terms` is a match."""
        folded = fold(text)
        return all(each.search(folded) for each in self.literals)

    def spans(self, text: str) -> list[TextSpan]:
        """Where the text has any of the words or phrases, in order. Those that overlap are joined."""
        if not self:
            return []
        folded, origins = _folded_with_origins(text)
        found = [match.span() for each in self.literals for match in each.finditer(folded)]
        found += [each.span() for each in WORD.finditer(folded) if self._has_stem_of(each[0])]
        spans: list[TextSpan] = []
        for start, end in sorted((origins[start].start, origins[end - 1].end) for start, end in found):
            if spans and start <= spans[-1].end:
                spans[-1] = TextSpan(spans[-1].start, max(end, spans[-1].end))
            else:
                spans.append(TextSpan(start, end))
        return spans

    def _has_stem_of(self, word: str) -> bool:
        return bool(self.stems) and not self.stems.isdisjoint(index_terms(word, self.language))


def _is_plain_word(text: str) -> bool:
    return len(words(text)) == 1 and not UNSPACED_RUN.search(text) and not SYMBOL.search(text)


def _literal(text: str) -> regex.Pattern[str]:
    """A pattern for these words in this order. Punctuation counts only where there is nothing else."""
    tokens = TOKEN.findall(text) or [text]
    pattern = _whole(tokens[0])
    for before, token in itertools.pairwise(tokens):
        pattern += (BETWEEN_WORDS if WORD.match(before) and WORD.match(token) else r"\s*+") + _whole(token)
    return regex.compile(pattern, regex.VERSION1)


def _whole(token: str) -> str:
    escaped = regex.escape(token)
    if UNSPACED_RUN.match(token) or not WORD.match(token):
        return escaped
    # Beginning with the word itself lets the engine skip to where it stands.
    return f"{escaped}(?<!{SPACED_LETTER}{escaped})(?!{SPACED_LETTER})"


def _folded_with_origins(text: str) -> tuple[str, list[TextSpan]]:
    """The folded text, and for each of its characters the stretch of the original that it came from."""
    pieces = [(fold(each[0]), TextSpan(*each.span())) for each in GRAPHEME.finditer(text)]
    return "".join(piece for piece, _ in pieces), [span for piece, span in pieces for _ in piece]
