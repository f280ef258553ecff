"""Lists the commands that come with Kith, in the sections and the order of `/help`."""

from collections.abc import Collection
from dataclasses import replace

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
from bot.commands.general import (
    appearance,
    catchup,
    control,
    forget,
    help,  # noqa: A004
    imagine,
    language,
    privacy,
    remind,
    status,
    swipes,
    why,
)
from bot.commands.memory import documents, facts, lore, notes, recap, rewind, scene
from bot.commands.personas import files, manage, play, players, presets
from bot.services.command_spec import BackEnd, HelpSection

MODULES = {
    HelpSection.REPLIES: (help, why, control, swipes, status),
    HelpSection.MEMORY: (facts, notes, documents, names),
    HelpSection.ORGANISING: (catchup, remind),
    HelpSection.STORIES: (manage, play, players, files, scene, rewind, recap, lore, presets, imagine, appearance),
    HelpSection.YOU: (language, privacy, forget, transfer),
    HelpSection.GROUP: (
        setup,
        config,
        access,
        model,
        model_keys,
        usage,
        group,
        audience,
        backfill,
        bridge,
        mcp,
        dashboard,
    ),
}


def built_in_commands(back_ends: Collection[BackEnd] = tuple(BackEnd)) -> list[Command]:
    """Return them all. Those that need another back end than these are marked as not to be listed."""
    return [
        replace(each, section=section, is_listed=not each.needs or each.needs in back_ends)
        for section, modules in MODULES.items()
        for module in modules
        for each in module.COMMANDS
    ]
