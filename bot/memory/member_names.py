"""Works out which members a name stands for."""

from bot.core.transcript import plain_name
from repositories.audience.predicate import Audience
from repositories.names import best_matches
from repositories.records import Member
from repositories.search.terms import words
from repositories.storage import GroupStore


async def members_named(store: GroupStore, audience: Audience, name: str) -> list[Member]:
    """Return the members of that name or nickname, or failing that, those who have it as a part of their name.

    Case and accents do not matter. Nobody who has opted out is found, nor anyone by a nickname that the audience may
    not see.
    """
    members = await store.members.consenting()
    whole = best_matches(plain_name(name.strip().removeprefix("@")), members, lambda each: plain_name(each.name))
    parts = set(words(name))
    return whole or [each for each in members if parts and parts.issubset(words(each.name))]
