"""`/appearance` keeps the tags that describe a member in generated pictures."""

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import command
from bot.config.images import LONGEST_TAGS
from bot.core.transcript import one_line
from bot.services.command_spec import BackEnd
from locales import Refusal


@command("appearance view", needs=BackEnd.IMAGES_OR_VIDEOS)
async def view(call: Call) -> Reply:
    shown = await call.room.store.image_tags.shown(call.room.audience)
    if own := shown.get(call.caller.member.id):
        return Reply(call.texts("commands.appearance.view.tags", tags=own.tags))
    return Reply(call.texts("commands.appearance.view.none"))


@command("appearance set", needs=BackEnd.IMAGES_OR_VIDEOS)
async def set_tags(call: Call, tags: str) -> Reply:
    if len(tags := one_line(tags)) > LONGEST_TAGS:
        raise Refusal("commands.appearance.set.too_long", length=len(tags), limit=LONGEST_TAGS)
    await call.room.store.image_tags.put(tags, call.actor.provenance)
    return Reply(call.with_visibility_note(call.texts("commands.appearance.set.done")))


@command("appearance clear", never_stale=True, needs=BackEnd.IMAGES_OR_VIDEOS)
async def clear(call: Call) -> Reply:
    await call.room.store.image_tags.clear(call.caller.member)
    return Reply(call.texts("commands.appearance.clear.done"))


COMMANDS = (view, set_tags, clear)
