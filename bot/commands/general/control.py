"""/stop and /reset"""

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import command
from bot.core.platform.protocol import Button
from bot.core.transcript import plain_name
from locales import Refusal
from repositories.records import Role, TimelinePosition

LOOKBACK = 200


@command("stop")
async def stop(call: Call) -> Reply:
    if not (writing := call.services.pipeline.replies.in_progress(call.room.id)):
        return Reply(call.texts("commands.stop.idle"))
    askers = {question.author.id for question in writing.turn.record.questions}
    if call.caller.member.id not in askers and call.role < Role.ADMIN:
        raise Refusal("commands.stop.not_yours")
    writing.stop()
    return Reply(call.texts("commands.stop.done"))


@command("reset")
async def reset(call: Call, undo: int | None = None) -> Reply:
    name = plain_name(call.caller.member.name)
    if undo is not None:
        await _undo_reset(call, undo)
        return Reply(call.texts("commands.reset.undone", name=name), is_private=False)
    button = Button(call.texts("commands.reset.button"), f"/reset undo:{await _reset(call)}")
    return Reply(call.texts("commands.reset.done", name=name), is_private=False, buttons=(button,))


async def _reset(call: Call) -> int:
    room = call.room
    last_said = max((message.sent_at for message in await room.store.timeline.latest(room.id)), default=0)
    async with call.services.pipeline.channel_locks.hold(room.id):
        # The reply that we waited for goes too, but not what people have said meanwhile.
        earlier = [
            each.position for each in await room.store.timeline.latest(room.id, LOOKBACK) if each.sent_at <= last_said
        ]
        # By the platform's time as well, so that history which is read later stays out.
        last = max([TimelinePosition(call.caller.at, 0), *earlier])
        await room.store.message_recaps.note_included(room.id, ())
        return await room.store.resets.add(room.id, last, min(call.role, Role.ADMIN))


async def _undo_reset(call: Call, number: int) -> None:
    async with call.services.pipeline.channel_locks.hold(call.room.id):
        await call.room.store.resets.undo(call.room.id, number, call.role)
    await call.services.scene_recap_service.request(call.room)
