"""Writes facts out for the model, and ranks them against a question."""

import math
from collections import Counter
from collections.abc import Sequence
from datetime import tzinfo

from bot.core.clock import to_datetime
from bot.core.transcript import one_line, plain_name
from bot.memory.recall.cues import cues_of
from locales import Texts
from repositories.groups.aliases import AliasIndex
from repositories.memory.facts import Fact
from repositories.records import Member
from repositories.search.language import SearchLanguage
from repositories.search.terms import query_terms, terms_as_names

ABOUT_THE_ASKER = 0.5  # worth less than any one word in common


def describe(fact: Fact, texts: Texts, zone: tzinfo) -> str:
    return texts(
        "memory.prompt.fact_about" if fact.subject else "memory.prompt.fact",
        id=fact.id,
        text=one_line(fact.text),
        speaker=plain_name(fact.speaker.name),
        subject=fact.subject and plain_name(fact.subject.name),
        date=to_datetime(fact.at, zone),
    )


def most_relevant(
    facts: Sequence[Fact],
    query: str,
    language: SearchLanguage,
    asker: Member | None = None,
    aliases: AliasIndex | None = None,
) -> list[Fact]:
    """Rank the facts that share a word with the query, or are about the asker: by rare words, then by recency.

    With `aliases`, all the names of a member whom the query mentions count as one word.
    """
    asked = query_terms(query, language)
    may_name = terms_as_names(cues_of(language).without_possessed(query), language) if aliases else {}
    member_ids = aliases.owners(list(may_name)) if aliases else {}
    wanted = {*asked, *member_ids.values()}
    written = (terms_as_names(f"{fact.text} {(fact.subject or fact.speaker).name}", language) for fact in facts)
    shared = [wanted.intersection(member_ids.get(name, term) for name, term in terms.items()) for terms in written]
    frequency = Counter(term for terms in shared for term in terms)

    def score(fact: Fact, terms: set[str]) -> float:
        is_about_asker = asker is not None and (fact.subject or fact.speaker).id == asker.id
        return sum(math.log(1 + len(facts) / frequency[term]) for term in terms) + ABOUT_THE_ASKER * is_about_asker

    scored = [(score(fact, terms), fact.version, fact) for fact, terms in zip(facts, shared, strict=True)]
    return [fact for points, _, fact in sorted(scored, key=lambda each: each[:2], reverse=True) if points]
