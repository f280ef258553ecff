"""`/persona` commands with which a member sets, views and clears the character that they play in a conversation."""

from collections.abc import Mapping
from typing import Annotated

from bot.chat.personas.players import LONGEST_DESCRIPTION, set_character
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import InForm, command
from bot.commands.framework.paging import ListPage
from bot.commands.framework.pickers import PickedMember
from bot.core.transcript import LONGEST_NAME, one_line, plain_name
from locales import Refusal
from repositories.personas.player_characters import PlayerCharacter
from repositories.records import Member, Role


async def _present_values(call: Call, given: Mapping[str, str]) -> dict[str, str]:
    own = call.room.cast.of(call.caller.member.id)
    return ({"name": own.name, "description": own.description} if own else {}) | dict(given)


@command("persona play", prefill=_present_values)
async def play(
    call: Call,
    name: Annotated[str, InForm(LONGEST_NAME)],
    description: Annotated[str | None, InForm(LONGEST_DESCRIPTION, may_be_empty=True)] = None,
) -> Reply:
    room, member = call.room, call.caller.member
    if description is None:
        own = room.cast.of(member.id)
        description = own.description if own and own.name == name.strip() else ""
    wanted = PlayerCharacter(member, room.id, call.caller.at, name, description)
    saved = await set_character(room, wanted, call.services.bot_name)
    # In the open, or nobody else could tell whom the bot means by that name.
    return Reply(
        call.texts("commands.persona.play.done", member=plain_name(member.name), name=saved.name), is_private=False
    )


@command("persona players")
async def players(call: Call, page: int = 1) -> Reply:
    playing, texts = call.room.cast.playing, call.texts
    if not playing:
        return Reply(texts("commands.persona.players.none"))
    shown = ListPage(page, len(playing))
    lines = []
    for each in playing[shown.slice]:
        lines.append(texts("commands.persona.players.line", name=each.name, member=plain_name(each.member.name)))
        if each.description and (call.role >= Role.ADMIN or each.member.id == call.caller.member.id):
            lines.append(f"  {one_line(each.description)}")
    return shown.reply(lines, "/persona players", texts)


@command("persona leave", never_stale=True)
async def leave(call: Call, member: PickedMember | None = None, past: bool = False) -> Reply:
    room, characters = call.room, call.room.store.player_characters
    player = Member(member.id, member.name) if member else call.caller.member
    if player.id != call.caller.member.id and call.role < Role.ADMIN:
        raise Refusal("commands.persona.leave.not_yours")
    played = room.cast.of(player.id)
    if past and await characters.delete(room.id, player.id):
        done = call.texts("commands.persona.leave.deleted", member=plain_name(player.name))
    elif played and played.conversation_id == room.id:
        await characters.put(PlayerCharacter(player, room.id, call.caller.at, ""))
        done = call.texts("commands.persona.leave.done", member=plain_name(player.name), name=played.name)
    elif played:
        raise Refusal("commands.persona.leave.inherited", name=played.name)
    else:
        raise Refusal("commands.persona.leave.none")
    if inherited := (await characters.cast(room.id)).of(player.id):
        done += "\n" + call.texts("commands.persona.leave.inherited", name=inherited.name)
    return Reply(done)


COMMANDS = (play, players, leave)
