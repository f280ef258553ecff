"""API routes that list, set and reset the settings of a group or a conversation."""

from typing import Any, Literal

from bot.config import setting as declared
from bot.config.editor import SettingsEditor
from bot.web.api.declaration import route
from bot.web.api.models import ApiModel, Text
from bot.web.backend import WebBackend
from bot.web.group_access import GroupAccess
from locales import Texts
from repositories.groups.conversations import Conversation


class Setting(ApiModel):
    """A setting's present value, where that comes from, and what the setting accepts."""

    key: str
    value: Any
    as_typed: str
    origin: Literal["conversation", "group", "default"]
    per_conversation: bool
    about: str
    expects: str


class SettingValue(ApiModel):
    """The request body that changes a setting."""

    value: Text | bool | int | float | list[Text]

    @property
    def as_typed(self) -> str:
        return ", ".join(self.value) if isinstance(self.value, list) else str(self.value)


@route("GET /groups/{group}/settings")
async def list_settings(
    access: GroupAccess, backend: WebBackend, texts: Texts, scope: str | None = None
) -> list[Setting]:
    in_force = await access.settings(await _conversation(access, scope))
    return [_setting(each, in_force, texts) for each in backend.services.settings]


@route("PUT /groups/{group}/settings/{setting}")
async def set_setting(
    access: GroupAccess, backend: WebBackend, texts: Texts, setting: str, body: SettingValue, scope: str | None = None
) -> Setting:
    found, conversation = backend.services.settings.find(setting), await _conversation(access, scope)
    await SettingsEditor(access.store.settings, texts, scope).set(found, body.as_typed)
    return _setting(found, await access.settings(conversation), texts)


@route("DELETE /groups/{group}/settings/{setting}")
async def reset_setting(
    access: GroupAccess, backend: WebBackend, texts: Texts, setting: str, scope: str | None = None
) -> Setting:
    found, conversation = backend.services.settings.find(setting), await _conversation(access, scope)
    await SettingsEditor(access.store.settings, texts, scope).reset(found)
    return _setting(found, await access.settings(conversation), texts)


async def _conversation(access: GroupAccess, scope: str | None) -> Conversation | None:
    return None if scope is None else await access.conversation(scope)


def _setting(setting: declared.Setting[Any], in_force: declared.Settings, texts: Texts) -> Setting:
    return Setting(
        key=setting.key,
        value=in_force[setting],
        as_typed=setting.kind.show(in_force[setting]),
        origin=in_force.origin(setting).value,
        per_conversation=setting.per_conversation,
        about=setting.about(texts),
        expects=setting.kind.expects(texts),
    )


ROUTES = (list_settings, set_setting, reset_setting)
