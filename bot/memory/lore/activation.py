"""Decides which lore entries enter one prompt."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from bot.core.macros.expander import MacroExpander
from bot.core.prompt import estimate_tokens
from bot.memory.lore.entry import SecondaryKeyLogic
from bot.memory.lore.index import IndexedLoreEntry, LoreIndex
from bot.memory.lore.keys import LoreKeySearch, LoreScanText
from bot.memory.lore.timed_effects import TimedEffectKind, TimedEffects
from repositories.memory.lore import Lorebook

MOST_ROUNDS = 6
LONGEST_SCAN = 16_000  # characters
MESSAGE_START = "\n\x01"  # as in SillyTavern, whose patterns use it to tell who spoke


@dataclass(frozen=True)
class LoreScanContext:
    """The chat lines, the persona and the token budget for which lore is chosen."""

    lines: Sequence[str]  # `Name: text`, the latest last
    macros: MacroExpander
    persona_id: str
    tokens: int
    scan_depth: int
    recurses: bool = True  # for books that do not say
    persona_labels: Collection[str] = ()  # its name and tags, case-folded
    is_retry: bool = False
    unanswered: int = 1  # of the lines. They count as one, so that chatter cannot push a question out of sight
    conversation_ids: Collection[str | None] = ()  # where this is: a conversation, and the channel that it follows
    timed_effects: TimedEffects = field(default_factory=dict)
    seed: str = ""  # with the same one, chance picks the same entries again

    def uses(self, book: Lorebook) -> bool:
        applies_here = not book.conversation_id or book.conversation_id in self.conversation_ids
        return applies_here and book.persona_id in (None, self.persona_id)


@dataclass(frozen=True, slots=True)
class ActivatedLoreEntry:
    """An entry that enters the prompt, with its expanded text and the key that matched."""

    indexed: IndexedLoreEntry
    text: str
    key: str  # that called it up; empty for a constant or sticky entry
    is_recursive: bool


@dataclass
class LoreScanResult:
    """The entries that enter a prompt, those that did not fit, and the keys that took too long."""

    entries: list[ActivatedLoreEntry] = field(default_factory=list)
    over_budget: list[IndexedLoreEntry] = field(default_factory=list)
    too_slow: set[str] = field(default_factory=set)
    started: set[str] = field(default_factory=set)  # the hashes of those whose sticky time or cooldown begins


def activate(index: LoreIndex, context: LoreScanContext) -> LoreScanResult:
    """Admit the entries that match. Each further round also scans what the last one added, until the budget is full."""
    scan = _Scan(context)
    waiting = {*index.unconditional, *scan.sticky, *index.candidates(scan.haystack(index.deepest(context.scan_depth)))}
    for level in range(MOST_ROUNDS):
        waiting = {each for each in waiting if scan.is_eligible(each)}
        matched = {
            each: key
            for each in sorted(waiting, key=lambda each: (each not in scan.sticky, each.budget_order))
            if (key := scan.match(each, level)) is not None
        }
        added = scan.admit(matched, level)
        if scan.is_full or not (added or any(each.entry.delay_until_recursion > level for each in waiting)):
            break
        waiting.update(index.candidates(LoreScanText(added)))
    return scan.result


class _Scan:
    def __init__(self, context: LoreScanContext) -> None:
        self._context, self._search = context, LoreKeySearch(context.macros)
        self._chance = random.Random(context.seed)
        self.sticky = {each for each, effect in context.timed_effects.items() if effect.kind is TimedEffectKind.STICKY}
        self._haystacks: dict[tuple[int, bool, tuple[str, ...]], LoreScanText] = {}
        self._added = ""  # the text of the admitted entries that may call up others
        self._settled: set[IndexedLoreEntry] = set()
        self._won_groups: set[str] = set()
        self._texts: set[str] = set()
        self._spent: Counter[str] = Counter()  # by book
        self._left, self.is_full = context.tokens, False
        self.result = LoreScanResult(too_slow=self._search.too_slow)

    def haystack(self, depth: int, fields: tuple[str, ...] = (), *, with_added: bool = False) -> LoreScanText:
        lines, depth = self._context.lines, depth and depth + self._context.unanswered - 1
        if (key := (min(depth, len(lines)), with_added, fields)) not in self._haystacks:
            chat = "".join(MESSAGE_START + line for line in lines[len(lines) - key[0] :])[-LONGEST_SCAN:]
            macros = self._context.macros
            more = [macros.values.get(name) or macros.literals.get(name, "") for name in fields]
            self._haystacks[key] = LoreScanText(MESSAGE_START.join([chat, *more, *[self._added] * with_added]))
        return self._haystacks[key]

    def is_eligible(self, each: IndexedLoreEntry) -> bool:
        entry, context = each.entry, self._context
        if each in self._settled or not context.uses(each.book):
            return False
        if entry.persona_filter and not entry.persona_filter.admits(context.persona_labels):
            return False
        if each in context.timed_effects and each not in self.sticky:
            return False
        occasions = {"swipe", "regenerate"} if context.is_retry else {"normal"}
        return not entry.triggers or not occasions.isdisjoint(map(str.lower, entry.triggers))

    def match(self, each: IndexedLoreEntry, level: int) -> str | None:
        """The key that calls it up."""
        entry, context, search = each.entry, self._context, self._search
        if each in self.sticky:
            return ""
        if level < entry.delay_until_recursion:
            return None
        if entry.constant:
            return ""
        recurses = context.recurses if each.options.recursive_scanning is None else each.options.recursive_scanning
        if level and (entry.exclude_recursion or not recurses):
            return None
        depth = context.scan_depth if each.scan_depth is None else each.scan_depth
        haystack = self.haystack(depth, entry.scanned_fields, with_added=level > 0)
        for key in each.keys:
            if key.occurs(haystack, search):
                found = [other.occurs(haystack, search) for other in each.secondary_keys]
                return key.written if not found or _satisfies(entry.logic, found) else None
        return None

    def admit(self, matched: dict[IndexedLoreEntry, str], level: int) -> str:
        """Returns the text that may call up further entries."""
        self._settled.update(matched)
        drawn = [each for each in matched if each in self.sticky or self._passes_probability(each)]
        losers, added = self._losers(drawn), []
        for each in drawn:
            if each not in losers and (text := self._charge_budget(each)):
                self.result.entries.append(ActivatedLoreEntry(each, text, matched[each], level > 0))
                self._won_groups.update(each.entry.groups)
                added += [] if each.entry.prevent_recursion else [text]
        self._added = MESSAGE_START.join([self._added, *added])
        self._haystacks.clear()
        return MESSAGE_START.join(added)

    def _passes_probability(self, each: IndexedLoreEntry) -> bool:
        return not each.entry.use_probability or self._chance.random() * 100 < each.entry.probability

    def _losers(self, rivals: Iterable[IndexedLoreEntry]) -> set[IndexedLoreEntry]:
        """The entries that are left out because only one of each inclusion group gets in."""
        groups, losers = defaultdict[str, list[IndexedLoreEntry]](list), set[IndexedLoreEntry]()
        for each in rivals:
            for name in each.entry.groups:
                groups[name].append(each)
        for name, members in groups.items():
            if name in self._won_groups:
                losers.update(members)
            elif members := [each for each in members if each not in losers]:
                weights = [max(each.entry.group_weight, 1e-9) for each in members]
                preferred = [each for each in members if each in self.sticky]
                preferred = preferred or [each for each in members if each.entry.group_override]
                winner = max(preferred or self._chance.choices(members, weights), key=attrgetter("entry.order"))
                losers.update(each for each in members if each is not winner)
        return losers

    def _charge_budget(self, each: IndexedLoreEntry) -> str:
        """Pay for its text and return it, if it fits and is new: a card's book is often imported by itself too."""
        room = min(self._left, (each.options.token_budget or self._context.tokens) - self._spent[each.book.id])
        if each.tokens <= room:
            text = self._context.macros.expand(each.entry.content).strip()
            if not text or text in self._texts:
                self._start_effects(each)  # or the copy would stand in for an entry that is on cooldown
                return ""
            if (tokens := estimate_tokens(text)) <= room:
                self._start_effects(each)
                self._texts.add(text)
                self._spent[each.book.id] += tokens
                self._left -= tokens
                return text
        self.result.over_budget.append(each)
        self.is_full |= self._left < each.tokens <= self._context.tokens
        return ""

    def _start_effects(self, each: IndexedLoreEntry) -> None:
        if (each.entry.sticky or each.entry.cooldown) and each not in self.sticky:
            self.result.started.add(each.hash)


def _satisfies(logic: SecondaryKeyLogic, found: Sequence[bool]) -> bool:
    holds = any(found) if logic in (SecondaryKeyLogic.AND_ANY, SecondaryKeyLogic.NOT_ANY) else all(found)
    return holds == (logic in (SecondaryKeyLogic.AND_ANY, SecondaryKeyLogic.AND_ALL))
