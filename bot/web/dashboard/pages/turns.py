"""The turn inspector: a conversation's messages, and for any of them what the bot did and why."""

from functools import partial
from urllib.parse import parse_qs

from bot.core.messages import message_id_in
from bot.services.explanations import explain_message
from bot.services.usage_text import dollars
from bot.web.dashboard.declaration import TemplateView, page
from bot.web.dashboard.page_context import PageContext
from bot.web.dashboard.paging import position_of
from locales import Refusal
from repositories.groups.conversations import Conversation
from repositories.memory.story import NO_END

PAGE_SIZE = 30


@page("turns")
async def show(context: PageContext) -> TemplateView:
    if not (conversation := await context.chosen_or_first()):
        return TemplateView("turns", {"conversation": None})
    if wanted := context.query["message"].strip():
        return await _inspect(context, conversation, wanted)
    end = position_of(context.query["before"]) or NO_END
    audience = await context.access.audience_in(conversation)
    found = await context.store.filtered_messages.page(conversation.id, audience, end, PAGE_SIZE + 1)
    older = "{}_{}".format(*found[PAGE_SIZE - 1].position) if len(found) > PAGE_SIZE else None
    return TemplateView("turns", {"conversation": conversation, "messages": found[:PAGE_SIZE], "older": older})


async def _inspect(context: PageContext, conversation: Conversation, id_or_link: str) -> TemplateView:
    for linked in parse_qs(id_or_link.partition("?")[2]).get("conversation", ()):  # the inspector's own link
        conversation = (await context.conversations()).get(linked, conversation)
    by_id = await context.message(conversation.id, id_or_link)
    if not (message := by_id or await context.message(conversation.id, message_id_in(id_or_link))):
        raise Refusal("dashboard.errors.no_such_message")
    subject, reason, report = await explain_message(context.store, message, context.texts, context.services.bot_name)
    values: dict[str, object] = {"conversation": conversation, "message": message, "subject": subject}
    values |= {"reason": reason, "report": report, "dollars": partial(dollars, texts=context.texts)}
    if report:
        is_inside = context.access.is_inside(conversation)  # a prompt holds all that its conversation may see
        values |= {
            "is_inside": is_inside,
            "trace": await context.services.traces.find(context.store, report.id) if is_inside else None,
            "tools": await context.store.turn_stats.tool_use(report.id),
            "cost": await context.store.ledger.of_turn(report.id),
        }
    return TemplateView("turn", values)


ROUTES = (show,)
