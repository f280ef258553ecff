"""Works out in which of a document's passages each search term occurs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath

from repositories.search.language import SearchLanguage
from repositories.search.terms import index_terms
from tools.superscripts import RAISED

NOTE_MARK = re.compile(rf"(?<=\w\w)[{RAISED}]+")  # it would become part of the word; m² stays whole


def term_positions(
    passages: Iterable[str], language: SearchLanguage, halves: Mapping[str, str]
) -> dict[str, list[int]]:
    """By term, the passage of each occurrence. A word that was split over two lines is found by its `halves` too."""
    parts = {
        term: index_terms(split, language) for word, split in halves.items() for term in index_terms(word, language)
    }
    positions = defaultdict(list)
    for position, text in enumerate(passages):
        for term in index_terms(NOTE_MARK.sub(" ", text), language):
            for each in (term, *parts.get(term, ())):
                positions[each].append(position)
    return positions


def with_name(positions: Mapping[str, Sequence[int]], name: str, language: SearchLanguage) -> dict[str, Sequence[int]]:
    """Index the file's name at the first passage, so that asking for it by name finds its beginning."""
    terms = index_terms(PurePosixPath(name).stem, language)
    return {**positions, **{term: [0, *positions.get(term, ())] for term in terms}}
