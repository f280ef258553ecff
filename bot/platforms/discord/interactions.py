"""Answers slash commands and their autocomplete."""

import asyncio
from collections.abc import Awaitable
from typing import Any

import aiohttp
import discord

from bot.commands.call import Reply
from bot.commands.router import CommandRouter
from bot.core.clock import to_milliseconds
from bot.core.log import Log
from bot.core.messages import Caller
from bot.core.splitting import split_message
from bot.platforms.discord.buttons import to_view
from bot.platforms.discord.client import KithClient
from bot.platforms.discord.identity import to_member, to_place
from bot.platforms.discord.platform import MESSAGE_LENGTH
from bot.platforms.discord.uploads import option_value

log = Log(__name__)
DEFER_AFTER_SECONDS = 1.5  # Discord wants a first response within three
MOST_CHOICES, LONGEST_CHOICE = 25, 100


class Interactions:
    def __init__(self, client: KithClient, router: CommandRouter) -> None:
        self._client, self._router = client, router

    async def handle(self, interaction: discord.Interaction) -> None:
        permissions = interaction.permissions if interaction.guild_id else None
        caller = Caller(
            to_place(interaction.channel, interaction.user),
            to_member(interaction.user),
            self._client.translator.role(interaction.user, permissions),
            to_milliseconds(interaction.created_at),
            str(interaction.message.id) if interaction.message else None,
        )
        name, options = _invocation(interaction.data)
        try:
            if interaction.type is discord.InteractionType.autocomplete:
                await self._suggest(interaction, caller, name, options)
            elif interaction.type is discord.InteractionType.application_command:
                given = {each["name"]: option_value(self._client, interaction.data, each) for each in options}
                await _answer(interaction, self._router.run(caller, name, given))
            elif line := _button_line(interaction.data):
                await _answer(interaction, self._router.run_line(caller, line))
        except (discord.HTTPException, aiohttp.ClientError, OSError) as error:
            log.warning("interaction_not_answered", conversation=caller.place.id, command=name, cause=error)

    async def _suggest(self, interaction: discord.Interaction, caller: Caller, name: str, options: list[Any]) -> None:
        focused = next(option["name"] for option in options if option.get("focused"))
        typed = {option["name"]: str(option["value"]) for option in options}
        suggestions = await self._router.suggest(caller, name, focused, typed)
        choices = [
            discord.app_commands.Choice(name=label[:LONGEST_CHOICE], value=value)
            for value, label in suggestions[:MOST_CHOICES]
        ]
        await interaction.response.autocomplete(choices)


def _invocation(data: Any) -> tuple[str, list[Any]]:
    """The command's whole name, and its options."""
    name, options = data.get("name", ""), data.get("options") or []
    if options and options[0]["type"] == discord.AppCommandOptionType.subcommand.value:
        return f"{name} {options[0]['name']}", options[0].get("options") or []
    return name, options


def _button_line(data: Any) -> str | None:
    custom_id: str = data.get("custom_id", "")
    return custom_id if custom_id.startswith("/") else None


async def _answer(interaction: discord.Interaction, pending: Awaitable[Reply]) -> None:
    running = asyncio.ensure_future(pending)
    try:
        if not (await asyncio.wait([running], timeout=DEFER_AFTER_SECONDS))[0]:
            await interaction.response.defer(ephemeral=True, thinking=True)  # private is the safe guess
        reply = await running
    finally:
        running.cancel()
    if reply.is_receipt and interaction.message and not interaction.response.is_done():
        await interaction.response.defer()  # a click needs no more
        return
    parts = split_message(reply.text, MESSAGE_LENGTH)
    for number, part in enumerate(parts, 1):
        message: dict[str, Any] = {"content": part, "allowed_mentions": discord.AllowedMentions.none()}
        if reply.buttons and number == len(parts):
            message["view"] = to_view(reply.buttons)
        if interaction.response.is_done():
            await interaction.followup.send(**message, ephemeral=reply.is_private, suppress_embeds=True)
        elif interaction.message and interaction.message.flags.ephemeral and len(parts) == 1:
            await interaction.response.edit_message(view=message.pop("view", None), **message)  # a page turns in place
        else:
            await interaction.response.send_message(**message, ephemeral=reply.is_private, suppress_embeds=True)
