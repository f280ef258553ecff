"""`/preset` shows, chooses and removes the SillyTavern presets that a group has imported."""

from collections.abc import Callable, Mapping
from typing import Annotated

from bot.chat.context.overruns import limits_of, overrun
from bot.chat.context.preset import PresetPromptSource
from bot.chat.model_selection import ModelPurpose
from bot.chat.presets import SAMPLER_SETTINGS, chosen_preset, overridden_samplers
from bot.commands.admin.config import Scope
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from bot.config.lore import FOLLOW_PRESET, PRESET
from bot.config.setting import SettingOrigin
from bot.core.prompt import clip
from bot.core.transcript import one_line
from locales import Refusal
from repositories.groups.settings import WHOLE_GROUP
from repositories.personas.presets import Preset
from repositories.records import Role

ORDER_TOKENS = 300


async def _presets(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    presets = await call.room.store.presets.all()
    return [
        OptionSuggestion(each.id, each.name) for each in presets if typed["name"].casefold() in each.name.casefold()
    ]


PresetName = Annotated[str, Autocomplete(_presets)]


@command("preset view", role=Role.ADMIN)
async def view(call: Call) -> Reply:
    chosen, texts = await chosen_preset(call.room), call.texts
    scope: Scope = "group" if call.room.settings.origin(PRESET) is SettingOrigin.GROUP else "conversation"
    lines = await _describe(call, chosen, scope) if chosen else [texts("commands.preset.view.none")]
    if others := [f"{each.name} (`{each.id}`)" for each in await call.room.store.presets.all() if each != chosen]:
        lines.append(texts("commands.preset.view.others", names=", ".join(others)))
    return Reply("\n".join(lines))


@command("preset use", role=Role.ADMIN)
async def use(call: Call, name: PresetName, scope: Scope = "conversation") -> Reply:
    preset, settings = await _named(call, name), call.room.store.settings
    if scope == "group":
        await settings.put(WHOLE_GROUP, PRESET.key, preset.id)
        await settings.remove(call.room.id, PRESET.key)
    else:
        await settings.put(call.room.id, PRESET.key, preset.id)
    return Reply("\n".join(await _describe(call, preset, scope)))


@command("preset off", role=Role.ADMIN)
async def turn_off(call: Call, scope: Scope = "conversation") -> Reply:
    if scope == "group":
        await _clear_choices(call, lambda _: True)
    else:
        await call.room.store.settings.put(call.room.id, PRESET.key, "")
    return Reply(call.texts(f"commands.preset.off.{scope}"))


@command("preset remove", role=Role.ADMIN)
async def remove(call: Call, name: PresetName) -> Reply:
    preset = await _named(call, name)
    await call.room.store.presets.remove(preset.id)
    await _clear_choices(call, lambda choice: choice in (preset.id, preset.name))
    return Reply(call.texts("commands.preset.remove.done", name=preset.name))


async def _clear_choices(call: Call, matches: Callable[[object], bool]) -> None:
    settings = call.room.store.settings
    for where, values in (await settings.all()).items():
        if PRESET.key in values and matches(values[PRESET.key]):
            await settings.remove(where, PRESET.key)


async def _named(call: Call, name: str) -> Preset:
    found = [each for each in await call.room.store.presets.all() if name.casefold() in (each.id, each.name.casefold())]
    if len(found) != 1:
        raise Refusal("commands.preset.ambiguous" if found else "commands.preset.unknown")
    return found[0]


async def _describe(call: Call, preset: Preset, scope: Scope) -> list[str]:
    room, texts = call.room, call.texts
    order = clip(one_line(" → ".join(each["name"] for each in preset.prompts)), ORDER_TOKENS)
    lines = [texts(f"commands.preset.view.active.{scope}", name=preset.name, id=preset.id, order=order)]
    if values := ", ".join(f"{name} {value}" for name, value in preset.samplers.items()):
        lines.append(texts("commands.preset.view.samplers", values=values))
    lines += [
        texts("commands.preset.view.overruled", sampler=name, setting=SAMPLER_SETTINGS[name].key)
        for name in overridden_samplers(room)
        if name in preset.samplers
    ]
    model = await limits_of(call.services.models.chain(room, ModelPurpose.REPLY))
    if found := overrun((each["text"] for each in preset.prompts), PresetPromptSource.share, room.settings, model):
        lines.append(texts("commands.preset.view.too_long", **found._asdict()))
    return lines if room.settings[FOLLOW_PRESET] else [*lines, texts("commands.preset.view.not_here")]


COMMANDS = (view, use, turn_off, remove)
