"""Asks where the bot is to chat, and checks what that platform needs."""

import contextlib
import re
import secrets
from collections.abc import Awaitable, Callable
from functools import partial

from bot.core.platform.errors import PlatformError
from bot.core.transcript import one_line
from bot.platforms.whatsapp.device.session import WhatsAppSessionFiles
from bot.plugins.platform_spec import PlatformSettings, PlatformSpec
from init.platforms import discord, whatsapp_cloud
from init.setup.prompts import BackPressed, TerminalPrompter
from init.setup.settings import SetupSettings, environment_of, require_portable
from init.subcommands import whatsapp
from locales import SetupError

LOOK_AGAIN = "again"
DEFAULT_PORT = "8080"
PHONE_NUMBER = re.compile(r"\+[1-9][0-9]{6,14}")


class PlatformSetupStep:
    """Asks for a platform's credentials, or pairs a phone, and saves what has passed its check."""

    def __init__(self, settings: SetupSettings, prompter: TerminalPrompter) -> None:
        self._settings, self._prompter, self._texts = settings, prompter, prompter.texts

    async def ask(self) -> None:
        own = {"discord": self._discord, "whatsapp_device": self._linked_device, "whatsapp_cloud": self._cloud_api}
        specs = self._settings.bare_environment().registry.platforms.values()
        steps, choices = dict[str, Callable[[], Awaitable[None]]](), {}
        for spec in (spec for spec in specs if spec.name in own or any(each.about for each in spec.variables)):
            label = f"setup.platform.{spec.name}"
            steps[spec.name] = own.get(spec.name) or partial(self._declared, spec)
            choices[spec.name] = self._texts(label) if label in self._texts.templates else spec.shown(self._texts)
        choices |= {"none": self._texts("setup.platform.none")}
        while (choice := await self._prompter.choose(self._texts("setup.platform.question"), choices)) in steps:
            try:
                with contextlib.suppress(BackPressed):
                    return await steps[choice]()
            except SetupError as error:
                self._prompter.explain(error)
        return None

    async def _declared(self, spec: PlatformSpec) -> None:
        """Ask for the variables that a platform has declared, and for an owner, who alone can enable a chat there."""
        settings, prompter, texts, title = self._settings, self._prompter, self._texts, spec.shown(self._texts)
        answers = {"HTTP_PORT": settings.in_effect("HTTP_PORT")["HTTP_PORT"] or DEFAULT_PORT} if spec.needs_port else {}
        if (steps := f"setup.{spec.name}.steps") in texts.templates:
            prompter.say(texts(steps))
        for each in (each for each in spec.variables if each.about):
            question = texts(each.about) if each.about in texts.templates else each.about
            present = settings.stored(each.name) or each.default or ""
            if each.is_secret:
                answers[each.name] = await prompter.secret(question, present)
            else:
                answers[each.name] = await prompter.text(question, present, is_optional=each.default is not None)
        for value in answers.values():
            require_portable(value)
        carried = settings.in_effect("DATA_DIR", "BOT_NAME", "OWNER_IDS", *(each.name for each in spec.variables))
        registry = environment_of(carried | answers).extended(carried | answers, plugins=()).registry
        with prompter.waiting(texts("platforms.checking", name=title)):
            finding = await registry.check(spec, texts)
        settings.save(answers)
        prompter.confirm(f"{title}: {finding}")
        if owner := await self._declared_owner(spec, registry.settings(spec, texts)):
            require_portable(owner)
            settings.save(self._with_owner(owner))

    async def _declared_owner(self, spec: PlatformSpec, settings: PlatformSettings) -> str:
        """Few people know their own id, so where the platform can tell, they write to the bot and pick their name."""
        prompter, texts, title = self._prompter, self._texts, spec.shown(self._texts)
        question = texts("platforms.ask_owner_to_write" if spec.recent_senders else "platforms.ask_owner", name=title)
        while not (typed := await prompter.text(question, is_optional=True)):
            if not spec.recent_senders:
                return ""
            try:
                with prompter.waiting(texts("platforms.checking", name=title)):
                    senders = await spec.recent_senders(settings)
            except PlatformError as error:
                prompter.explain(SetupError("platforms.failed", name=title, cause=error))
                senders = {}
            choices = {each: f"{one_line(name)}, {each}" for each, name in senders.items()}
            choices |= {LOOK_AGAIN: texts("platforms.look_again"), "": texts("platforms.no_owner_now")}
            if (chosen := await prompter.choose(texts("platforms.which_owner"), choices)) != LOOK_AGAIN:
                return chosen
        return f"{spec.name}:{typed.removeprefix(f'{spec.name}:')}"

    def _with_owner(self, owner: str) -> dict[str, str]:
        owners = self._settings.stored("OWNER_IDS")
        return {} if owner in owners.split(",") else {"OWNER_IDS": f"{owners},{owner}".lstrip(",")}

    async def _discord(self) -> None:
        prompter, token = self._prompter, self._settings.stored("DISCORD_TOKEN")
        carried = self._settings.in_effect("DISCORD_API_BASE", "DISCORD_GATEWAY_URL")
        prompter.say(self._texts("setup.discord.steps"))
        while True:
            token = await prompter.secret(self._texts("setup.discord.token"), token)
            try:
                with prompter.waiting(self._texts("setup.discord.checking")):
                    finding = await discord.check(environment_of(carried | {"DISCORD_TOKEN": token}), self._texts)
            except SetupError as error:
                prompter.explain(error)
                if error.key == "operator.discord.token":  # after any other failure, Enter tries the same again
                    token = ""
            else:
                self._settings.save({"DISCORD_TOKEN": token})
                prompter.confirm(self._texts("setup.discord.done", finding=finding))
                return

    async def _linked_device(self) -> None:
        environment = environment_of(self._settings.in_effect("DATA_DIR", "BOT_NAME"))
        if (session := WhatsAppSessionFiles(environment.data_dir)).is_usable:
            self._prompter.confirm(
                self._texts("whatsapp_device.pair.already", number=session.number, path=session.folder)
            )
        else:
            await whatsapp.pair(session, environment.bot_name, self._texts)
            self._prompter.confirm(self._texts("setup.whatsapp.paired", number=session.number))
        self._settings.save(await self._ask_owner())

    async def _cloud_api(self) -> None:
        settings, prompter = self._settings, self._prompter
        prompter.say(self._texts("setup.cloud.steps"))
        app_secret = await prompter.secret(
            self._texts("setup.cloud.app_secret"), settings.stored("WHATSAPP_APP_SECRET")
        )
        variables = await self._ask_owner() | {
            "WHATSAPP_APP_SECRET": app_secret,
            "WHATSAPP_VERIFY_TOKEN": settings.stored("WHATSAPP_VERIFY_TOKEN") or secrets.token_hex(16),
            "HTTP_PORT": settings.in_effect("HTTP_PORT")["HTTP_PORT"] or DEFAULT_PORT,
        }
        carried = settings.in_effect("WHATSAPP_API_BASE", "HTTP_HOST", "OWNER_IDS")
        phone_id, token = settings.stored("WHATSAPP_PHONE_ID"), settings.stored("WHATSAPP_TOKEN")
        while True:
            phone_id = await prompter.text(self._texts("setup.cloud.phone_id"), phone_id)
            if not (phone_id.isascii() and phone_id.isdigit()):
                prompter.explain(SetupError("setup.wrong.phone_id"))
                continue
            token = await prompter.secret(self._texts("setup.cloud.token"), token)
            variables |= {"WHATSAPP_PHONE_ID": phone_id, "WHATSAPP_TOKEN": token}
            try:
                with prompter.waiting(self._texts("setup.cloud.checking")):
                    finding = await whatsapp_cloud.check(environment_of(carried | variables), self._texts)
            except SetupError as error:
                prompter.explain(error)
            else:
                settings.save(variables)
                prompter.confirm(self._texts("setup.cloud.done", finding=finding))
                prompter.say(self._texts("setup.cloud.webhook", phrase=variables["WHATSAPP_VERIFY_TOKEN"]))
                return

    async def _ask_owner(self) -> dict[str, str]:
        """Ask for the owner's number, since only an owner can enable a WhatsApp chat from within it."""
        typed = ""
        self._prompter.say(self._texts("setup.whatsapp.owner_about"))
        while typed := await self._prompter.text(self._texts("setup.whatsapp.owner"), typed, is_optional=True):
            if PHONE_NUMBER.fullmatch(number := re.sub(r"[ ().-]", "", typed)):
                return self._with_owner(number)
            self._prompter.explain(SetupError("whatsapp_device.pair.bad_number", typed=typed))
        return {}
