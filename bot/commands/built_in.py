"""Lists the commands that come with Kith, in the order of `/help`."""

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
    help,  # noqa: A004
    imagine,
    language,
    privacy,
    remind,
    status,
    swipes,
    why,
)
from bot.commands.memory import documents, facts, lore, notes, recap, scene
from bot.commands.personas import files, manage, play, presets


def built_in_commands() -> list[Command]:
    return [
        *help.COMMANDS,
        *setup.COMMANDS,
        *status.COMMANDS,
        *why.COMMANDS,
        *control.COMMANDS,
        *swipes.COMMANDS,
        *scene.COMMANDS,
        *catchup.COMMANDS,
        *recap.COMMANDS,
        *manage.COMMANDS,
        *play.COMMANDS,
        *files.COMMANDS,
        *config.COMMANDS,
        *access.COMMANDS,
        *model.COMMANDS,
        *model_keys.COMMANDS,
        *usage.COMMANDS,
        *group.COMMANDS,
        *audience.COMMANDS,
        *backfill.COMMANDS,
        *bridge.COMMANDS,
        *facts.COMMANDS,
        *notes.COMMANDS,
        *documents.COMMANDS,
        *lore.COMMANDS,
        *presets.COMMANDS,
        *remind.COMMANDS,
        *imagine.COMMANDS,
        *appearance.COMMANDS,
        *mcp.COMMANDS,
        *names.COMMANDS,
        *language.COMMANDS,
        *privacy.COMMANDS,
        *transfer.COMMANDS,
        *dashboard.COMMANDS,
    ]
