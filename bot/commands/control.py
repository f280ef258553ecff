"""/stop and /reset"""

from bot.commands.call import Call, Reply
from bot.commands.declaration import command
from locales import Refusal
from repositories.records import Position, Role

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
async def reset(call: Call) -> Reply:
    room = call.room
    last_said = max((message.sent_at for message in await room.store.timeline.latest(room.id)), default=0)
    async with call.services.pipeline.channel_locks.hold(room.id):
        # The reply that we waited for goes too, but not what people have said meanwhile.
        earlier = [
            each.position for each in await room.store.timeline.latest(room.id, LOOKBACK) if each.sent_at <= last_said
        ]
        # By the platform's time as well, so that history which is read later stays out.
        last = max([Position(call.caller.at, 0), *earlier])
        await room.store.conversations.move_window(room.id, last)
        await room.store.message_recaps.set_aside(room.id, last)
        await room.store.scenes.start_afresh(room.id, last)
    return Reply(call.texts("commands.reset.done"), is_private=False)
