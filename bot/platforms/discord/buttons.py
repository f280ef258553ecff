"""Converts our buttons to Discord's. Each carries its command line, so it still works after a restart."""

from collections.abc import Sequence

import discord

from bot.core.platform.protocol import Button


def to_view(buttons: Sequence[Button]) -> discord.ui.View:
    view = discord.ui.View(timeout=None)
    for button in buttons:
        view.add_item(discord.ui.Button(label=button.label, custom_id=button.line, disabled=not button.is_enabled))
    view.stop()  # so that discord.py does not keep it: clicks come to `DiscordInteractionHandler.handle`
    return view
