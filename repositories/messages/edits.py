"""Decides whether the items saved from a message survive an edit of it. When in doubt, they do not."""

import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher, get_close_matches

import regex

from repositories.audience.predicate import OPERATOR
from repositories.db.database import Transaction
from repositories.provenance import IN_FORCE
from repositories.search.terms import UNSPACED, fold

EMOJI = r"\p{Extended_Pictographic}"
# A number keeps its sign and separators, and a symbol counts as a word: "-18", "€", "#", the minus of "O-".
TOKEN = regex.compile(
    rf"""[{"".join(UNSPACED)}] | [-−+]?\p{{N}}+(?:[.,:/]\p{{N}}+)* | [[\p{{L}}\p{{M}}']--[{"".join(UNSPACED)}]]+
    | [\p{{Sc}}\p{{Sm}}\#%{EMOJI}] | (?<=\b\p{{L}}{{1,2}})-(?![\w-])""",
    regex.VERSION1 | regex.VERBOSE,
)
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# Both versions are rewritten so before they are compared.
REWRITES = (
    (r"\bdo(?: not|n'?t) forget\b|\bno (?:rush|hurry)\b|\bif (?:you (?:can|could|don'?t mind)|possible)\b", " "),
    (r"^\W*sorry\b|<3|すみません|ください|お願いします|(?<=て)おいて", " "),
    (r"\bmake (?:it|that)\b", "instead"),
    (r"\bi'?m\b", "i am"),
    (r"(?<=\d)(?:st|nd|rd|th)\b", ""),
    (rf"\b({MONTH}) (\d\d?)\b", r"\2 \1"),
    (r"\b(\p{L}+) \1\b", r"\1"),
)
OPENING = regex.compile(r"\s*(?:@\S+|[^\d,:、]{1,30}[,:、])\s*")  # such as "Kith, " or "@Kith "
FILLER = frozenset(
    """a an the that some of on at please pls plz thanks thank thx hey hi hello ok okay oh just also btw kindly can
    could would you remember note
    por favor gracias obrigado obrigada bitte danke merci пожалуйста спасибо""".split()  # noqa: SIM905
)
REVERSING = frozenset(
    fold(word)
    for word in """no not never none nor without except unless cannot cant dont doesnt didnt isnt wasnt wont instead but
    actually mean meant sorry wrong kidding jk joking nevermind nvm forget cancel cancelled canceled ignore scratch
    scrap undo if maybe or rather wait correction moved changed
    nunca sin pero não sem mas nicht kein keine keinen nie ohne aber doch pas jamais sans mais non не нет ни без но
    नहीं मत न 不 没 沒 別 别 な ず ん 안 않 못""".split()  # noqa: SIM905
)
SHORT_WORD, LONG_WORD = 3, 7  # letters
LIKE_FILLER = 0.75  # the share of its letters that a misspelling of a filler word has right
SAVED_FROM = f"""
    SELECT p.seq, item.kind, item.text, p.turn_id IS NOT NULL AND item.is_current = 1 AND {IN_FORCE}
    FROM provenance p JOIN (
        SELECT provenance_seq, 'fact' AS kind, text, 1 AS is_current FROM facts WHERE provenance_seq IN ({{0}})
        UNION ALL SELECT provenance_seq, 'note', value, CASE WHEN EXISTS (
            SELECT 1 FROM notes later WHERE later.group_id = :group AND later.key = notes.key
            AND later.provenance_seq > notes.provenance_seq
            AND (later.item_state = '' OR later.value = notes.value)) THEN 0 ELSE 1 END
        FROM notes WHERE provenance_seq IN ({{0}})
        UNION ALL SELECT provenance_seq, 'part', value, 1 FROM working_parts WHERE provenance_seq IN ({{0}})
        UNION ALL SELECT provenance_seq, 'nickname', name, 1 FROM nicknames WHERE provenance_seq IN ({{0}})
    ) item ON item.provenance_seq = p.seq WHERE p.group_id = :group""".format(
    "SELECT provenance_seq FROM provenance_sources WHERE message_seq = :message"
)


async def carry_over(tx: Transaction, message_seq: int, old: str, new: str) -> list[str]:
    """Move the items that survive an edit to the message's next revision.

    Call it before the revision rises, which deletes all the others. Returns the kinds of the items that will go
    although the bot had said that it saved them.
    """
    kept, lost = [], []
    for seq, kind, text, was_announced in await tx.fetch(SAVED_FROM, message=message_seq, **OPERATOR.params):
        if keeps_substance(old, new, text):
            kept.append({"seq": seq, "message": message_seq})
        elif was_announced:
            lost.append(kind)
    await tx.execute_many(
        """UPDATE provenance_sources SET revision = revision + 1
           WHERE group_id = :group AND provenance_seq = :seq AND message_seq = :message""",
        kept,
    )
    return list(dict.fromkeys(lost))


def keeps_substance(old: str, new: str, saved: str) -> bool:
    """Whether the edit only mends typos, adds or drops filler, extends a list, or says more at the end."""
    in_item = set(_tokens(saved))
    versions = {(old, new), (old, _without_opening(new, set())), (_without_opening(old, in_item), new)}
    return any(_says_the_same(_tokens(before), _tokens(after), in_item) for before, after in versions)


def _without_opening(text: str, needed: set[str]) -> str:
    opening = OPENING.match(text)
    if not opening or any(each in needed or _reverses(each) for each in _tokens(opening[0])):
        return text
    return text[opening.end() :]


def _says_the_same(before: Sequence[str], after: Sequence[str], in_item: set[str]) -> bool:
    for change, start, end, new_start, new_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        removed, added = before[start:end], after[new_start:new_end]
        if change == "equal" or _is_respaced(removed, added):
            continue
        if any(map(_reverses, (*removed, *added))):
            return False
        # A symbol that joins the last word changes that word: "C" and "C#", "18" and "18%".
        is_an_afterthought = not removed and start == len(before) and added[0][0].isalpha()
        extends_a_list = not removed and "and" in (added[0], added[-1])
        if not (is_an_afterthought or extends_a_list or _is_respelling(removed, added, in_item)):
            return False
    return True


def _tokens(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    for pattern, replacement in REWRITES:
        text = regex.sub(pattern, replacement, text)
    return [token for token in TOKEN.findall(text) if token.strip("'")]


def _reverses(token: str) -> bool:
    return fold(token) in REVERSING or token.endswith("n't")


def _letters(*tokens: str) -> str:
    return fold("".join(tokens)).replace("'", "")


def _is_respaced(removed: Sequence[str], added: Sequence[str]) -> bool:
    """Whether only spaces, accents or apostrophes differ."""
    return all(map(str.isalpha, _letters(*removed))) and _letters(*removed) == _letters(*added) != ""


def _is_respelling(removed: Sequence[str], added: Sequence[str], in_item: set[str]) -> bool:
    fillers = FILLER.intersection(added)
    old = [
        each
        for each in _without_filler(removed, in_item)
        if each in in_item
        or not get_close_matches(each, fillers, cutoff=LIKE_FILLER if len(each) > SHORT_WORD else 0.6)
    ]
    new = _without_filler(added, in_item)
    was_saved_as_mended = bool(old and new) and in_item.issuperset(new) and in_item.isdisjoint(old)
    pairs = zip(old, new, strict=False)
    return was_saved_as_mended or (len(old) == len(new) and all(_is_typo(*pair, pair[0] in in_item) for pair in pairs))


def _without_filler(tokens: Sequence[str], in_item: set[str]) -> list[str]:
    return [each for each in tokens if each not in FILLER and (each in in_item or not regex.match(EMOJI, each))]


def _is_typo(old: str, new: str, is_saved: bool) -> bool:
    """Whether two words differ by one typo. A word that was saved is more likely meant, as with Tom and Tim."""
    old, new = _letters(old), _letters(new)
    length = min(len(old), len(new))
    if old == new != "" or (length >= SHORT_WORD and (f"{old}s" == new or old == f"{new}s")):
        return True
    if length < SHORT_WORD + is_saved or any(map(str.isdigit, old + new)):
        return False
    has_same_start, has_same_end = old[0] == new[0], old[-1] == new[-1]
    while old and new and old[0] == new[0]:
        old, new = old[1:], new[1:]
    while old and new and old[-1] == new[-1]:
        old, new = old[:-1], new[:-1]
    if len(old) > 1 or len(new) > 1:
        return len(old) == 2 and old == new[::-1]
    return not is_saved or (has_same_start and (length >= LONG_WORD or (has_same_end and not (old and new))))
