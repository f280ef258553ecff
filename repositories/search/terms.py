"""Turns text into the terms that full-text search stores and looks for.

A term is made of lower-case letters, digits and marks, so it can never be an FTS operator. Joined by spaces, terms pass
unchanged through FTS5's `ascii` tokenizer. Changing them takes a migration that indexes everything again.
"""

import functools
import re
import unicodedata
from collections.abc import Collection, Iterator

import regex
from Stemmer import Stemmer

from repositories.search.language import SearchLanguage, script_of
from repositories.search.stemming import stem
from repositories.search.word_lists import BASE_FORMS, CHAT_WORDS, NAMES_OR_VERBS, NOT_STOP_WORDS, STOP_WORDS, ChatWords

LONGEST_WORD = 40
MOST_QUERY_TERMS = 32
ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\ufe00-\ufe0f\u20e3]")
PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"})
CONTRACTION = re.compile(r"\b[a-z]+n't\b|'(?:s|m|d|re|ve|ll)\b")  # all that ends in n't is a stop word
ASCII_WORD = re.compile(r"[a-z0-9]+")
# In these scripts spaces do not set words apart, but a change of script often does.
UNSPACED = (r"\p{Han}", r"\p{Hiragana}", r"\p{Katakana}ー", r"\p{Hangul}", r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}")
UNSPACED_RUN = regex.compile("|".join(f"[{script}]+" for script in UNSPACED))
WORD = regex.compile(rf"{UNSPACED_RUN.pattern}|[\p{{L}}\p{{N}}\p{{M}}--{''.join(UNSPACED)}]+", regex.VERSION1)
WORD_BY_ITSELF = regex.compile(r"[\p{Han}\p{Hangul}]")


def index_terms(text: str, language: SearchLanguage, names: Collection[str] = ()) -> list[str]:
    """The terms of a text, in order and with repeats. Stop words have none, unless they are among `names`."""
    return _stems(_kept(text, language, names), language)


def query_terms(text: str, language: SearchLanguage, names: Collection[str] = ()) -> list[str]:
    """The distinct terms to look for. Of a very long query, the last: that is where the question usually is."""
    return list(dict.fromkeys(index_terms(text, language, names)))[-MOST_QUERY_TERMS:]


def name_terms(name: str, language: SearchLanguage) -> list[str]:
    """The terms by which a query can name a person. One character is too little."""
    terms = _stems(_kept(name, language, NAMES_OR_VERBS), language.for_names)
    return [term for term in dict.fromkeys(terms) if len(term) > 1]


def terms_as_names(text: str, language: SearchLanguage, names: Collection[str] = ()) -> dict[str, str]:
    """For each of a query's words, the term that it has as a name, and the term that it has as a word."""
    kept = _kept(text, language, names)
    return dict(zip(_stems(kept, language.for_names), _stems(kept, language), strict=True))


def words(text: str) -> list[str]:
    """The folded words of a text. A run of one unspaced script counts as a word."""
    if "'" in (folded := fold(text)):
        folded = CONTRACTION.sub("", folded)
    return ASCII_WORD.findall(folded) if folded.isascii() else WORD.findall(folded)


def fold(text: str) -> str:
    """Strip case, accents, and the difference between full and half width."""
    if text.isascii():
        return text.lower()
    bare = ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(PLAIN_LETTERS)


@functools.cache
def stop_words(code: str) -> frozenset[str]:
    """The folded stop words of one language."""
    if code == "en":
        return STOP_WORDS
    chat = CHAT_WORDS.get(code, ChatWords())
    listed = [*_library_stop_words(code), *filter(WORD.fullmatch, f"{chat.fillers} {chat.question_words}".split())]
    return frozenset(fold(word) for word in listed if word not in NOT_STOP_WORDS) - NOT_STOP_WORDS


def _library_stop_words(code: str) -> list[str]:
    """Snowball's lists, which Whoosh has, keep to grammar. Those of `stop_words` drop "trabajo", but have Hindi."""
    from whoosh.lang.stopwords import stoplists

    if code in stoplists:
        return list(stoplists[code])
    from stop_words import get_stop_words

    return list(get_stop_words(code))


@functools.cache
def _dropped(language: SearchLanguage) -> frozenset[str]:
    """English turns up in every group, so its stop words are dropped too."""
    return (STOP_WORDS - NOT_STOP_WORDS).union(*map(stop_words, language.by_script.values()))


def _kept(text: str, language: SearchLanguage, names: Collection[str]) -> list[str]:
    pieces = words(text) if text.isascii() else [piece for word in words(text) for piece in _pieces(word)]
    dropped = _dropped(language)
    return [piece[:LONGEST_WORD] for piece in pieces if piece not in dropped or piece in names]


def _stems(pieces: list[str], language: SearchLanguage) -> list[str]:
    if language.code == "en":
        return list(map(_english_stem, pieces))
    codes = [language.by_script.get(script_of(piece) or "", "en") for piece in pieces]
    return [
        _english_stem(piece) if code == "en" else fold(stem(piece, code))
        for piece, code in zip(pieces, codes, strict=True)
    ]


@functools.lru_cache(20_000)
def _english_stem(word: str) -> str:
    stemmer = Stemmer("english", 0)  # cheap to make, and not safe to share between threads
    return str(stemmer.stemWord(BASE_FORMS.get(word, word)))


def _pieces(word: str) -> Iterator[str]:
    """Split an unspaced script into character pairs: without a dictionary, any two neighbours may be a word."""
    if not UNSPACED_RUN.match(word):
        yield word
        return
    if WORD_BY_ITSELF.match(word):
        yield from word
    yield from (word[start : start + 2] for start in range(len(word) - 1))
