"""Previews, starts, follows and stops the reading of a server's earlier messages, as `/group backfill` does.

A backfill of the whole server also reads the channels that the admin cannot, but those are neither named nor counted.
"""

import contextlib

from bot.chat.history.backfill import BackfillPlan, parse_since
from bot.chat.rooms import Room
from bot.core.clock import to_datetime
from bot.core.platform.errors import PlatformError
from bot.web.dashboard.admin_scope import AdminScope
from bot.web.dashboard.declaration import RedirectBack, TemplateView, action
from bot.web.dashboard.forms import FormData
from bot.web.dashboard.page_context import PageContext
from locales import Refusal
from repositories.messages.backfills import BackfillState

COMMAND = "group backfill"
NO_PREVIEW = {"preview": "", "channel": "", "since": ""}


async def server_room(context: PageContext) -> Room | None:
    """Return a room of the group's own server, if it has one. Channels where nobody has spoken yet are mapped."""
    rooms, group = context.services.rooms, context.access.group
    if not context.services.backfill_planner.reader.history(group.home_id or ""):
        return None
    linked = set(rooms.conversations_of(group))
    for each in await context.store.conversations.all():
        is_a_channel = each.id in linked and each.home_id == group.home_id and not each.is_direct and not each.parent_id
        if is_a_channel and (room := await rooms.find(each.id)):
            with contextlib.suppress(PlatformError):  # what is stored will do until the server is back
                await rooms.map_channels(room)
            return room
    return None


async def view(context: PageContext, scope: AdminScope) -> TemplateView:
    progress = await context.store.backfills.progress(scope.conversations)
    is_running = bool(progress and progress.state is BackfillState.RUNNING)
    plan, problem = None, ""
    if context.query["preview"] and not is_running:
        try:
            _, plan = await _plan(context, scope, context.query)
        except Refusal as refusal:
            problem = refusal.explain(context.texts)
    home_id, zone = context.access.group.home_id, context.room.zone
    values = {
        "progress": progress,
        "is_running": is_running,
        "plan": plan,
        "problem": problem,
        "channels": [each for each in scope.conversations.values() if each.home_id == home_id and not each.parent_id],
        "named": lambda ids: [scope.conversations[each].name for each in ids if each in scope.conversations],
        "day": lambda at: to_datetime(at, zone),
        "today": to_datetime(context.now, zone).date().isoformat(),
    }
    return TemplateView("sharing_backfill", values)


async def _room(context: PageContext) -> Room:
    if not (room := await server_room(context)):
        raise Refusal("dashboard.sharing.backfill.no_server")
    return room


async def _plan(context: PageContext, scope: AdminScope, given: FormData) -> tuple[Room, BackfillPlan]:
    room, channel_id = await _room(context), given["channel"] and scope.find(given["channel"]).id
    since = parse_since(given["since"], room, context.now)
    return room, await context.services.backfill_planner.plan(room, channel_id, since)


@action("sharing/backfill/start")
async def start(context: PageContext) -> RedirectBack:
    await context.authorise(COMMAND)
    progress = await context.store.backfills.progress()
    if progress and progress.state is BackfillState.RUNNING:
        raise Refusal("dashboard.sharing.backfill.already_running")
    return await _begin(context, *await _plan(context, await AdminScope.of(context.access), context.form))


@action("sharing/backfill/resume")
async def resume(context: PageContext) -> RedirectBack:
    await context.authorise(COMMAND)
    progress = await context.store.backfills.progress((await AdminScope.of(context.access)).conversations)
    if not progress or progress.state is not BackfillState.STOPPED or not progress.conversations:
        raise Refusal("dashboard.sharing.backfill.not_stopped")
    room, (_, channel_id, since) = await _room(context), progress.scope
    return await _begin(context, room, await context.services.backfill_planner.plan(room, channel_id, since))


async def _begin(context: PageContext, room: Room, plan: BackfillPlan) -> RedirectBack:
    if not plan.readable:
        raise Refusal("commands.group.backfill.preview.nothing")
    await context.services.backfill_planner.start(room, plan)
    return RedirectBack(query=NO_PREVIEW)


@action("sharing/backfill/stop")
async def stop(context: PageContext) -> RedirectBack:
    await context.authorise(COMMAND)
    progress = await context.store.backfills.progress((await AdminScope.of(context.access)).conversations)
    if not progress or not progress.conversations or not await context.store.backfills.stop():
        raise Refusal("commands.group.backfill.not_running")
    return RedirectBack(context.texts("dashboard.sharing.backfill.stopped"), NO_PREVIEW)


ROUTES = (start, resume, stop)
