"""Finds the language of a group from a sample of its messages."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from repositories.search.language import LATIN, SCRIPTS, SearchLanguage, script_of
from repositories.search.terms import stop_words, words
from repositories.search.word_lists import ROMANISED_HINDI

LONGEST_TEXT = 200  # characters that count, so that a pasted article does not outvote the chat
FEWEST_STOP_WORDS = 4  # different ones
LEAST_STOP_WORD_SHARE = 0.25  # of a script's words. Another language has less by chance
LEAST_SCRIPT_SHARE = 0.03  # of all words
LEAD = 2  # over the present language, so that a group that mixes two stays with one


def detect_language(texts: Iterable[str], present: SearchLanguage) -> SearchLanguage:
    """Tell each script's language by its stop words. Without clear evidence, the present one stays."""
    counts = defaultdict[str | None, Counter[str]](Counter)
    for text in texts:
        for word in words(text[:LONGEST_TEXT]):
            counts[script_of(word)][word] += 1
    least = LEAST_SCRIPT_SHARE * sum(each.total() for each in counts.values())
    found = {script: code for code, script in SCRIPTS.items() if counts[script].total() > least}
    latin = present.by_script[LATIN]
    found[LATIN] = _latin_language(counts[LATIN], latin) if LATIN in found else latin
    return SearchLanguage.of((present.by_script | found).values())


def _latin_language(counts: Counter[str], present: str) -> str:
    def total(used: Iterable[str]) -> int:
        return sum(counts[word] for word in used)

    used = {code: stop_words(code) & counts.keys() for code, script in SCRIPTS.items() if script == LATIN}
    # Or its "se", "na" and "de" would pass for Portuguese.
    used["en"] |= counts.keys() & f"{ROMANISED_HINDI.fillers} {ROMANISED_HINDI.question_words}".split()
    best = max(used, key=lambda code: total(used[code]))
    gained, lost = used[best] - used[present], used[present] - used[best]
    is_clear = len(gained) >= FEWEST_STOP_WORDS and total(used[best]) >= LEAST_STOP_WORD_SHARE * counts.total()
    return best if is_clear and total(gained) > LEAD * total(lost) else present
