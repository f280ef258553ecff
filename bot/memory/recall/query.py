"""Reads a query: which words to look for, whose messages, and from when."""

import itertools
import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo

from bot.core.timeparse.past import extract_period
from bot.memory.recall.aliases import AliasMatch, QueriedMember
from bot.memory.recall.cues import cues_of
from bot.memory.recall.features import asks, divide
from repositories.groups.aliases import AliasIndex
from repositories.records import Member
from repositories.search.language import SearchLanguage
from repositories.search.records import QueriedName, SearchPeriod, TermFrequencies
from repositories.search.terms import MOST_QUERY_TERMS, fold, name_terms, query_terms, terms_as_names, words
from repositories.search.word_lists import NAMES_OR_VERBS

LONGEST_QUERY = 2000
OPENING_WORDS = 3
FEWEST_TOLD, LONGEST_COMMAND = 3, 8  # terms
NAME_AS_A_WORD = 0.1  # of its weight: most uses of a member's name only address them
FURTHER_SPEAKER = 0.5  # the first name in a question is usually its subject
RARE_NAME = 5  # the rarity of one that comes with one message in 150
SHARE_LOOKING_BACK = 0.25
SHARE_OTHERWISE = 0.4
AMPLE_WEIGHT = 12  # however long the query is: two words that each come in one message of 400
WORD = re.compile(r"(\w+)(['’]s\b)?")
NAME_OR_VERB = f"(?:{'|'.join(sorted(NAMES_OR_VERBS))})"
USED_AS_A_NAME = re.compile(
    rf"""(?: @ | \b(?:did|does|has|is|was|would|about|from|with)[ ] ) ({NAME_OR_VERB})\b
       | \b({NAME_OR_VERB}) (?: ['’]s | [ ](?:said|says|told|has|had|is|was) )\b
       | (?<=\w[ ]) (?-i:(?=[A-Z][a-z])) ({NAME_OR_VERB})\b (?![ ](?:i|you|we)\b)""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class ParsedQuery:
    """The terms, names and period that a query has by itself, before the group's messages are consulted."""

    text: str  # folded, and without the bot's name
    terms: list[str]
    as_names: list[str]  # the terms that the same words have as names
    word_terms: Mapping[str, str]  # of those names, and of the members' other names
    sure_names: frozenset[str]  # words such as "will", where they are no verbs
    period: SearchPeriod | None
    language: SearchLanguage
    members: Sequence[QueriedMember]  # with aliases, whom the terms may name
    is_request: bool  # it asks, or says "tell me" or the like

    @property
    def is_small_talk(self) -> bool:
        return cues_of(self.language).is_small_talk(self.text, self.terms, self.is_request)

    @property
    def terms_to_count(self) -> list[str]:
        return list(dict.fromkeys([*self.terms, *self.word_terms, *self.word_terms.values()]))


@dataclass(frozen=True, slots=True)
class InterpretedQuery:
    """A query weighed against one group's messages: how much each term and each speaker counts."""

    topic: str  # the text as the speaker would put it; empty if it only names people
    weights: Mapping[str, float]  # of the terms that the group has used
    phrases: Sequence[str]  # each two of its words in a row
    relevant_weight: float  # a message with less of the weights has nothing to do with it
    whole_weight: float  # of a full match, so with the terms that the group has never used
    speakers: Mapping[str, float]  # by the terms of their names
    people: Sequence[QueriedName]
    period: SearchPeriod | None
    is_request: bool
    looks_back: bool  # it asks about the group or its past
    is_doubtful: bool  # it asks only in passing, or speaks of the asker with a word that the group has never used
    asks_when: bool
    language: SearchLanguage

    @property
    def has_topic(self) -> bool:
        """Whether it has a word that the group has used, other than a name."""
        return not self.weights.keys() <= {each.word for each in self.people}


def parse_query(
    query: str, language: SearchLanguage, aliases: AliasIndex, bot_name: str, now: int, zone: tzinfo
) -> ParsedQuery:
    name = rf"@?(?<![a-zа-я0-9]){re.escape(fold(bot_name))}(?![a-zа-я0-9])[,:]?"
    query = query[-LONGEST_QUERY:]
    text = re.sub(name, " ", fold(query)).strip()
    sure_names = frozenset(fold("".join(groups)) for groups in USED_AS_A_NAME.findall(query))
    period, rest = extract_period(text, now, zone)
    terms = query_terms(rest, language, sure_names)
    telling = [term for term in terms if term not in cues_of(language).framing_terms]
    word_terms = {name: term for name, term in terms_as_names(rest, language, sure_names).items() if term in terms}
    may_name = terms_as_names(cues_of(language).without_possessed(rest), language, sure_names)
    mentioned = aliases.mentioned([name for name in word_terms if name in may_name])
    members = [QueriedMember.of(each, aliases) for each in mentioned]
    is_request = asks(text, language) or _is_command(text, language)
    terms = telling if telling or period else terms
    as_names = [name for name, term in word_terms.items() if term in terms]
    word_terms |= {name: term for member in members for name, term in member.word_terms.items()}
    return ParsedQuery(text, terms, as_names, word_terms, sure_names, period, language, members, is_request)


def _is_command(text: str, language: SearchLanguage) -> bool:
    """Whether a text says "tell me", "I forget what we said" or the like. "I know" does not."""
    cues, opening = cues_of(language), " ".join(text.split()[:OPENING_WORDS])
    if cues.framing_terms.isdisjoint(query_terms(text, language)):
        return False
    opens_with_one = not cues.framing_terms.isdisjoint(query_terms(opening, language))
    return cues.looks_back(text) or (opens_with_one and not cues.first_person(opening))


def _asks_in_passing(text: str, language: SearchLanguage) -> bool:
    """Whether a text is conversation: it mostly tells something, or asks how the bot is and what it likes."""
    cues, (statements, questions) = cues_of(language), divide(text, language)
    told, asked = query_terms(statements, language), query_terms(questions, language)
    if not questions:
        return len(told) > LONGEST_COMMAND
    if cues.asks_for_a_fact(questions) or not cues.framing_terms.isdisjoint(asked):
        return False
    return len(told) > max(len(asked), FEWEST_TOLD) or cues.about_the_bot(questions)


def interpret(
    parsed: ParsedQuery, frequencies: TermFrequencies, asker: Member | None, is_search: bool
) -> InterpretedQuery:
    """Weigh the terms by how rare they are in the group, and tell which of them name speakers."""
    cues = cues_of(parsed.language)
    by_name = replace(
        frequencies, written={name: frequencies.written[term] for name, term in parsed.word_terms.items()}
    )
    matches = [match for member in parsed.members if (match := member.match(parsed.as_names, by_name))]
    aliased = {term for match in matches if match.names_a_speaker for term in match.asked}
    names = [term for term in parsed.as_names if term in aliased or _names_a_speaker(term, parsed, by_name)]
    speakers = {name: FURTHER_SPEAKER if position else 1 for position, name in enumerate(names)}
    if asker and cues.first_person(parsed.text):
        speakers = dict.fromkeys(name_terms(asker.name, parsed.language), FURTHER_SPEAKER) | speakers
    named = {parsed.word_terms[name] for name in names}
    weights = {term: frequencies.rarity(term) * (NAME_AS_A_WORD if term in named else 1) for term in parsed.terms}
    of_aliases = _spread_over_aliases(matches, speakers, by_name)
    synonyms = {parsed.word_terms[name]: weight for name, weight in of_aliases.items()}
    weights |= {parsed.word_terms[name]: of_aliases[name] for match in matches for name in match.asked}
    present = [
        name for name in parsed.as_names if name in names or (frequencies.spoken[name] and name not in NAMES_OR_VERBS)
    ]
    is_about_the_group = bool(names) or cues.looks_back(parsed.text)
    is_familiar = all(frequencies.written[term] for term in weights)
    is_request, is_personal = parsed.is_request or is_search, cues.first_person(parsed.text)
    # "What is my shoe size?" looks back. "Can you write my CV?" hardly does, in a group that never spoke of a CV.
    looks_back = is_request and (is_about_the_group or (is_familiar and (is_personal or is_search)))
    return InterpretedQuery(
        topic="" if names and names == parsed.as_names else _in_first_person(parsed.text, names, parsed.language),
        weights={term: weight for term, weight in (synonyms | weights).items() if frequencies.written[term]},
        phrases=[" ".join(pair) for pair in itertools.pairwise(words(parsed.text)[-MOST_QUERY_TERMS:])],
        relevant_weight=_relevant_weight(parsed, weights, frequencies, looks_back or (is_request and is_personal)),
        whole_weight=min(sum(weights.values()), 2 * AMPLE_WEIGHT) or 1,
        speakers=speakers,
        people=_people([*present, *(name for name in of_aliases if name in speakers)], parsed, by_name),
        period=parsed.period,
        is_request=is_request,
        looks_back=looks_back,
        is_doubtful=(is_personal and not (is_familiar or looks_back))
        or (not is_search and _asks_in_passing(parsed.text, parsed.language)),
        asks_when=cues.asks_when(parsed.text),
        language=parsed.language,
    )


def _spread_over_aliases(
    matches: Sequence[AliasMatch], speakers: dict[str, float], frequencies: TermFrequencies
) -> dict[str, float]:
    """Add each named member's other names to `speakers`, and return the weights of all their names as words.

    All of one member's names weigh as their commonest does, so that it does not matter which one was asked for.
    """
    synonyms: dict[str, float] = {}
    for match in matches:
        weight = min(map(frequencies.rarity, (*match.asked, *match.synonyms)))
        if share := max(speakers.get(term, 0) for term in match.asked):
            speakers.update({term: max(share, speakers.get(term, 0)) for term in match.synonyms})
            weight *= NAME_AS_A_WORD
        synonyms.update(dict.fromkeys((*match.asked, *match.synonyms), weight))
    return synonyms


def _people(names: Sequence[str], parsed: ParsedQuery, frequencies: TermFrequencies) -> list[QueriedName]:
    """Weigh names by their rarity, up to 1 for all: it tells more that a rare guest is there than that a regular is."""
    rarities = {
        name: max(math.log((frequencies.messages + 1) / (frequencies.spoken[name] + frequencies.written[name] + 1)), 0)
        for name in names
    }
    whole = max(sum(rarities.values()), RARE_NAME)
    return [QueriedName(name, parsed.word_terms[name], rarity / whole) for name, rarity in rarities.items()]


def _names_a_speaker(term: str, parsed: ParsedQuery, frequencies: TermFrequencies) -> bool:
    if not frequencies.spoken[term]:
        return False
    if term in NAMES_OR_VERBS:
        return term in parsed.sure_names
    # A member called "Pizza Lover" does not take the word away from a group that talks about pizza more than they talk.
    return frequencies.spoken[term] >= frequencies.written[term]


def _in_first_person(text: str, names: Collection[str], language: SearchLanguage) -> str:
    """Reword a query as its subject would say it: "my dog", and never "Ada's dog"."""

    def reword(word: re.Match[str]) -> str:
        if (terms := name_terms(word[1], language)) and all(term in names for term in terms):
            return "my" if word[2] else "i"
        return "my" if names and word[0] in {"his", "her"} else word[0]

    return re.sub(r"\bi (?=(?:i|my)\b)", "", WORD.sub(reword, text))  # a full name is one person


def _relevant_weight(
    parsed: ParsedQuery, weights: Mapping[str, float], frequencies: TermFrequencies, looks_back: bool
) -> float:
    """The weight that makes a message relevant. A question about the group's past gets the benefit of the doubt.

    In any other, a word that the group never used suggests a new subject. A mere remark needs more than everyday words.
    """
    if looks_back:
        needed = SHARE_LOOKING_BACK * sum(weight for term, weight in weights.items() if frequencies.written[term])
    else:
        everyday = math.log(frequencies.messages) / 2  # the rarity of a word in 100 of 10,000 messages
        needed = max(SHARE_OTHERWISE * sum(weights.values()), 0 if parsed.is_request else everyday)
    return min(needed, AMPLE_WEIGHT)
