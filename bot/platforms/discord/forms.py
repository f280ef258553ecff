"""Converts our forms to Discord's modals, and back. Each carries its command line, so it survives a restart."""

from typing import Any

import discord

from bot.commands.framework.call import CommandForm, FormField
from bot.platforms.discord.identity import qualified

LONGEST_LINE, LONGEST_ONE_LINE_FIELD = 100, 200
MOST_SELECTED, LONGEST_FIELD = 25, 4000


def fits_in_modal(form: CommandForm) -> bool:
    return len(form.line) <= LONGEST_LINE and all(len(each.value) <= LONGEST_FIELD for each in form.fields)


def to_modal(form: CommandForm) -> discord.ui.Modal:
    modal = discord.ui.Modal(title=form.title, custom_id=form.line)
    for field in form.fields:
        modal.add_item(discord.ui.Label(text=field.label, component=_input(field)))
    modal.stop()  # so that discord.py does not keep it: what is sent comes to `DiscordInteractionHandler.handle`
    return modal


def submitted_values(data: Any) -> dict[str, str]:
    boxes = (label["component"] for label in data["components"])
    return {box["custom_id"]: box.get("value") or _selected(box, data) for box in boxes}


def _input(field: FormField) -> discord.ui.Item[discord.ui.Modal]:
    if field.picks_channels:
        ids = (each.partition("#")[0].rpartition(":")[2] for each in field.value.split(","))
        chosen = [discord.Object(each, type=discord.TextChannel) for each in ids if each.isdigit()]
        return discord.ui.ChannelSelect(
            custom_id=field.name, min_values=0, max_values=MOST_SELECTED, required=False, default_values=chosen
        )
    if field.choices:
        options = [discord.SelectOption(label=each, default=each == field.value) for each in field.choices]
        return discord.ui.Select(custom_id=field.name, options=options[:MOST_SELECTED], required=field.is_required)
    return discord.ui.TextInput(
        custom_id=field.name,
        style=discord.TextStyle.long if field.longest > LONGEST_ONE_LINE_FIELD else discord.TextStyle.short,
        default=field.value or None,
        required=field.is_required,
        max_length=min(field.longest, LONGEST_FIELD),
    )


def _selected(box: Any, data: Any) -> str:
    values = box.get("values") or []
    if box["type"] == discord.ComponentType.channel_select.value:
        channels = data.get("resolved", {}).get("channels", {})
        values = [f"{qualified(each)}#{channels.get(each, {}).get('name', '').replace(',', '')}" for each in values]
    return ",".join(values)
