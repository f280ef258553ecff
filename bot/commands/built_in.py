"""The commands that come with Kith, in the order of `/help`."""

from bot.commands import config, control, docs, group, guide, memory, notes, privacy, status, swipes, why
from bot.commands.declaration import Command

TOPICS = (guide, status, why, control, swipes, config, group, memory, notes, docs, privacy)


def built_in_commands() -> list[Command]:
    return [value for topic in TOPICS for value in vars(topic).values() if isinstance(value, Command)]
