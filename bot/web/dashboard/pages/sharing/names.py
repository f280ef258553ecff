"""Ties imported names to members and undoes that, and keeps members' nicknames, as `/names` does."""

import contextlib
from collections import Counter
from dataclasses import replace

from bot.core.clock import to_datetime
from bot.core.transcript import plain_name
from bot.memory.name_linking import (
    ImportedNameLink,
    KnownPeople,
    apply_name_link,
    plan_name_link,
    undo_name_link,
)
from bot.web.dashboard.admin_scope import AdminScope
from bot.web.dashboard.declaration import RedirectBack, TemplateView, action
from bot.web.dashboard.forms import FormData
from bot.web.dashboard.page_context import PageContext
from bot.web.dashboard.paging import PagedList
from locales import Refusal
from repositories.groups.aliases import MemberAliases
from repositories.names import is_in_name

MOST_SUGGESTED = 500  # the members who spoke last; any other is found by typing their name
NO_QUESTION = {"name": "", "member": ""}


async def view(context: PageContext, scope: AdminScope) -> TemplateView:
    people, search, zone = await scope.people(), context.query["q"].strip(), context.room.zone

    def fits(*names: str) -> bool:
        return not search or any(is_in_name(search, each) for each in names)

    link = None
    with contextlib.suppress(Refusal):  # it may have been tied since the question was asked
        link = await _plan(context, people, context.query) if context.query["name"] else None
    ties = [each for each in await scope.tied_names() if fits(each.name.name, each.member.name)]
    aliases = [each for each in await _aliases(context, people) if fits(each.member.name, *each.aliases)]
    values = {
        "link": link,
        "link_preview": link and link.preview(context.texts, zone),
        "unlinked": PagedList([each for each in people.unlinked if fits(each.name)], context.query["unlinked"]),
        "ties": PagedList(ties, context.query["ties"]),
        "aliases": PagedList(aliases, context.query["page"]),
        "suggestions": _suggestions(people),
        "day": lambda at: to_datetime(at, zone),
    }
    return TemplateView("sharing_names", values)


def _suggestions(people: KnownPeople) -> dict[str, str]:
    """Members' names by what is to be typed for them: the name, or the id of one who has a namesake."""
    imported = {each.id for each in people.unlinked}
    members = [each for each in people.members if each.name and each.id not in imported]
    bearers = Counter(each.name for each in members)
    return {each.name if bearers[each.name] == 1 else each.id: each.name for each in members[:MOST_SUGGESTED]}


async def _aliases(context: PageContext, people: KnownPeople) -> list[MemberAliases]:
    """Return the members who have aliases, those with nicknames first.

    A former name has no origin, so it shows only for someone whom the reader can see anyway.
    """
    known, shown = {each.id for each in people.members}, await context.store.aliases.shown(await context.audience())
    found = (each if each.member.id in known else replace(each, former_names=()) for each in shown.values())
    return sorted((each for each in found if each.aliases), key=lambda each: not each.nicknames)


async def _plan(context: PageContext, people: KnownPeople, given: FormData) -> ImportedNameLink:
    return await plan_name_link(context.store.identities, given["name"], given["member"].strip(), people)


@action("sharing/tie")
async def tie(context: PageContext) -> RedirectBack:
    await context.authorise("names tie")
    link = await _plan(context, await (await AdminScope.of(context.access)).people(), context.form)
    if not context.form["confirmed"]:
        return RedirectBack(query={"name": link.name.id, "member": link.member.id})
    await apply_name_link(context.services.eraser, context.access.group.id, link, context.now)
    return RedirectBack(link.receipt(context.texts), NO_QUESTION)


@action("sharing/untie")
async def untie(context: PageContext) -> RedirectBack:
    await context.authorise("names untie")
    ties = await (await AdminScope.of(context.access)).tied_names()
    return RedirectBack(await undo_name_link(context.store.identities, ties, context.form["name"], context.texts))


@action("sharing/nickname/add")
async def add_nickname(context: PageContext) -> RedirectBack:
    await context.authorise("names add", conversation := await context.chosen())
    people = await (await AdminScope.of(context.access)).people()
    if not (member := people.find(context.form["member"].strip())):
        raise Refusal("memory.nicknames.no_such_member")
    editor = await context.access.memory_editor_at(conversation.id if conversation else None)
    nickname = await editor.add_nickname(context.form["nickname"], member)
    return RedirectBack(context.texts("commands.names.add.done", nickname=nickname, name=plain_name(member.name)))


@action("sharing/nickname/remove")
async def remove_nickname(context: PageContext) -> RedirectBack:
    await context.authorise("names remove", conversation := await context.chosen())
    shown = await _aliases(context, await (await AdminScope.of(context.access)).people())
    member_id, alias = context.form["member"], context.form["nickname"]
    if not (
        member := next((each.member for each in shown if each.member.id == member_id and alias in each.aliases), None)
    ):
        raise Refusal("memory.nicknames.no_such_nickname")
    editor = await context.access.memory_editor_at(conversation.id if conversation else None)
    await replace(editor, audience=await context.audience()).remove_alias(alias, member)
    done = context.texts("commands.names.remove.done", nickname=plain_name(alias), name=plain_name(member.name))
    return RedirectBack(done)


ROUTES = (tie, untie, add_nickname, remove_nickname)
