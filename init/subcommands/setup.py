"""`kith setup` asks for a model, a budget and a platform, and writes them to `.env`."""

import asyncio
import contextlib
import logging
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

from bot.config.budgets import DEFAULT_INSTALLATION_BUDGET, NO_BUDGET
from bot.providers.catalogue import ModelInfo
from init.env_file import ENV_FILE, EnvFile
from init.environment import Environment, load_environment
from init.setup import budget
from init.setup.model import ModelSetupStep, is_free
from init.setup.platforms import PlatformSetupStep
from init.setup.prompts import BackPressed, TerminalPrompter
from init.setup.settings import SetupSettings
from locales import Catalog, SetupError

STEPS = ("model", "budget", "platform")


async def main(catalog: Catalog) -> int:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise SetupError("setup.no_terminal")
    logging.disable()  # each failure is explained in its place, and a log line might quote a key
    prompter, file = TerminalPrompter(catalog.operator), EnvFile(ENV_FILE)
    file.check_writable()
    settings = SetupSettings(file, prompter)
    try:
        return await SetupWizard(settings, prompter).run()
    except (KeyboardInterrupt, EOFError, asyncio.CancelledError):
        key = "setup.stopped.kept" if settings.saved else "setup.stopped.unchanged"
        prompter.say("\n" + prompter.texts(key, names=", ".join(settings.saved), path=file.path))
        raise KeyboardInterrupt from None


class SetupWizard:
    """Runs every step on a first set-up, and offers a menu of them on a later one."""

    def __init__(self, settings: SetupSettings, prompter: TerminalPrompter) -> None:
        self._settings, self._prompter, self._texts = settings, prompter, prompter.texts
        self._model: ModelInfo | None = None  # once one has been chosen in this run

    async def run(self) -> int:
        self._prompter.heading(self._texts("setup.title"))
        self._prompter.say(self._texts("setup.welcome", path=self._settings.file.path))
        if any(map(self._settings.stored, ("LLM_PROVIDER", "LLM_MODEL"))):
            await self._change_some()
        else:
            await self._ask_all()
        if not (environment := self._load()):
            return 1
        self._say_what_is_next(environment)
        return 0

    async def _ask_all(self) -> None:
        position = 0
        while position < len(STEPS):
            title = self._texts(f"setup.step.{STEPS[position]}")
            self._prompter.heading(self._texts("setup.progress", number=position + 1, count=len(STEPS), title=title))
            try:
                await self._ask(STEPS[position])
                position += 1
            except BackPressed:
                position = max(position - 1, 0)

    async def _change_some(self) -> None:
        default = STEPS[0]
        while step := await self._pick_step(default):
            with contextlib.suppress(BackPressed):
                await self._ask(step)
                if step == "model" and self._needs_a_budget:
                    await self._ask("budget")
                default = ""

    async def _pick_step(self, default: str) -> str:
        texts, stored = self._texts, self._settings.stored
        self._prompter.say("")
        environment = self._load()
        environment = environment or self._settings.bare_environment("DISCORD_TOKEN")
        platforms = [environment.registry.platforms[name] for name in environment.platforms]
        present = {
            "model": stored("LLM_MODEL") or stored("LLM_PROVIDER"),
            "budget": stored(budget.VARIABLE) or DEFAULT_INSTALLATION_BUDGET,
            "platform": ", ".join(each.shown(texts) for each in platforms),
        }
        choices = {
            step: texts("setup.menu.entry", title=texts(f"setup.step.{step}"), value=value or texts("setup.menu.unset"))
            for step, value in present.items()
        }
        with contextlib.suppress(BackPressed):
            return await self._prompter.choose(
                texts("setup.menu.question"), choices | {"": texts("setup.menu.done")}, default
            )
        return ""

    async def _ask(self, step: str) -> None:
        if step == "model":
            self._model = await ModelSetupStep(self._settings, self._prompter).ask()
        elif step == "budget":
            await budget.ask_budget(self._settings, self._prompter, self._model)
        else:
            await PlatformSetupStep(self._settings, self._prompter).ask()

    @property
    def _needs_a_budget(self) -> bool:
        costs_money = self._model is not None and not is_free(self._model)
        return costs_money and self._settings.stored(budget.VARIABLE) in ("", NO_BUDGET)

    def _load(self) -> Environment | None:
        """Read the settings as every other command will, and say what is wrong with them."""
        try:
            return load_environment()
        except SetupError as error:
            self._prompter.explain(error)
            return None

    def _say_what_is_next(self, environment: Environment) -> None:
        texts = self._texts
        self._prompter.heading(texts("setup.end.title"))
        self._prompter.say(
            texts("setup.end.places", file=self._settings.file.path, data=environment.data_dir.absolute())
        )
        kith = "kith" if shutil.which("kith") else _quoted(Path(sysconfig.get_path("scripts"), "kith"))
        command = f"{kith} {'run' if environment.platforms else 'chat'}"
        self._prompter.say(texts("setup.end.start", folder=_quoted(Path.cwd()), command=command))
        for name in environment.platforms:
            if (key := f"setup.end.{name.partition('_')[0]}") in texts.templates:
                self._prompter.say(texts(key))
        self._prompter.say(texts("setup.end.again"))


def _quoted(path: Path) -> str:
    return str(path) if sys.platform == "win32" else shlex.quote(str(path))
