"""`/forget` takes one message out of the bot's memory, or lists the caller's own to choose from."""

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import command
from bot.commands.framework.paging import PAGE_SIZE
from bot.core.clock import to_datetime
from bot.core.platform.protocol import Button
from bot.core.prompt import clip
from bot.core.transcript import one_line
from bot.core.word_matching import to_half_width
from bot.services.forgetting import CODE, code_of
from locales import Refusal
from repositories.records import Role

QUOTE_TOKENS = 25
LONGEST_SEARCH = 60  # characters, so that it fits a button
LAST_PAGE = 999


@command("forget", never_stale=True, in_menu=True)
async def forget(call: Call, message: str = "", page: int | None = None) -> Reply:
    service, caller = call.services.forgetting, call.caller
    if page is not None:  # its button points at the list itself
        return await _list(call, message, min(max(page, 1), LAST_PAGE))
    if CODE.fullmatch(code := to_half_width(message).casefold()):
        # The list may have come to their direct chat, which has another group or none.
        group_id = None if caller.channel.is_direct else call.room.group.id
        return _outcome(call, await service.forget_by_code(caller.member, code, group_id))
    if message:
        admin_audience = await call.audience() if call.role >= Role.ADMIN else None
        if await service.forget_linked(call.actor, message, admin_audience):
            return _outcome(call, True)
    if caller.message_id and "://" not in message:  # "/forget this", as a reply, is no search
        return _outcome(call, await service.forget_pointed_at(call.actor, caller.message_id, caller.message_author_id))
    return await _list(call, message, 1)


def _outcome(call: Call, is_forgotten: bool) -> Reply:
    """Neither answer quotes anything, so it goes where the command was typed. The bot may have no way to their DM."""
    if not is_forgotten:
        raise Refusal("commands.forget.not_yours")
    return Reply(call.texts("commands.forget.done"), is_private=not call.caller.is_visible_to_others)


async def _list(call: Call, words: str, page: int) -> Reply:
    texts, words, end = call.texts, one_line(words)[:LONGEST_SEARCH], page * PAGE_SIZE
    found = await call.services.forgetting.latest(call.actor, await call.own_words_audience(), words, end + 1)
    lines = [
        texts(
            "commands.forget.entry",
            date=to_datetime(each.sent_at, call.room.zone),
            text=one_line(clip(each.text, QUOTE_TOKENS)).replace("`", ""),
            code=code_of(each.key),
        )
        for each in found[end - PAGE_SIZE : end]
    ]
    if not lines:
        return Reply(texts("commands.forget.no_match" if words else "commands.forget.none"))
    older = Button(texts("commands.forget.older"), one_line(f"/forget {words} page:{page + 1}"))
    return Reply("\n".join([texts("commands.forget.heading"), *lines]), buttons=(older,) if found[end:] else ())


COMMANDS = (forget,)
