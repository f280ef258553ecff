"""Stems the words of languages other than English.

Words arrive without accents, so that it makes no difference whether somebody typed them. Snowball's stemmers know some
endings only with their accents, so those are put back first. A few plurals that they miss are made singular.
"""

import functools
import re

from Stemmer import Stemmer

SHORT_PLURAL = r"(?<=^\w\w[aeo])s$"  # "días", "mães"
ENDINGS = {
    "de": {},
    "es": {
        SHORT_PLURAL: "",
        r"(?<=[aeiou][dlnr])es$": "",
        r"(?<=[aei]r)e$": "é",
        r"(?<=[aei]r)i(?=a(?:s|n|mos)?$)": "í",
        r"(?<=\w{3})i(?:[ao]s?|an|amos)?$": "í",
    },
    "fr": {r"(?<=\w{3})ee(?=s?$)": "ée"},
    "hi": {"\u093c": "", "\u0901": "\u0902"},  # many type no dot under a letter, and one nasal sign for both
    "it": {r"ita$": "ità"},
    "nl": {},
    "pt": {
        SHORT_PLURAL: "",
        r"acao$|acoes$": "ação",
        r"(?<=\w{3})(?:aos?|oes)$": "",
        r"ns$": "m",
        r"encia(?=s?$)": "ência",
    },
    "ru": {r"(?<=[аеиоуыя])и(?=(?:те|ся|тесь)?$)": "й"},
}
# The Russian stemmer takes the end of "Иван" or "ресторан" for a verb's, but not in "Ивану". Stemming again joins them.
PASSES = {"ru": 3}


@functools.lru_cache(20_000)
def stem(word: str, code: str) -> str:
    """The stem of a folded word, which may have gained an accent."""
    for ending, replacement in ENDINGS[code].items():
        word = re.sub(ending, replacement, word) or word
    stemmer = Stemmer(code, 0)
    for _ in range(PASSES.get(code, 1)):
        word = stemmer.stemWord(word) or word
    return word
