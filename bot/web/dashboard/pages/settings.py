"""The dashboard's page that has a form for each declared setting, for the group or one conversation."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from bot.config.setting import Setting, SettingOrigin, Settings
from bot.config.setting_types import Choice, Switch, Text
from bot.web.dashboard.declaration import RedirectBack, TemplateView, action, page
from bot.web.dashboard.forms import digest
from bot.web.dashboard.page_context import PageContext

LONGEST_LINE, LONGEST_MENU = 200, 20


class SettingRow(NamedTuple):
    """One setting on the settings page: its value, where that comes from, and the control that edits it."""

    setting: Setting[Any]
    value: str
    origin: SettingOrigin
    control: str
    choices: Sequence[str]


@page("settings")
async def show(context: PageContext) -> TemplateView:
    conversation, query = await context.chosen(), context.query["q"].strip().casefold()
    in_force = await context.access.settings(conversation)
    rows = [
        await _row(context, each, in_force)
        for each in context.services.settings
        if each.per_conversation or not conversation
        if query in f"{each.key} {each.key.replace('_', ' ')} {each.about(context.texts)}".casefold()
    ]
    return TemplateView(
        "settings", {"rows": rows, "own": SettingOrigin.CONVERSATION if conversation else SettingOrigin.GROUP}
    )


@action("settings/set")
async def set_value(context: PageContext) -> RedirectBack:
    setting, conversation = context.services.settings.find(context.form["key"]), await context.chosen()
    actor = await context.access.actor(context.room, context.texts, conversation)
    row = await _row(context, setting, actor.room.settings)
    # Saving the value that is in force pins it, but an untouched row must not undo a newer one.
    if context.form.changes_to({"value": row.value}) or digest(context.form["value"]) == digest(row.value):
        await context.services.setting_values.set(
            actor, setting, context.form["value"], conversation.id if conversation else None
        )
    return RedirectBack(context.texts("dashboard.settings.saved", name=setting.key))


@action("settings/reset")
async def reset(context: PageContext) -> RedirectBack:
    setting, conversation = context.services.settings.find(context.form["key"]), await context.chosen()
    row = await _row(context, setting, await context.access.settings(conversation))
    context.form.require_seen({"value": row.value})
    await context.services.setting_values.reset(context.room, setting, conversation.id if conversation else None)
    return RedirectBack(context.texts("dashboard.settings.was_reset", name=setting.key))


async def _row(context: PageContext, setting: Setting[Any], in_force: Settings) -> SettingRow:
    values, kind = context.services.setting_values, setting.kind
    control, choices = "line", kind.suggestions()
    if (names := await values.choices(context.room, setting)) is not None:
        control, choices = "menu", ["", *names]
    elif isinstance(kind, Switch | Choice) and len(choices) <= LONGEST_MENU:
        control = "menu"
    elif isinstance(kind, Text) and kind.longest > LONGEST_LINE:
        control = "box"
    value = await values.show(context.room, setting, in_force[setting])
    return SettingRow(setting, value, in_force.origin(setting), control, choices)


ROUTES = (show, set_value, reset)
