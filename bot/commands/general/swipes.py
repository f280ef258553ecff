"""`/retry` asks for a new version of a reply, and `/swipe` moves between its versions."""

from bot.chat.triggers import SwipeTrigger
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import command
from locales import Refusal
from repositories.records import Disposition, Role
from repositories.turns.swipe_requests import SwipeAction


@command("retry")
async def retry(call: Call, message: str = "") -> Reply:
    return await _redo(call, message, SwipeAction.RETRY)


@command("swipe previous")
async def previous_version(call: Call, message: str = "") -> Reply:
    return await _redo(call, message, SwipeAction.PREVIOUS)


@command("swipe next")
async def next_version(call: Call, message: str = "") -> Reply:
    return await _redo(call, message, SwipeAction.NEXT)


async def _redo(call: Call, link_or_id: str, step: SwipeAction) -> Reply:
    room, asker, named = call.room, call.caller.member, call.pointed_at(link_or_id)
    reply = await room.store.swipe_requests.find(room.id, named)
    # A first version joins the timeline only when it is whole.
    if (not reply or not named) and call.services.conversation_control.activity(room) != "idle":
        raise Refusal("swipes.being_written")
    if not reply and named and await room.store.rewinds.hides(room.id, named):
        raise Refusal("swipes.rewound")
    if not reply:
        raise Refusal("swipes.no_such_reply" if named else "swipes.no_reply")
    if (
        step is SwipeAction.RETRY
        and not named
        and await room.store.swipe_requests.has_unanswered_question(room.id, asker.id, reply.seq)
    ):
        raise Refusal("swipes.no_words")  # it is not the reply before that they mean
    if asker.id not in reply.asker_ids and call.role < Role.ADMIN:
        raise Refusal("swipes.not_yours")
    if step is SwipeAction.RETRY and not reply.asker_ids:
        raise Refusal("swipes.no_question")
    if not 1 <= reply.versions.number + step <= reply.versions.count:
        raise Refusal("swipes.first" if step is SwipeAction.PREVIOUS else "swipes.last")
    swipe = SwipeTrigger(room.id, reply.seq, step, call.asker, reply.persona_id)
    admitted = await call.services.intake.submit_swipe(swipe)
    if admitted.denial:
        raise call.services.guard.refusal(call.actor, admitted.denial)
    if admitted.disposition is not Disposition.RUN:
        raise Refusal("swipes.being_written")
    return Reply(call.texts("swipes.receipt"), is_receipt=True, redoes=reply.seq)


COMMANDS = (retry, previous_version, next_version)
