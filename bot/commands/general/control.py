"""`/stop` ends the reply that is being written, and `/reset` starts the conversation afresh."""

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import command
from bot.core.platform.protocol import Button
from bot.core.transcript import plain_name


@command("stop")
async def stop(call: Call) -> Reply:
    has_stopped = call.services.conversation_control.stop(call.actor)
    return call.reply_in_place(call.texts("commands.stop.done" if has_stopped else "commands.stop.idle"))


@command("reset")
async def reset(call: Call, undo: int | None = None) -> Reply:
    control, name = call.services.conversation_control, plain_name(call.caller.member.name)
    if undo is not None:
        await control.undo_reset(call.actor, undo)
        return Reply(call.texts("commands.reset.undone", name=name), is_private=False)
    button = Button(call.texts("commands.reset.button"), f"/reset undo:{await control.reset(call.actor)}")
    return Reply(call.texts("commands.reset.done", name=name), is_private=False, buttons=(button,))


COMMANDS = (stop, reset)
