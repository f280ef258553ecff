"""`/bridge` links a conversation with a Matrix room, or unlinks the two."""

import re

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import command
from bot.core.messages import platform_of
from bot.core.platform.bridge import BRIDGED_PLATFORM
from bot.core.transcript import plain_name
from bot.services.command_spec import BackEnd
from locales import Refusal
from repositories.records import Role

TOPIC = "bridge"
ROOM_ID = re.compile(r"![!-~]{1,254}")


@command("bridge link", role=Role.ADMIN, of_place=True, needs=BackEnd.MATRIX)
async def link(call: Call, room: str = "", code: str = "") -> Reply:
    """Offer a bridge, or accept one in the Matrix room. Each side uses one option, so it need not be named."""
    if platform_of(call.caller.channel.id) == BRIDGED_PLATFORM:
        return await _accept(call, code or room)
    return await _offer(call, room.strip("`"))


@command("bridge unlink", role=Role.ADMIN, of_place=True, needs=BackEnd.MATRIX)
async def unlink(call: Call) -> Reply:
    bridges, here = call.services.bridges, call.caller.channel.id
    if platform_of(here) == BRIDGED_PLATFORM:
        bridge = await bridges.storage.bridges.to_room(here)
    else:
        bridge = await call.room.store.bridges.of(here)
    if not bridge:
        raise Refusal("bridge.refused.none")
    await bridges.end(bridge, skip_notice_in=here)
    return Reply(call.texts("bridge.ended"), is_private=False)


async def _offer(call: Call, room_id: str) -> Reply:
    if call.role < Role.ADMIN:  # the room will read the group's memory, which a linked chat cannot allow
        raise Refusal("commands.errors.needs_admin")
    if not ROOM_ID.fullmatch(room_id):
        raise Refusal("bridge.refused.no_room")
    intake = call.services.intake
    if BRIDGED_PLATFORM in intake.platforms and not intake.serves(f"{BRIDGED_PLATFORM}:{room_id}", "", is_direct=False):
        raise Refusal("bridge.refused.out_of_reach")  # a bridge needs both of its ends in one process
    code = await call.services.bridges.offer(call.room, room_id)
    return Reply(call.texts("commands.bridge.link.offered", code=code, group=call.room.group.name))


async def _accept(call: Call, code: str) -> Reply:
    bridges, channel = call.services.bridges, call.caller.channel
    if not code:
        await bridges.require_free(channel)
        return Reply(call.texts("commands.bridge.link.first_step", id=channel.id.partition(":")[2]), is_private=False)
    room = await bridges.accept(channel, code)
    names = {"conversation": plain_name(room.conversation.name), "group": plain_name(room.group.name)}
    reach = room.texts(f"commands.group.reach.{room.conversation.reach}")
    return Reply(f"{room.texts('bridge.built.far', **names)}\n{reach}", is_private=False)


COMMANDS = (link, unlink)
