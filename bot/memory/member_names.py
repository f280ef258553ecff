"""Works out which members a name stands for."""

from collections.abc import Sequence

from bot.core.transcript import plain_name
from repositories.audience.predicate import Audience
from repositories.names import best_matches, is_username
from repositories.records import Member
from repositories.search.terms import words
from repositories.storage import GroupStore


async def members_named(
    store: GroupStore, audience: Audience, name: str, *, among: Sequence[Member] | None = None, wholly: bool = False
) -> list[Member]:
    """Return the members of that @username, name or nickname, or who play that character in the conversation.

    Failing that, try a part of a name, and then their former names, unless it must fit `wholly`.

    Case and accents do not matter. Nobody who has opted out is found, nor anyone by a nickname that the audience may
    not see. `among` narrows or widens the choice, which is otherwise all people.
    """
    members = await store.members.consenting() if among is None else among
    aliases = await store.aliases.shown(audience)
    known = [aliases[each.id] for each in members if each.id in aliases]
    present = [(each, each.name) for each in members]
    nicknames = [(each.member, nickname) for each in known for nickname in each.nicknames]
    former = [(each.member, former_name) for each in known for former_name in each.former_names]
    cast = await store.player_characters.cast(audience.conversation_id or "")
    characters = [(each, character.name) for each in members if (character := cast.of(each.id))]
    if holders := [member for member, alias in former if is_username(alias) and alias == name.strip().lower()]:
        return holders
    if (called := _called(name, present + nicknames) or _called(name, characters)) or wholly:
        return called
    return (
        _partly_called(name, present)
        or _partly_called(name, characters)
        or _called(name, former)
        or _partly_called(name, nicknames + former)
    )


def _called(typed: str, names: list[tuple[Member, str]]) -> list[Member]:
    wanted = plain_name(typed.strip().removeprefix("@"))
    return list(dict.fromkeys(member for member, _ in best_matches(wanted, names, lambda each: plain_name(each[1]))))


def _partly_called(typed: str, names: list[tuple[Member, str]]) -> list[Member]:
    wanted = set(words(typed))
    return list(dict.fromkeys(member for member, name in names if wanted and wanted.issubset(words(name))))
