"""API routes that list, set and reset the settings of a group or a conversation."""

from typing import Any, Literal

from bot.config import setting as declared
from bot.services.actor import Actor
from bot.web.api.declaration import route
from bot.web.api.models import ApiModel, Text
from bot.web.backend import WebBackend
from bot.web.group_access import GroupAccess
from locales import Texts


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
    actor = await _actor(access, backend, texts, scope)
    return [await _setting(backend, actor, each) for each in backend.services.settings]


@route("PUT /groups/{group}/settings/{setting}")
async def set_setting(
    access: GroupAccess, backend: WebBackend, texts: Texts, setting: str, body: SettingValue, scope: str | None = None
) -> Setting:
    found, actor = backend.services.settings.find(setting), await _actor(access, backend, texts, scope)
    await backend.services.setting_values.set(actor, found, body.as_typed, scope)
    return await _setting(backend, await _actor(access, backend, texts, scope), found)


@route("DELETE /groups/{group}/settings/{setting}")
async def reset_setting(
    access: GroupAccess, backend: WebBackend, texts: Texts, setting: str, scope: str | None = None
) -> Setting:
    found, actor = backend.services.settings.find(setting), await _actor(access, backend, texts, scope)
    await backend.services.setting_values.reset(actor.room, found, scope)
    return await _setting(backend, await _actor(access, backend, texts, scope), found)


async def _actor(access: GroupAccess, backend: WebBackend, texts: Texts, scope: str | None) -> Actor:
    """The caller, with the settings that are in force in the scope now."""
    conversation = None if scope is None else await access.conversation(scope)
    return await access.actor(await access.group_room(backend.catalog), texts, conversation)


async def _setting(backend: WebBackend, actor: Actor, setting: declared.Setting[Any]) -> Setting:
    in_force, values = actor.room.settings, backend.services.setting_values
    return Setting(
        key=setting.key,
        value=in_force[setting],
        as_typed=await values.show(actor.room, setting, in_force[setting]),
        origin=in_force.origin(setting).value,
        per_conversation=setting.per_conversation,
        about=setting.about(actor.texts),
        expects=setting.kind.expects(actor.texts),
    )


ROUTES = (list_settings, set_setting, reset_setting)
