"""Settings, from their declarations."""

from typing import Any, NamedTuple

from bot.config.editor import SettingsEditor
from bot.config.setting import Setting, SettingOrigin, Settings
from bot.config.setting_types import Choice, Switch, Text
from bot.web.dashboard.declaration import Done, View, action, page
from bot.web.dashboard.page_context import PageContext

LONGEST_LINE, LONGEST_MENU = 200, 20


class Row(NamedTuple):
    setting: Setting[Any]
    value: str
    origin: SettingOrigin
    control: str


@page("settings")
async def show(desk: PageContext) -> View:
    conversation, query = await desk.chosen(), desk.query["q"].strip().casefold()
    in_force = await desk.visit.settings(conversation)
    rows = [
        _row(each, in_force)
        for each in desk.services.settings
        if each.per_conversation or not conversation
        if query in f"{each.key} {each.key.replace('_', ' ')} {each.about(desk.texts)}".casefold()
    ]
    return View("settings", {"rows": rows, "own": SettingOrigin.CONVERSATION if conversation else SettingOrigin.GROUP})


@action("settings/set")
async def set_value(desk: PageContext) -> Done:
    setting = desk.services.settings.find(desk.form["key"])
    await (await _editor(desk)).set(setting, desk.form["value"])
    return Done(desk.texts("dashboard.settings.saved", name=setting.key))


@action("settings/reset")
async def reset(desk: PageContext) -> Done:
    await (await _editor(desk)).reset(setting := desk.services.settings.find(desk.form["key"]))
    return Done(desk.texts("dashboard.settings.was_reset", name=setting.key))


async def _editor(desk: PageContext) -> SettingsEditor:
    conversation = await desk.chosen()
    return SettingsEditor(desk.store.settings, desk.texts, conversation.id if conversation else None)


def _row(setting: Setting[Any], in_force: Settings) -> Row:
    kind, control = setting.kind, "line"
    if isinstance(kind, Switch | Choice) and len(kind.suggestions()) <= LONGEST_MENU:
        control = "menu"
    elif isinstance(kind, Text) and kind.longest > LONGEST_LINE:
        control = "box"
    return Row(setting, kind.show(in_force[setting]), in_force.origin(setting), control)
