"""Validates and saves the character that a member plays, and gives it to the macros."""

import regex

from bot.chat.rooms import Room
from bot.core.transcript import LONGEST_NAME, one_line, plain_name
from locales import Refusal
from repositories.db.database import storable
from repositories.groups.identities import NAME_ONLY
from repositories.names import bare_name, best_matches, fold_name
from repositories.personas.player_characters import PlayerCharacter
from repositories.records import Member

LONGEST_DESCRIPTION = 1500
# Signs that make a label, a note or a mention, and look-alike letters of another alphabet within a word.
UNFIT_FOR_A_NAME = regex.compile(
    r"[:@`<>\p{Ps}\p{Pe}\p{Cc}]|\p{Latin}[\p{Cyrillic}\p{Greek}]|[\p{Cyrillic}\p{Greek}]\p{Latin}"
)
TITLE = regex.compile(r"\b(?:admin|administrator|moderator)s?\b|管理者|管理人|モデレーター")
RESERVED_NAMES = ("system", "assistant", "user", "bot", "owner", "mod", "everyone", "here", "me", "システム")


async def set_character(room: Room, character: PlayerCharacter, bot_name: str) -> PlayerCharacter:
    """Save a member's character, and return it as it is stored. Raises `Refusal`, and then changes nothing."""
    name, description = one_line(storable(character.name)), storable(character.description).strip()
    if (
        len(name) > LONGEST_NAME
        or UNFIT_FOR_A_NAME.search(fold_name(name))
        or not any(map(str.isalnum, fold_name(name)))
    ):
        raise Refusal("players.bad_name", most=LONGEST_NAME)
    if len(description) > LONGEST_DESCRIPTION:
        raise Refusal("players.too_long", length=len(description), most=LONGEST_DESCRIPTION)
    taken = [bot_name, *RESERVED_NAMES, *await _names_of_others(room, character.member)]
    if TITLE.search(fold_name(name)) or any(best_matches(each, taken, str) for each in (name, bare_name(name))):
        raise Refusal("players.name_taken")
    await room.store.player_characters.put(character := character._replace(name=name, description=description))
    return character


def player_macros(room: Room, member: Member) -> tuple[str, dict[str, str]]:
    """Return a member's `{{user}}`, and the literals that hold their `{{persona}}`, for use outside a turn."""
    if played := room.cast.of(member.id):
        return plain_name(played.name), {"persona": one_line(played.description)}
    return plain_name(member.name), {}


async def _names_of_others(room: Room, member: Member) -> list[str]:
    store = room.store
    members = [*await store.members.consenting(), *await store.members.opted_out()]
    aliases = (await store.aliases.shown(room.audience)).values()
    return [
        *(each.name for each in room.personas),
        # An imported chat's player is only a name, and whoever plays on will want it.
        *(each.name for each in members if each.id != member.id and not each.id.startswith(NAME_ONLY)),
        *(name for each in aliases if each.member.id != member.id for name in each.nicknames),
        *(each.name for each in room.cast.playing if each.member.id != member.id),
    ]
