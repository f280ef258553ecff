"""Our forms as Discord's modals. Like a button, each carries its command, so it can be sent after a restart too."""

from typing import Any

import discord

from bot.commands.call import Form

LONGEST_LINE, LONGEST_ONE_LINE_FIELD = 100, 200


def fits(form: Form) -> bool:
    return len(form.line) <= LONGEST_LINE


def to_modal(form: Form) -> discord.ui.Modal:
    modal = discord.ui.Modal(title=form.title, custom_id=form.line)
    for field in form.fields:
        box: discord.ui.TextInput[discord.ui.Modal] = discord.ui.TextInput(
            custom_id=field.name,
            style=discord.TextStyle.long if field.longest > LONGEST_ONE_LINE_FIELD else discord.TextStyle.short,
            default=field.value or None,
            required=field.is_required,
            max_length=field.longest,
        )
        modal.add_item(discord.ui.Label(text=field.label, component=box))
    modal.stop()  # so that discord.py does not keep it: what is sent comes to `Interactions.handle`
    return modal


def filled_in(data: Any) -> dict[str, str]:
    boxes = (label["component"] for label in data["components"])
    return {box["custom_id"]: box.get("value") or "" for box in boxes}
