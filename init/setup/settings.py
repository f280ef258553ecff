"""Gives set-up its three views of the settings: those on trial, those in `.env`, and those of the process."""

import contextlib
from collections.abc import Mapping

from pydantic import ValidationError

from init.env_file import EnvFile, is_portable, process_variables
from init.environment import Environment, IsolatedEnvironment
from init.setup.prompts import TerminalPrompter
from locales import SetupError


def environment_of(variables: Mapping[str, str]) -> Environment:
    """Build settings from these variables alone, so that no old key or wrong setting spoils a trial.

    Raises `SetupError`.
    """
    try:
        return IsolatedEnvironment.model_validate({name.lower(): value for name, value in variables.items() if value})
    except ValidationError as error:
        raise SetupError("setup.wrong.form", name=str(error.errors()[0]["loc"][0]).upper()) from None


def require_portable(value: str) -> None:
    if not is_portable(value):
        raise SetupError("setup.wrong.characters")


class SetupSettings:
    """Reads and saves `.env` during set-up, and warns where the process's own variables override it."""

    def __init__(self, file: EnvFile, prompter: TerminalPrompter) -> None:
        self.file, self._prompter = file, prompter
        self._process = process_variables()
        self.saved: list[str] = []  # the names that this run has changed

    def stored(self, name: str) -> str:
        return self.file.values().get(name, "")

    def in_effect(self, *names: str) -> dict[str, str]:
        values = self.file.values() | self._process
        return {name: values.get(name, "") for name in names}

    def bare_environment(self, *names: str) -> Environment:
        """Build settings that find the plugins, and have only those of these variables that are valid."""
        with contextlib.suppress(SetupError):
            return environment_of(self.in_effect("DATA_DIR", "PLUGINS_DIR", *names))
        return environment_of(self.in_effect("DATA_DIR", "PLUGINS_DIR"))

    def save(self, changes: Mapping[str, str]) -> None:
        before = self.file.values()
        self.file.update(changes)
        self.saved += [name for name in changes if changes[name] != before.get(name, "") and name not in self.saved]
        if overridden := [name for name, value in changes.items() if self._process.get(name, value) != value]:
            self._prompter.warn(self._prompter.texts("setup.file.overridden", names=", ".join(overridden)))
