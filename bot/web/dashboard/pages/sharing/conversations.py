"""Shows where each conversation's memory is shared, and changes that, as `/group audience` does.

A change that lets more people see something is not made at first: it leads to a question, whose form has `confirmed`.
"""

from dataclasses import replace
from typing import NamedTuple

from bot.chat.admission.access.rules import EVERYONE
from bot.core.transcript import plain_name
from bot.services import sharing
from bot.services.sharing import DECLARATIONS, SharingComparison
from bot.web.dashboard.admin_scope import AdminScope
from bot.web.dashboard.declaration import RedirectBack, TemplateView, action
from bot.web.dashboard.page_context import PageContext
from bot.web.dashboard.pages.sharing.wording import SharingWording
from bot.web.dashboard.paging import PagedList
from locales import Refusal
from repositories.audience.permissions import ChannelPermissions, ServerMember
from repositories.audience.predicate import AccessLevel, SharingMode
from repositories.groups.conversations import Conversation

COMMAND = "group audience"
REACHES = ("restricted", "permitted", "open")  # the narrowest first


class MembersRoleChoice(NamedTuple):
    """The roles that can be the members' role, the one that is, and the one that looks like it."""

    roles: dict[str, str]
    chosen: str | None
    suggested: str | None
    asked: str | None  # the one that waits for a confirmation
    opened: list[str]  # the names of the channels that it can read, and someone without a role cannot


async def view(context: PageContext, scope: AdminScope) -> TemplateView:
    summary = await context.store.audiences.summary()
    roles = sharing.role_names(context.services.rooms, context.room)
    wording = SharingWording(context.texts, roles, summary.is_a_server, context.access.group.home_id)
    # A direct chat reads with the rights of its one person, so it cannot be compared.
    linked = set(context.services.rooms.conversations_of(context.access.group))
    comparable = [each for each in scope.conversations.values() if not _is_guest(each)]
    present = SharingComparison(context.store, [each for each in comparable if each.id in linked])
    if wanted := context.query["conversation"]:
        subject = scope.find(wanted)
        return await _one(context, scope, subject, SharingComparison(context.store, comparable), wording, linked)
    found = _listed(scope, context.query["q"].strip().casefold(), context.query["reach"])
    paged = PagedList(found, context.query["page"])
    values = {
        "scope": scope,
        "wording": wording,
        "paged": paged,
        "reaches": [each for each in reversed(REACHES) if any(c.reach == each for c in scope.conversations.values())],
        "shown_in": {each.id: await present.shown_in(each) for each in paged.shown if each.reach == "permitted"},
        "members_role": _members_role(context, scope, roles, summary.members_role_id) if roles else None,
    }
    return TemplateView("sharing", values)


def _is_guest(conversation: Conversation) -> bool:
    return conversation.is_direct and conversation.access is AccessLevel.PRIVATE


def _listed(scope: AdminScope, search: str, reach: str) -> list[Conversation]:
    """The conversations that fit the filters. A thread that goes with its channel is listed only for a search."""

    def fits(conversation: Conversation) -> bool:
        if search:
            return search in conversation.name.casefold()
        channel = scope.conversations.get(conversation.follows_id or "")
        return not channel or channel.sharing is not conversation.sharing

    return [each for each in scope.conversations.values() if fits(each) and reach in ("", each.reach)]


async def _one(
    context: PageContext,
    scope: AdminScope,
    subject: Conversation,
    comparison: SharingComparison,
    wording: SharingWording,
    linked: set[str],
) -> TemplateView:
    may_change = subject.id in scope.changeable
    may_share = may_change and sharing.is_shareable(subject)
    report = None if _is_guest(subject) else await comparison.report(subject)
    # Nobody speaks in an imported chat, or in one that has left, so nothing is recalled there.
    shown_in = [each for each in (*report.both_ways, *report.shows_in) if each.id in linked] if report else []
    apart = {each: why for each, why in report.not_shown_in.items() if each.id in linked} if report else {}
    values = {
        "scope": scope,
        "wording": wording,
        "subject": subject,
        "shown_in": shown_in,
        "not_shown_in": wording.by_obstacle("not_shown_in", apart) if subject.reach != "restricted" else {},
        "report": report if subject.id in linked else None,
        "may_change": may_change,
        "declared": subject.sharing.name.lower(),
        "outcomes": {name: _as_declared(scope, subject, mode) for name, mode in DECLARATIONS.items()},
        "withheld": await context.store.conversations.count_withheld(subject.id) if may_share else (0, 0),
        "is_unshared_import": subject.access is AccessLevel.IMPORTED
        and subject.reach != "open"
        and (wording.is_a_server or subject.sharing is SharingMode.RESTRICTED),
        "sharing_warning": sharing.sharing_warning(subject, context.texts) if may_share else "",
    }
    return TemplateView("sharing_conversation", values)


def _as_declared(scope: AdminScope, subject: Conversation, mode: SharingMode) -> Conversation:
    """The conversation as a declaration would make it. Without one of its own, a thread takes its channel's."""
    channel = scope.conversations.get(subject.follows_id or "")
    return replace(subject, sharing=channel.sharing if channel and mode is SharingMode.AUTO else mode)


def _widens(before: Conversation, after: Conversation) -> bool:
    is_released = before.sharing is SharingMode.RESTRICTED and after.sharing is not SharingMode.RESTRICTED
    is_imported = before.access is AccessLevel.IMPORTED  # in a group without a server, its chat then reads it
    return REACHES.index(after.reach) > REACHES.index(before.reach) or (is_imported and is_released)


def _members_role(
    context: PageContext, scope: AdminScope, roles: dict[str, str], chosen: str | None
) -> MembersRoleChoice:
    home_id = context.access.group.home_id or ""
    platform = context.services.rooms.access.platform(home_id)
    suggested = sharing.suggest_members_role(platform, home_id) if platform and chosen not in roles else None
    asked = context.query["role"] if context.query["role"] in roles else None
    likely = suggested.id if suggested and _opened_by(scope, suggested.id) else None
    return MembersRoleChoice(roles, chosen, likely, asked, _opened_by(scope, asked) if asked else [])


def _opened_by(scope: AdminScope, role_id: str) -> list[str]:
    holder = ServerMember(role_ids=frozenset([role_id]))
    return [
        each.name
        for each in scope.conversations.values()
        if each.reach == "permitted" and not each.parent_id and isinstance(each.access, ChannelPermissions)
        if each.access.lets_read(holder) and not each.access.lets_read(ServerMember())
    ]


async def _subject(context: PageContext) -> tuple[AdminScope, Conversation]:
    scope = await AdminScope.of(context.access)
    if (subject := scope.find(context.form["conversation"])).id not in scope.changeable:
        raise Refusal("dashboard.sharing.not_yours")
    await context.authorise(COMMAND)
    return scope, subject


@action("sharing/declare")
async def declare(context: PageContext) -> RedirectBack:
    scope, subject = await _subject(context)
    if (mode := DECLARATIONS.get(wanted := context.form["audience"])) is None:
        raise Refusal("dashboard.sharing.no_choice")
    context.form.require_seen({"audience": subject.sharing.name.lower()})
    if mode is subject.sharing and not subject.follows_id:  # declaring it again would move the time that it holds from
        return RedirectBack(context.texts("dashboard.sharing.unchanged"), {"ask": ""})
    if _widens(subject, _as_declared(scope, subject, mode)) and not context.form["confirmed"]:
        return RedirectBack(query={"conversation": subject.id, "ask": wanted})
    await sharing.declare(context.store, subject, mode, context.now)
    return RedirectBack(context.texts("dashboard.saved"), {"ask": ""})


@action("sharing/share")
async def share(context: PageContext) -> RedirectBack:
    _, subject = await _subject(context)
    if not context.form["confirmed"]:
        return RedirectBack(query={"conversation": subject.id, "ask": "share"})
    return RedirectBack(await sharing.share_past(context.store, subject, context.texts), {"ask": ""})


@action("sharing/role")
async def choose_role(context: PageContext) -> RedirectBack:
    await context.authorise(COMMAND)
    rooms, role_id = context.services.rooms, context.form["role"] or EVERYONE
    name = sharing.role_names(rooms, context.room).get(role_id)
    chosen = (await context.store.audiences.summary()).members_role_id
    context.form.require_seen({"role": chosen or ""})
    if name and role_id != chosen and not context.form["confirmed"]:
        return RedirectBack(query={"role": role_id})
    await sharing.set_members_role(rooms, context.room, role_id)
    done = "commands.group.audience.members_role" if name else "dashboard.sharing.role.cleared"
    return RedirectBack(context.texts(done, role=plain_name(name or "")), {"role": ""})


ROUTES = (declare, share, choose_role)
