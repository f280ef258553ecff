"""Matches the keys of lore entries against a text. A key is a literal, a regular expression or a macro."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import regex

from bot.core.macros.expander import MacroExpander
from bot.memory.lore.entry import LoreEntry
from bot.memory.lore.patterns import SLASHED, compile_pattern, literals

# Thai, Japanese, Chinese and Korean do not set words apart, so a key may begin and end anywhere in them.
WORD = re.compile(r"[^\W\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
SPECIAL = re.compile(r"[\\^$.|?*+(\[{]")
SECONDS_A_PATTERN, SECONDS_A_TURN = 0.005, 0.025
MOST_TIMEOUTS = 3  # in a row, since a busy machine may cause one


@dataclass(frozen=True)
class LoreScanText:
    """The text in which keys are looked for, also in its case-folded form."""

    text: str

    @cached_property
    def folded(self) -> str:
        return fold(self.text)


@dataclass
class LoreKeySearch:
    """The state of one turn's matching of lore keys: its macros, and the time that is left for slow keys."""

    macros: MacroExpander
    seconds_left: float = SECONDS_A_TURN
    too_slow: set[str] = field(default_factory=set)  # the keys that were given up on


@dataclass(frozen=True, slots=True)
class LiteralLoreKey:
    """A key that is looked for as it is written, perhaps only as whole words or in its own case."""

    written: str
    needle: str
    is_exact: bool
    is_whole: bool

    def occurs(self, haystack: LoreScanText, search: LoreKeySearch) -> bool:
        text, at = haystack.text if self.is_exact else haystack.folded, -1
        while (at := text.find(self.needle, at + 1)) >= 0:
            if not self.is_whole or not (_is_inside_word(text, at) or _is_inside_word(text, at + len(self.needle))):
                return True
        return False


@dataclass(slots=True)
class RegexLoreKey:
    """A key that is a regular expression. It has a time limit, and is given up after several timeouts."""

    written: str
    compiled: regex.Pattern[str]
    literals: Sequence[str]
    timeouts: int = 0

    def occurs(self, haystack: LoreScanText, search: LoreKeySearch) -> bool:
        if self.literals and not any(each in haystack.folded for each in self.literals):
            return False
        if self.timeouts < MOST_TIMEOUTS and search.seconds_left > 0:
            began = time.thread_time()
            try:
                found, self.timeouts = self.compiled.search(haystack.text, timeout=SECONDS_A_PATTERN), 0
                return bool(found)
            except (TimeoutError, MemoryError):
                self.timeouts += 1
            finally:
                search.seconds_left -= time.thread_time() - began
        search.too_slow.add(self.written)
        return False


@dataclass(slots=True)
class MacroLoreKey:
    """A key that holds a macro, such as `{{user}}`. It is compiled anew when the macro's value changes."""

    written: str
    entry: LoreEntry
    _made: LiteralLoreKey | RegexLoreKey | None = None

    def occurs(self, haystack: LoreScanText, search: LoreKeySearch) -> bool:
        macros, began = search.macros, time.thread_time()
        if SLASHED.fullmatch(self.written):
            literals = {name: regex.escape(text) for name, text in macros.literals.items()}
            macros = replace(macros, char=regex.escape(macros.char), user=regex.escape(macros.user), literals=literals)
        if search.seconds_left <= 0:
            search.too_slow.add(self.written)
            return False
        try:
            if not (written := macros.expand(self.written)):
                return False
            if not self._made or self._made.written != written:
                self._made = _literal_key(written, self.entry)
        except ValueError:
            return False
        finally:
            search.seconds_left -= time.thread_time() - began
        return self._made.occurs(haystack, search)


LoreKey = LiteralLoreKey | RegexLoreKey | MacroLoreKey


def make_key(written: str, entry: LoreEntry) -> LoreKey:
    """Compile a key. Raises `ValueError` for a pattern that cannot be used."""
    return MacroLoreKey(written, entry) if "{{" in written else _literal_key(written, entry)


def unusable_keys(entry: LoreEntry) -> list[str]:
    unusable = []
    for written in (*entry.keys, *entry.secondary_keys):
        try:
            make_key(written, entry)
        except ValueError:
            unusable.append(written)
    return unusable


def fold(text: str) -> str:
    return text.casefold().replace("’", "'")


def _literal_key(written: str, entry: LoreEntry) -> LiteralLoreKey | RegexLoreKey:
    if slashed := SLASHED.fullmatch(written):
        source, flags = slashed.groups()
    elif entry.use_regex and SPECIAL.search(written):
        source, flags = written, "" if entry.case_sensitive else "i"
    else:
        needle = written if entry.case_sensitive else fold(written)
        return LiteralLoreKey(written, needle, entry.case_sensitive, entry.match_whole_words)
    return RegexLoreKey(written, compile_pattern(source, flags), [fold(each) for each in literals(source)])


def _is_inside_word(text: str, at: int) -> bool:
    return 0 < at < len(text) and bool(WORD.fullmatch(text, at - 1, at + 1))
