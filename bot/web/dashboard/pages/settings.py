"""The dashboard's page that has a form for each declared setting, for the group or one conversation."""

from typing import Any, NamedTuple

from bot.config.editor import SettingsEditor
from bot.config.setting import Setting, SettingOrigin, Settings
from bot.config.setting_types import Choice, Switch, Text
from bot.web.dashboard.declaration import RedirectBack, TemplateView, action, page
from bot.web.dashboard.page_context import PageContext

LONGEST_LINE, LONGEST_MENU = 200, 20


class SettingRow(NamedTuple):
    """One setting on the settings page: its value, where that comes from, and the control that edits it."""

    setting: Setting[Any]
    value: str
    origin: SettingOrigin
    control: str


@page("settings")
async def show(context: PageContext) -> TemplateView:
    conversation, query = await context.chosen(), context.query["q"].strip().casefold()
    in_force = await context.access.settings(conversation)
    rows = [
        _row(each, in_force)
        for each in context.services.settings
        if each.per_conversation or not conversation
        if query in f"{each.key} {each.key.replace('_', ' ')} {each.about(context.texts)}".casefold()
    ]
    return TemplateView(
        "settings", {"rows": rows, "own": SettingOrigin.CONVERSATION if conversation else SettingOrigin.GROUP}
    )


@action("settings/set")
async def set_value(context: PageContext) -> RedirectBack:
    setting = context.services.settings.find(context.form["key"])
    await (await _editor(context)).set(setting, context.form["value"])
    return RedirectBack(context.texts("dashboard.settings.saved", name=setting.key))


@action("settings/reset")
async def reset(context: PageContext) -> RedirectBack:
    await (await _editor(context)).reset(setting := context.services.settings.find(context.form["key"]))
    return RedirectBack(context.texts("dashboard.settings.was_reset", name=setting.key))


async def _editor(context: PageContext) -> SettingsEditor:
    conversation = await context.chosen()
    return SettingsEditor(context.store.settings, context.texts, conversation.id if conversation else None)


def _row(setting: Setting[Any], in_force: Settings) -> SettingRow:
    kind, control = setting.kind, "line"
    if isinstance(kind, Switch | Choice) and len(kind.suggestions()) <= LONGEST_MENU:
        control = "menu"
    elif isinstance(kind, Text) and kind.longest > LONGEST_LINE:
        control = "box"
    return SettingRow(setting, kind.show(in_force[setting]), in_force.origin(setting), control)


ROUTES = (show, set_value, reset)
