"""Our buttons as Discord's. Each carries the command that it stands for, so it works after a restart too."""

from collections.abc import Sequence

import discord

from bot.core.platform.protocol import Button


def to_view(buttons: Sequence[Button]) -> discord.ui.View:
    view = discord.ui.View(timeout=None)
    for button in buttons:
        view.add_item(discord.ui.Button(label=button.label, custom_id=button.line, disabled=not button.is_enabled))
    view.stop()  # so that discord.py does not keep it: clicks come to `Interactions.handle`
    return view
