"""Runs commands for every platform: checks the role and the options, and turns any failure into a reply."""

import contextlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace

from bot.commands.framework.call import Call, CommandForm, FormField, Reply
from bot.commands.framework.declaration import Command, OptionSuggestion
from bot.commands.framework.text_syntax import find_command, read_options
from bot.core.log import Log
from bot.core.messages import CommandCaller
from bot.core.platform.protocol import Button
from bot.core.uploads import Upload
from bot.services.container import Services
from locales import Catalog, Refusal
from repositories.db.database import StorageError

log = Log(__name__)
PUBLIC_REFUSAL_PREFIXES = (
    "commands.errors.",
    "commands.forget.",
    "commands.language.",
    "bridge.",
    "chat.unmapped",
    "groups.",
    "reminders.",
    "settings.",
    "swipes.",
)  # how the keys of such refusals begin


class PublicErrorReply(Reply):
    """An error reply that may be shown to the whole chat, since it tells nothing of what is remembered."""


class CommandRouter:
    """The platforms' entry point for commands. It runs them, and answers autocomplete requests."""

    def __init__(self, commands: Sequence[Command], services: Services, catalog: Catalog) -> None:
        self.commands, self._services, self.catalog = commands, services, catalog
        self._by_name = {command.name: command for command in commands}

    async def run(self, caller: CommandCaller, name: str, given: Mapping[str, object]) -> Reply:
        """Run a command that the platform has parsed itself, such as a slash command."""

        async def execute(call: Call) -> Reply:
            if name not in self._by_name:
                raise Refusal("commands.errors.unknown")
            return await _run_command(self._by_name[name], call, given)

        return await self._answer(caller, execute)

    async def run_line(
        self,
        caller: CommandCaller,
        line: str,
        open_path: Callable[[str], Upload] | None = None,
        file: Upload | None = None,
    ) -> Reply:
        """Parse and run a typed command. `file` came with it; with `open_path`, a typed path can stand for a file."""

        async def execute(call: Call) -> Reply:
            command, rest = find_command(line, self.commands)
            typed = read_options(command, rest, has_file=file is not None)
            wanted = [each.name for each in command.options if each.type is Upload]
            files = dict.fromkeys(wanted, file) if file else {}
            if open_path:
                files |= {name: open_path(typed[name]) for name in wanted if typed.get(name)}
            return await _run_command(command, replace(call, typed=rest), {**typed, **files})

        return await self._answer(caller, execute)

    async def submit(self, caller: CommandCaller, line: str, filled: Mapping[str, str]) -> Reply:
        """Run the command of a submitted form, with the values that were entered in its fields."""

        async def execute(call: Call) -> Reply:
            command, rest = find_command(line, self.commands)
            return await _run_command(command, call, {**read_options(command, rest), **filled}, is_filled=True)

        return await self._answer(caller, execute)

    async def suggest(
        self, caller: CommandCaller, name: str, focused: str, typed: Mapping[str, str]
    ) -> Sequence[OptionSuggestion]:
        call, command = await Call.begin(caller, self._services), self._by_name.get(name)
        if not command or not call.has_role_for(command):
            return []
        if call.mapped_room and await self._services.guard.check(call.actor, command):
            return []
        suggest = next((option.suggest for option in command.options if option.name == focused), None)
        try:
            return await suggest.source(call, typed) if suggest else []
        except Refusal:
            return []

    async def _answer(self, caller: CommandCaller, execute: Callable[[Call], Awaitable[Reply]]) -> Reply:
        texts = self.catalog.preferred(caller.languages) or self.catalog.default
        try:
            try:
                call = await Call.begin(caller, self._services)
                texts = call.texts
                reply = await execute(call)
            except Refusal as refusal:  # explaining a plugin's fails if it has no such text
                kind = PublicErrorReply if refusal.key.startswith(PUBLIC_REFUSAL_PREFIXES) else Reply
                reply = kind(refusal.explain(texts), is_error=True)
        except StorageError as error:
            log.error("command_failed", conversation=caller.channel.id, cause=error)
            reply = PublicErrorReply(texts("commands.errors.storage"), is_error=True)
        except Exception:
            log.exception("command_crashed", conversation=caller.channel.id)
            reply = PublicErrorReply(texts("commands.errors.internal"), is_error=True)
        return replace(reply, language=texts.language, buttons=tuple(filter(self._has_a_command, reply.buttons)))

    def _has_a_command(self, button: Button) -> bool:
        """A plugin's button may have none. The rest of its answer is still good, and its command has had its effect."""
        try:
            find_command(button.line, self.commands)
        except Refusal:
            log.error("button_without_command", label=button.label, command=" ".join(button.line.split()[:2]))
            return False
        return True


async def _run_command(command: Command, call: Call, given: Mapping[str, object], *, is_filled: bool = False) -> Reply:
    command.require_role(call.role_for(command))
    guard = call.services.guard
    if call.mapped_room:
        await guard.require(call.actor, command)
    fields = [option for option in command.options if option.in_form]
    if not is_filled and any(option.is_required and option.name not in given for option in fields):
        return await _ask_in_form(command, call, given)
    arguments = {}
    for option in command.options:
        if str(given.get(option.name, "")).strip():
            arguments[option.name] = await option.read(call, given[option.name])
        elif option.in_form and option.in_form.may_be_empty and option.name in given:
            arguments[option.name] = ""
        elif option.is_required:
            raise command.missing(option.name)
    async with guard.with_cooldowns(call.actor) if command.is_paid and call.mapped_room else contextlib.nullcontext():
        return await command.run(call, **arguments)


async def _ask_in_form(command: Command, call: Call, given: Mapping[str, object]) -> Reply:
    """Ask in a form for the options that are missing. Where there are no forms, the text says what to type."""
    texts, values = call.texts, {name: str(value) for name, value in given.items()}
    if command.prefill:
        values |= await command.prefill(call, values)
    fields = tuple(
        FormField(
            option.name,
            command.form_label(option, texts),
            values.pop(option.name, "")[: option.in_form.longest],
            option.in_form.longest,
            is_required=option.is_required and not option.in_form.may_be_empty,
        )
        for option in command.options
        if option.in_form
    )
    line = " ".join([f"/{command.name}", *(f"{name}:{value}" for name, value in values.items() if value)])
    form = CommandForm(command.title(texts), line, fields)
    example = " ".join([line, *(f"{field.name}:…" for field in fields)])
    present = [texts("commands.forms.value", label=field.label, value=field.value) for field in fields if field.value]
    return Reply("\n".join([texts("commands.forms.type", line=example), *present]), form=form)
