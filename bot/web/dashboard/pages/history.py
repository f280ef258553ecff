"""The dashboard's History: a search of all that was said, a conversation around a message, and a period's summary."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import partial

from bot.core.clock import to_datetime
from bot.core.platform.history import END_OF_TIME
from bot.memory.periods.outline import FEW_MESSAGES
from bot.services.history import HistoryEntries, MonthCount, day_start
from bot.web.dashboard.charts import BarChart, ChartColumn, bar_chart
from bot.web.dashboard.declaration import RedirectBack, TemplateView, action, page
from bot.web.dashboard.excerpts import mark, with_marks
from bot.web.dashboard.page_context import PageContext
from bot.web.dashboard.paging import cursor_of, position_of
from locales import Refusal
from repositories.audience.predicate import SharingMode
from repositories.groups.conversations import Conversation
from repositories.memory.story import NO_END
from repositories.messages.audience_filtered import HistoryRange
from repositories.records import TimelinePosition
from repositories.search.listing_sql import MessageScope, MessageSearch
from repositories.search.records import SearchFilter, SearchPeriod
from repositories.search.word_query import WordQuery

PAGE_SIZE = 30
LONGEST_QUERY = 500
MOST_SUGGESTED = 300  # people. Any other can be typed
FILTERS = ("q", "person", "conversation", "from", "to")
YEARS = range(1900, 3000)


@page("history")
async def show(context: PageContext) -> TemplateView:
    query = context.query
    if query["in"] or query["message"]:
        return await _conversation(context)
    return await (_summary(context) if query["summary"] else _search(context))


@action("history/delete")
async def delete(context: PageContext) -> RedirectBack:
    conversation = await _readable(context, context.form["conversation"])
    actor = await context.authorise("memory forget", conversation)
    scope = await _scope(context)
    message = await context.services.history.forget(actor.room, scope, conversation.id, context.form["message"])
    where = {}
    if context.query["in"] or context.query["message"]:  # come back to the gap that it leaves
        where = dict.fromkeys(("message", "day", "before", "after"), "")
        where |= {"in": conversation.id, "at": cursor_of(message.position)}
    return RedirectBack(context.texts("dashboard.history.deleted"), where)


@action("history/summarise")
async def summarise(context: PageContext) -> RedirectBack:
    actor = await context.authorise("catchup", await context.chosen())
    context.services.summary_requests.request(context.room, await _range(context), actor.member)
    return RedirectBack(query={"summary": "1"})


async def _search(context: PageContext) -> TemplateView:
    history, room, query = context.services.history, context.room, context.query
    scope, conversation, before = await _scope(context), await context.chosen(), position_of(query["before"])
    # The script fetches later pages as one scrolls, and needs only their messages.
    people = [] if before else await context.store.listing.speakers(scope)
    values = _shared(context) | {"people": list(dict.fromkeys(each.name for each in people))[:MOST_SUGGESTED]}
    try:
        within = SearchFilter([conversation.id] if conversation else [], period=_period(context))
        search = await history.search_for(room, scope, _words(context), query["person"].strip(), within)
    except Refusal as refusal:
        return TemplateView("history", values | {"problem": refusal.explain(context.texts)})
    found = await history.page(room, search, before or NO_END, PAGE_SIZE)
    activity = None if before else await history.activity(room, search)
    values |= {
        "problem": "",
        "found": found,
        "is_continued": bool(before),
        "is_short": len(found.entries) < PAGE_SIZE and not found.is_waiting,
        "marked": partial(mark, words=search.words, whole=False),
        "activity": activity,
        "chart": _chart(context, activity.months) if activity and activity.months else None,
        "left_out": [] if before else await _left_out(context, scope),
        "is_indexing": bool(search.words.terms) and await context.store.index.is_behind(),
    }
    return TemplateView("history", values)


async def _conversation(context: PageContext) -> TemplateView:
    """The messages around a message, a position or a day; or those before or after a position."""
    query, scope = context.query, await _scope(context)
    conversation = await _readable(context, query["in"] or query["conversation"])
    read = partial(context.services.history.page, context.room, MessageSearch(scope, SearchFilter([conversation.id])))
    focus = None
    if before := position_of(query["before"]):
        older, newer = await read(before, PAGE_SIZE), HistoryEntries([], before._replace(seq=before.seq - 1))
    elif after := position_of(query["after"]):
        newer = await read(after, PAGE_SIZE, forward=True)
        older = HistoryEntries([], after._replace(seq=after.seq + 1))
    else:
        focus = await _focus(context, scope, conversation)
        older = await read(focus, PAGE_SIZE)
        newer = await read(focus._replace(seq=focus.seq - 1), PAGE_SIZE, forward=True)
    entries = [*reversed(older.entries), *newer.entries]
    words = WordQuery.parse(query["q"][:LONGEST_QUERY], await context.store.index.language())
    values = {
        "conversation": conversation,
        "entries": entries,
        "older": older,
        "newer": newer,
        "focus": focus,
        "landing": next(iter([*newer.entries, *older.entries]), None) if focus else None,
        "marked": partial(mark, words=words, whole=True),
    }
    return TemplateView("history_conversation", _shared(context) | values)


async def _focus(context: PageContext, scope: MessageScope, conversation: Conversation) -> TimelinePosition:
    if wanted := context.query["message"]:
        return (await context.services.history.find(context.room, scope, conversation.id, wanted)).position
    if day := _day(context.query["day"]):
        return TimelinePosition(day_start(day, context.room.zone), 0)
    return position_of(context.query["at"]) or NO_END


async def _summary(context: PageContext) -> TemplateView:
    status = await context.services.summary_requests.status(context.room, await _range(context))
    values = {
        "status": status,
        "few": FEW_MESSAGES,
        "days": [_day(context.query[name]) for name in ("from", "to")],
        "left_out": await _left_out(context, await _scope(context)),
    }
    return TemplateView("history_summary", _shared(context) | values)


def _shared(context: PageContext) -> dict[str, object]:
    return {
        "filters": context.query.only(*FILTERS),
        "cursor": cursor_of,
        "with_marks": with_marks,
        "local": partial(to_datetime, zone=context.room.zone),
    }


async def _scope(context: PageContext) -> MessageScope:
    conversations = await context.conversations()
    inside = [key for key, each in conversations.items() if context.access.is_inside(each)]
    return MessageScope(await context.access.audience(), list(conversations), inside)


async def _left_out(context: PageContext, scope: MessageScope) -> list[str]:
    """The names of the restricted channels that the admin can open on their platform, but not from outside."""
    read_access, conversations = context.access.principal.read_access, context.store.conversations
    if not read_access or context.query["conversation"]:
        return []
    if not (ids := (await conversations.permitted_to(read_access.audience)).difference(scope.conversation_ids)):
        return []
    return [
        each.name
        for each in await conversations.all()
        if each.id in ids and each.follows_id not in ids and each.sharing is SharingMode.RESTRICTED
    ]


async def _readable(context: PageContext, conversation_id: str) -> Conversation:
    if not (conversation := (await context.conversations()).get(conversation_id)):
        raise Refusal("dashboard.errors.no_such_conversation")
    return conversation


async def _range(context: PageContext) -> HistoryRange:
    if not (period := _period(context)):
        raise Refusal("dashboard.history.no_period")
    scope, conversation = await _scope(context), await context.chosen()
    ids = [conversation.id] if conversation else scope.conversation_ids
    return replace(HistoryRange.of_times(scope.audience, *period, ids), inside=frozenset(scope.inside))


def _words(context: PageContext) -> str:
    if len(words := context.query["q"].strip()) > LONGEST_QUERY:
        raise Refusal("dashboard.history.too_long", most=LONGEST_QUERY)
    return words


def _period(context: PageContext) -> SearchPeriod | None:
    """The days that the query names, the last included, in the group's time zone."""
    first, last, zone = _day(context.query["from"]), _day(context.query["to"]), context.room.zone
    if first and last and last < first:
        raise Refusal("dashboard.history.backwards")
    end = day_start(date.fromordinal(last.toordinal() + 1), zone) if last else END_OF_TIME
    return SearchPeriod(day_start(first, zone) if first else -END_OF_TIME, end) if first or last else None


def _day(typed: str) -> date | None:
    if not typed:
        return None
    with contextlib.suppress(ValueError):
        if (day := date.fromisoformat(typed)).year in YEARS:
            return day
    raise Refusal("dashboard.history.bad_date")


def _chart(context: PageContext, months: Sequence[MonthCount]) -> BarChart:
    texts = context.texts
    columns = [
        ChartColumn(
            texts("dashboard.history.month", date=each.first_day),
            texts("dashboard.history.month_hint", date=each.first_day, n=each.messages),
            each.messages,
        )
        for each in months
    ]
    return bar_chart(columns, lambda value: texts("dashboard.number", n=round(value)), least=2, limit=None)


ROUTES = (show, delete, summarise)
