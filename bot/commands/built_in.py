"""The commands that come with Kith, in the order of `/help`."""

from bot.commands import (
    access,
    appearance,
    bridge,
    catchup,
    config,
    control,
    docs,
    group,
    guide,
    imagine,
    mcp,
    memory,
    model,
    model_keys,
    names,
    notes,
    privacy,
    recap,
    remind,
    scene,
    setup,
    status,
    swipes,
    transfer,
    usage,
    why,
)
from bot.commands.declaration import Command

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
    config,
    access,
    model,
    model_keys,
    usage,
    group,
    bridge,
    memory,
    notes,
    docs,
    remind,
    imagine,
    appearance,
    mcp,
    names,
    privacy,
    transfer,
)


def built_in_commands() -> list[Command]:
    return [value for topic in TOPICS for value in vars(topic).values() if isinstance(value, Command)]
