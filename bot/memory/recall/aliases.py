"""Lets a query that calls a member by one of their names count for the others too."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from repositories.groups.aliases import AliasIndex, MemberAliases
from repositories.search.records import TermFrequencies

Name = Sequence[str]  # as search terms


@dataclass(frozen=True, slots=True)
class AliasMatch:
    """The terms with which a query names a member, and those that stand for the same person."""

    asked: Sequence[str]
    synonyms: Sequence[str]  # as the author of a message, or in what others write
    names_a_speaker: bool  # False if the group uses these words more often than the member speaks


@dataclass(frozen=True, slots=True)
class QueriedMember:
    """The names of a member with aliases whom a query may mean."""

    display_names: Sequence[Name]  # the present one first. Old messages are indexed under the others
    nicknames: Sequence[Name]
    word_terms: Mapping[str, str]  # what the terms of all these are in a message's text

    @classmethod
    def of(cls, known: MemberAliases, index: AliasIndex) -> Self:
        display_names = [index.terms(name) for name in (known.member.name, *known.former_names)]
        word_terms = index.word_terms(" ".join((known.member.name, *known.aliases)))
        return cls(display_names, [index.terms(name) for name in known.nicknames], word_terms)

    def match(self, terms: Collection[str], frequencies: TermFrequencies) -> AliasMatch | None:
        """Return how a query names this member, or None. A word that others share, such as a surname, is not enough."""
        own = [_rarest(name, frequencies.spoken) for name in self.display_names]
        by_nickname = [term for name in self.nicknames if _is_in(name, terms) for term in name]
        by_former_name = [term for name in self.display_names[1:] if _is_in(name, terms) for term in name]
        by_name = [term for term in self.display_names[0] if term in terms and not set(own[0]).isdisjoint(terms)]
        if not (asked := list(dict.fromkeys([*by_nickname, *by_name, *by_former_name]))):
            return None
        nicknames = [_rarest(name, frequencies.written) for name in self.nicknames]
        spoken = sum(frequencies.spoken[term] for term in {name[0] for name in own if name})
        # A nickname was declared to be a name, however often it is written.
        names_a_speaker = bool(by_nickname) or spoken >= max(min(frequencies.written[term] for term in asked), 1)
        return AliasMatch(asked, [term for name in (*own, *nicknames) for term in name], names_a_speaker)


def _is_in(name: Name, terms: Collection[str]) -> bool:
    return all(term in terms for term in name)


def _rarest(name: Name, counts: Mapping[str, int]) -> list[str]:
    """The terms that tell a name from others best. One that the group has never used tells nothing."""
    fewest = min((counts[term] for term in name if counts[term]), default=0)
    return [term for term in name if counts[term] == fewest]
