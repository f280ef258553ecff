"""Answers slash commands and their autocomplete, context menus, buttons and modals."""

import asyncio
import contextlib
from collections.abc import Awaitable
from dataclasses import replace
from functools import partial
from typing import Any

import aiohttp
import discord
from discord.http import Route, handle_message_parameters

from bot.commands.framework.call import Reply
from bot.commands.framework.router import CommandRouter
from bot.core.clock import to_milliseconds
from bot.core.formatting.splitting import split_message
from bot.core.log import Log
from bot.core.messages import CommandCaller
from bot.core.platform.protocol import Button
from bot.platforms.discord.actions import to_attachment
from bot.platforms.discord.buttons import to_view
from bot.platforms.discord.client import DiscordClient
from bot.platforms.discord.forms import fits_in_modal, submitted_values, to_modal
from bot.platforms.discord.identity import qualified, role_ids, to_channel_info, to_member
from bot.platforms.discord.options import option_value
from bot.platforms.discord.platform import MESSAGE_LENGTH
from bot.platforms.discord.rest import NO_PINGS
from bot.platforms.discord.slash import menu_entries
from locales import Catalog, Refusal

log = Log(__name__)
DEFER_AFTER_SECONDS = 1.5  # Discord wants a first response within three
MOST_CHOICES, LONGEST_CHOICE = 25, 100
LOADING = "loading"  # in `Interaction.extras`: the deferral has yet to be edited into a message
PLACEHOLDER = "placeholder"  # in `Interaction.extras`: the deferral has become a message, which is not the answer


class DiscordInteractionHandler:
    """Runs the command behind an interaction and shows its reply, deferring if that takes long."""

    def __init__(self, client: DiscordClient, router: CommandRouter) -> None:
        self._client, self._router = client, router
        self._menu = menu_entries(router.commands, router.catalog.default)

    async def handle(self, interaction: discord.Interaction) -> None:
        try:
            await (self._run(interaction) if self._is_bot_present(interaction) else self._refuse(interaction))
        except (discord.HTTPException, aiohttp.ClientError, OSError) as error:
            conversation, (name, _) = qualified(interaction.channel_id or 0), _invocation(interaction.data)
            log.warning("interaction_not_answered", conversation=conversation, command=name, cause=error)

    def _is_bot_present(self, interaction: discord.Interaction) -> bool:
        """Whether the bot is in this chat. Commands also come from servers that never had it, or removed it."""
        if not interaction.guild_id:
            return not interaction.context.private_channel  # a DM between other people
        guild = self._client.get_guild(interaction.guild_id)
        return guild is not None and not guild.unavailable

    async def _refuse(self, interaction: discord.Interaction) -> None:
        if interaction.type is discord.InteractionType.autocomplete:
            await interaction.response.autocomplete([])
            return
        catalog = self._router.catalog
        texts = catalog.preferred([interaction.locale.value]) or catalog.default
        await _show(interaction, Reply(texts("platforms.discord.not_present")))

    async def _run(self, interaction: discord.Interaction) -> None:
        permissions = interaction.permissions if interaction.guild_id else None
        caller = CommandCaller(
            to_channel_info(interaction.channel, interaction.user),
            to_member(interaction.user),
            self._client.translator.role(interaction.user, permissions),
            to_milliseconds(interaction.created_at),
            _pointed_at(interaction),
            interaction.filesize_limit,
            role_ids=role_ids(interaction.user),
            show_progress=partial(_show_progress, interaction),
            languages=(interaction.locale.value,),
            message_author_id=_target_author_id(interaction.data),
        )
        self._client.recent_members.remember(interaction.user)
        catalog = self._router.catalog
        name, options = _invocation(interaction.data)
        if interaction.type is discord.InteractionType.autocomplete:
            await self._suggest(interaction, caller, name, options)
        elif interaction.type is discord.InteractionType.application_command:
            given = {each["name"]: option_value(self._client, interaction, each) for each in options}
            await _answer(interaction, self._router.run(caller, self._menu.get(name, name), given), catalog)
        elif not (line := _command_line(interaction.data)):
            return
        elif interaction.type is discord.InteractionType.modal_submit:
            await _answer(interaction, self._router.submit(caller, line, submitted_values(interaction.data)), catalog)
        else:
            await _answer(interaction, self._router.run_line(caller, line), catalog)

    async def _suggest(
        self, interaction: discord.Interaction, caller: CommandCaller, name: str, options: list[Any]
    ) -> None:
        focused = next(option["name"] for option in options if option.get("focused"))
        typed = {option["name"]: str(option.get("value", "")) for option in options}
        suggestions = await self._router.suggest(caller, name, focused, typed)
        choices = [
            discord.app_commands.Choice(name=label[:LONGEST_CHOICE], value=value)
            for value, label in suggestions[:MOST_CHOICES]
        ]
        await interaction.response.autocomplete(choices)


def _invocation(data: Any) -> tuple[str, list[Any]]:
    """Return the command's whole name, and its options."""
    name, options = data.get("name", ""), data.get("options") or []
    if options and options[0]["type"] == discord.AppCommandOptionType.subcommand.value:
        return f"{name} {options[0]['name']}", options[0].get("options") or []
    return name, options


def _pointed_at(interaction: discord.Interaction) -> str | None:
    data: Any = interaction.data
    return str(interaction.message.id) if interaction.message else data.get("target_id")


def _target_author_id(data: Any) -> str | None:
    """The author of the message from whose context menu the command was chosen."""
    target = data.get("resolved", {}).get("messages", {}).get(data.get("target_id"))
    return qualified(target["author"]["id"]) if target else None


def _command_line(data: Any) -> str | None:
    custom_id: str = data.get("custom_id", "")
    return custom_id if custom_id.startswith("/") else None


async def _wait_for(interaction: discord.Interaction, pending: Awaitable[Reply]) -> tuple[Reply, bool]:
    """Await the reply, and defer the interaction if need be. Also return whether the reply came in time."""
    running = asyncio.ensure_future(pending)
    try:
        is_quick = (await asyncio.wait([running], timeout=DEFER_AFTER_SECONDS))[0]
        if not is_quick or running.result().file:  # an upload may take longer than Discord waits
            is_private = running.result().is_private if is_quick else True  # private is the safe guess
            await interaction.response.defer(ephemeral=is_private, thinking=True)
            interaction.extras[LOADING] = True
        return await running, bool(is_quick)
    finally:
        running.cancel()


async def _edit_original(interaction: discord.Interaction, **message: Any) -> None:
    """Edit the first response with a raw request, as `edit_original_response` cannot switch link previews off."""
    path = "/webhooks/{webhook_id}/{webhook_token}/messages/@original"
    route = Route("PATCH", path, webhook_id=interaction.application_id, webhook_token=interaction.token)
    with handle_message_parameters(**message, flags=discord.MessageFlags(suppress_embeds=True)) as body:
        encoded: dict[str, Any] = (
            {"files": body.files, "form": body.multipart} if body.files else {"json": body.payload}
        )
        await interaction.client.http.request(route, **encoded)
    interaction.extras[LOADING] = False


async def _show_placeholder(interaction: discord.Interaction, text: str) -> None:
    await _edit_original(interaction, content=text, allowed_mentions=NO_PINGS)
    interaction.extras[PLACEHOLDER] = True


async def _show_progress(interaction: discord.Interaction, text: str) -> None:
    if interaction.response.is_done():
        with contextlib.suppress(discord.HTTPException, aiohttp.ClientError, OSError):
            await _show_placeholder(interaction, text)


async def _answer(interaction: discord.Interaction, pending: Awaitable[Reply], catalog: Catalog) -> None:
    reply, is_quick = await _wait_for(interaction, pending)
    texts = catalog.texts(reply.language)
    if reply.form and fits_in_modal(reply.form):
        if not interaction.response.is_done():
            await interaction.response.send_modal(to_modal(reply.form))
            return
        # A modal has to be the first response, so it takes another click.
        reply = replace(reply, buttons=(Button(texts("commands.forms.open"), reply.form.line),))
    if reply.is_receipt and interaction.message and not interaction.response.is_done():
        await interaction.response.defer()  # a click needs no more
        return
    if not is_quick and not reply.is_private:  # the deferral is private, and no edit can change that
        await _show_placeholder(interaction, texts("actions.posted"))
    try:
        if reply.file:
            reply.file.must_fit(interaction.filesize_limit)
        await _show(interaction, reply)
    except Refusal as refusal:
        await _show(interaction, Reply(refusal.explain(texts)))
    except discord.HTTPException:
        if reply.file:
            await _show(interaction, Reply(texts("actions.file_not_sent")))
        raise
    if interaction.extras.get(PLACEHOLDER):
        await interaction.delete_original_response()


async def _show(interaction: discord.Interaction, reply: Reply) -> None:
    parts = split_message(reply.text, MESSAGE_LENGTH) or [""]
    for number, part in enumerate(parts, 1):
        message: dict[str, Any] = {"content": part, "allowed_mentions": NO_PINGS}
        if reply.buttons and number == len(parts):
            message["view"] = to_view(reply.buttons)
        if reply.file and number == len(parts):
            message["file"] = to_attachment(reply.file)
        if interaction.extras.get(LOADING):
            await _edit_original(interaction, **message)
        elif interaction.response.is_done():
            await interaction.followup.send(**message, ephemeral=reply.is_private, suppress_embeds=True)
        elif interaction.message and interaction.message.flags.ephemeral and len(parts) == 1:
            await interaction.response.edit_message(view=message.pop("view", None), **message)  # a page turns in place
        else:
            await interaction.response.send_message(**message, ephemeral=reply.is_private, suppress_embeds=True)
