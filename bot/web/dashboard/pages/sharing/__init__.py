"""The dashboard's section "Who sees what": sharing between conversations, names, and backfill."""

from dataclasses import replace

from bot.web.dashboard.admin_scope import AdminScope
from bot.web.dashboard.declaration import TemplateView, page
from bot.web.dashboard.page_context import PageContext
from bot.web.dashboard.pages.sharing import backfill, conversations, names

VIEWS = {"": conversations.view, "names": names.view, "backfill": backfill.view}


@page("sharing")
async def show(context: PageContext) -> TemplateView:
    before = await context.store.audiences.summary()
    server = await backfill.server_room(context)
    if await context.store.audiences.summary() != before:
        context = await _with_fresh_access(context)
    tabs = [name for name in VIEWS if server or name != "backfill"]
    tab = context.query["view"] if context.query["view"] in tabs else ""
    view = await VIEWS[tab](context, await AdminScope.of(context.access))
    return TemplateView(view.template, {"tabs": tabs, "tab": tab, **view.values})


async def _with_fresh_access(context: PageContext) -> PageContext:
    """Ask again what the admin can read, since their session knows nothing of channels that were mapped just now."""
    session = context.session
    if not session.admin or not (read_access := await context.services.login_links.read_access(session.admin)):
        return context
    session.principal = replace(session.principal, read_access=read_access)
    return replace(context, access=replace(context.access, principal=session.principal))


ROUTES = (show, *conversations.ROUTES, *names.ROUTES, *backfill.ROUTES)
