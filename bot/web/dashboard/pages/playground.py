"""The dashboard's web chat, in which one person can speak as several."""

import contextlib
import re

from bot.core.platform.web_chat import WebChatEndEvent, WebCommandAnswer, WebReplyUpdate, web_channel
from bot.core.transcript import LONGEST_NAME, one_line
from bot.web.dashboard.declaration import RedirectBack, Stream, TemplateView, action, page
from bot.web.dashboard.page_context import PageContext
from locales import Refusal
from repositories.audience.predicate import Audience
from repositories.memory.story import NO_END
from repositories.records import AuthorKind, Disposition, Role

FIRST_CHAT = "playground"
CHAT_NAME = re.compile(r"[A-Za-z0-9_-]{1,40}")
MESSAGES_SHOWN, MOST_SPEAKERS, LONGEST_MESSAGE = 60, 6, 20_000


@page("playground")
async def show(context: PageContext) -> TemplateView:
    channel = web_channel(context.access.group, _chat(context))
    latest = await context.store.filtered_messages.page(channel.id, Audience(channel.id), NO_END, MESSAGES_SHOWN)
    spoke = [each.author.name for each in latest if each.author.kind is AuthorKind.PERSON]
    people = list(dict.fromkeys([*spoke, *context.texts("dashboard.playground.people").split(",")]))[:MOST_SPEAKERS]
    chats = [each.name for each in (await context.conversations()).values() if each.home_id == channel.workspace.id]
    values = {
        "channel": channel,
        "is_open": context.access.group.home_id == channel.workspace.id,
        "chats": sorted({*chats, channel.name}),
        "messages": latest[::-1],
        "people": sorted(people),
        "speaker": people[0],
    }
    return TemplateView("playground", values)


@action("playground/say")
async def say(context: PageContext) -> RedirectBack | Stream:
    """Say something in the web chat. A script gets the reply as a stream; a plain form waits until it is whole."""
    form = context.form
    speaker = one_line(form["someone_else"]) or one_line(form["speaker"])
    text = form["pressed"] or form["text"].strip()
    if not 0 < len(speaker) <= LONGEST_NAME or not 0 < len(text) <= LONGEST_MESSAGE:
        raise Refusal("dashboard.playground.unfit", name=LONGEST_NAME, text=LONGEST_MESSAGE)
    is_owner = context.access.principal.is_owner
    if not is_owner and context.services.usage.meter.caps.limits_members_of(context.access.group.id):
        raise Refusal("dashboard.playground.capped")  # each new name would have a budget of its own
    channel = await context.access.open_web_chat(_chat(context))
    # An admin's people are plain members, or `/group` would take them out of the group.
    role = Role.OWNER if is_owner else Role.MEMBER

    async def stream() -> Stream:
        said = context.backend.chat.say(
            channel, speaker, text, role=role, to_bot=bool(form["to_bot"]), languages=context.languages
        )
        async with contextlib.aclosing(said):
            async for event in said:
                if notice := _as_notice(context, event):
                    context.flash.answers.append(notice)
                elif isinstance(event, WebReplyUpdate):
                    yield {"id": event.message_id, "text": event.text}

    if form["streams"]:
        return stream()
    async for _ in stream():
        pass
    return RedirectBack()


def _chat(context: PageContext) -> str:
    if not CHAT_NAME.fullmatch(name := context.query["chat"] or FIRST_CHAT):
        raise Refusal("dashboard.playground.bad_chat")
    return name


def _as_notice(
    context: PageContext, event: WebReplyUpdate | WebCommandAnswer | WebChatEndEvent
) -> WebCommandAnswer | None:
    """Turn an event that the timeline will not show, such as a command's answer or a failure, into a notice."""
    match event:
        case WebCommandAnswer():
            return event
        case WebReplyUpdate(file=file) if file:
            return WebCommandAnswer("", is_error=False, file=file)
        case WebChatEndEvent(failure=failure) if failure:
            return WebCommandAnswer(context.texts(f"chat.failed.{failure}"), is_error=True)
        case WebChatEndEvent(disposition=refused) if refused not in (None, Disposition.RUN, Disposition.NOT_ADDRESSED):
            return WebCommandAnswer(context.texts("dashboard.playground.declined", disposition=refused), is_error=True)
    return None


ROUTES = (show, say)
