"""`/retry` asks for a new version of a reply. `/swipe` moves between its versions, continues it or edits it."""

import re
from collections.abc import Mapping
from typing import Annotated

from bot.chat.triggers import SwipeTrigger
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import InForm, command
from bot.config.chat import REPLY_EDITORS, ReplyEditors
from locales import Refusal
from repositories.db.database import storable
from repositories.records import Disposition, Role
from repositories.turns.swipe_requests import SwipeableReply, SwipeAction
from tools.chat import DIE

LONGEST_DIRECTION, LONGEST_EDIT = 500, 20_000
# A link, or what the platforms' ids look like. A number counts only if no words follow, as they do in "50 words".
LINK_OR_ID = re.compile(r"\S+://|\S*[?&]message=|\$[\w+/-]{8}|\d+$|(?=[\w.=+-]*\d)[\w.=+-]{10}", re.ASCII)


@command("retry")
async def retry(call: Call, message: str = "", direction: str = "") -> Reply:
    if message and await _begins_with_direction(call, message):
        message, direction = "", call.typed.strip()
    if len(direction) > LONGEST_DIRECTION:
        raise Refusal("swipes.long_direction", limit=LONGEST_DIRECTION)
    return await _redo(call, message, SwipeAction.RETRY, direction)


@command("swipe previous")
async def previous_version(call: Call, message: str = "") -> Reply:
    return await _redo(call, message, SwipeAction.PREVIOUS)


@command("swipe next")
async def next_version(call: Call, message: str = "") -> Reply:
    return await _redo(call, message, SwipeAction.NEXT)


@command("swipe continue")
async def continue_reply(call: Call, message: str = "") -> Reply:
    await call.services.guard.require(call.actor, retry)  # whoever may not pay for one may not pay for the other
    return await _redo(call, message, SwipeAction.CONTINUE)


async def _prefill(call: Call, given: Mapping[str, str]) -> dict[str, str]:
    reply = await _find(call, given.get("message", ""), SwipeAction.EDIT)
    await call.require_history()
    return {"text": reply.text, "message": reply.platform_id}


@command("swipe edit", in_menu=True, prefill=_prefill)
async def edit(call: Call, text: Annotated[str, InForm(LONGEST_EDIT, is_verbatim=True)], message: str = "") -> Reply:
    if not (text := storable(text).replace(DIE, "").strip()):  # the die marks real rolls only
        raise edit.missing("text")
    return await _redo(call, message, SwipeAction.EDIT, text)


async def _begins_with_direction(call: Call, first: str) -> bool:
    """Whether what was typed in the place of a message is the start of a direction, as in `/retry much shorter`."""
    typed = call.typed.strip()
    if not typed or re.search(r"(?<!\S)(?:message|direction)[:：]", typed, re.IGNORECASE):
        return False
    if LINK_OR_ID.match(typed):
        return False
    return not await call.room.store.timeline.find(call.room.id, first, even_hidden=True)


async def _redo(call: Call, link_or_id: str, step: SwipeAction, text: str = "") -> Reply:
    reply = await _find(call, link_or_id, step)
    if step.asks_the_model and not reply.asker_ids:
        raise Refusal("swipes.no_question")
    if step is SwipeAction.CONTINUE and not reply.text:
        raise Refusal("swipes.nothing_to_continue")
    if step is SwipeAction.EDIT and text == reply.text:
        raise Refusal("swipes.unchanged")
    if step.is_move and not 1 <= reply.versions.number + step <= reply.versions.count:
        raise Refusal("swipes.first" if step is SwipeAction.PREVIOUS else "swipes.last")
    swipe = SwipeTrigger(call.room.id, reply.seq, step, call.asker, reply.persona_id, storable(text))
    admitted = await call.services.intake.submit_swipe(swipe)
    if admitted.denial:
        raise call.services.guard.refusal(call.actor, admitted.denial)
    if admitted.disposition is Disposition.OPTED_OUT:
        raise Refusal("swipes.opted_out")
    if admitted.disposition is not Disposition.RUN:
        raise Refusal("swipes.being_written")
    return Reply(call.texts("swipes.receipt"), is_receipt=True, redoes=reply.seq)


async def _find(call: Call, link_or_id: str, step: SwipeAction) -> SwipeableReply:
    """Return the reply that the caller means, if they may do this to it."""
    room, asker, named = call.room, call.caller.member, call.pointed_at(link_or_id)
    # A first version joins the timeline only when it is whole, which may be just after the query.
    was_busy = call.services.conversation_control.activity(room) != "idle"
    reply = await room.store.swipe_requests.find(room.id, named)
    if (not reply or not named) and was_busy:
        raise Refusal("swipes.being_written")
    if not reply and named and await room.store.rewinds.hides(room.id, named):
        raise Refusal("swipes.rewound")
    if not reply:
        raise Refusal("swipes.no_such_reply" if named else "swipes.no_reply")
    if (
        step.asks_the_model
        and not named
        and await room.store.swipe_requests.has_unanswered_question(room.id, asker.id, reply.seq)
    ):
        raise Refusal("swipes.no_words")  # it is not the reply before that they mean
    if call.role < Role.ADMIN:
        askers_may_edit = room.conversation.is_direct or room.settings[REPLY_EDITORS] == ReplyEditors.ASKERS
        if step is SwipeAction.EDIT and not askers_may_edit:
            raise Refusal("swipes.admins_edit")
        if asker.id not in reply.asker_ids:
            raise Refusal("swipes.not_yours")
    return reply


COMMANDS = (retry, previous_version, next_version, continue_reply, edit)
