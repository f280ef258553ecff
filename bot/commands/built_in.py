"""The commands that come with Kith, in the order of `/help`."""

from bot.commands.admin import (
    access,
    audience,
    backfill,
    bridge,
    config,
    dashboard,
    group,
    mcp,
    model,
    model_keys,
    names,
    setup,
    transfer,
    usage,
)
from bot.commands.framework.declaration import Command
from bot.commands.general import appearance, catchup, control, imagine, language, privacy, remind, status, swipes, why
from bot.commands.general import help as guide
from bot.commands.memory import documents as docs
from bot.commands.memory import facts as memory
from bot.commands.memory import lore, notes, recap, scene
from bot.commands.personas import files as persona_files
from bot.commands.personas import manage as persona
from bot.commands.personas import play as persona_play
from bot.commands.personas import presets

TOPICS = (
    guide,
    setup,
    status,
    why,
    control,
    swipes,
    scene,
    catchup,
    recap,
    persona,
    persona_play,
    persona_files,
    config,
    access,
    model,
    model_keys,
    usage,
    group,
    audience,
    backfill,
    bridge,
    memory,
    notes,
    docs,
    lore,
    presets,
    remind,
    imagine,
    appearance,
    mcp,
    names,
    language,
    privacy,
    transfer,
    dashboard,
)


def built_in_commands() -> list[Command]:
    return [value for topic in TOPICS for value in vars(topic).values() if isinstance(value, Command)]
