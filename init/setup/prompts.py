"""Asks questions in the terminal, and prints what comes between them."""

import asyncio
import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import questionary
from prompt_toolkit.input import create_input
from prompt_toolkit.key_binding import KeyBindings, merge_key_bindings
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import Dimension
from questionary.prompts.common import InquirerControl
from rich.console import Console
from rich.text import Text

from init.env_file import is_portable
from init.logs import redact
from locales import SetupError, Texts

T = TypeVar("T")
VISIBLE_CHOICES, LONG_LIST = 16, 10
ESCAPE_SECONDS = 0.1  # to tell Esc from the start of another key's code
STYLE = questionary.Style(
    [
        ("qmark", "fg:ansicyan bold"),
        ("answer", "fg:ansicyan nobold"),
        ("pointer", "fg:ansicyan bold"),
        ("highlighted", "fg:ansicyan bold"),
        ("selected", "noreverse"),
        ("instruction", "fg:ansibrightblack"),
    ]
)


class BackPressed(Exception):
    """The operator pressed Esc at a question, to return to the one before."""


class TerminalPrompter:
    """Shows menus, text and password fields, and messages from which typed secrets are redacted."""

    def __init__(self, texts: Texts) -> None:
        self.texts, self._console = texts, Console(highlight=False)
        self._secrets: list[str] = []

    async def choose(self, question: str, choices: Mapping[T, str], default: T | None = None) -> T:
        """Show a menu. `choices` has the label of each value."""
        values, is_long = list(choices), len(choices) > LONG_LIST
        options = [questionary.Choice(label, number) for number, label in enumerate(choices.values())]
        asking = questionary.select(
            question,
            options,
            default=options[values.index(default)] if default in values else None,
            instruction=self.texts("setup.keys.search", count=len(values)) if is_long else " ",
            use_search_filter=is_long,
            use_jk_keys=False,
            style=STYLE,
        )
        for window in asking.application.layout.find_all_windows():
            if isinstance(window.content, InquirerControl):
                window.height = Dimension(max=VISIBLE_CHOICES, preferred=min(len(values), VISIBLE_CHOICES))
        return values[int(await _answer(asking))]

    async def text(self, question: str, default: str = "", *, is_optional: bool = False) -> str:
        def validate(typed: str) -> bool | str:
            return is_optional or bool(typed.strip()) or self.texts("setup.wrong.empty")

        return str(await _answer(questionary.text(question, default, validate, style=STYLE))).strip()

    async def secret(self, question: str, present: str = "", *, may_be_empty: bool = False) -> str:
        """Ask with hidden input. An empty answer keeps the present secret, if there is one."""

        def validate(typed: str) -> bool | str:
            if not (secret := typed.strip() or present):
                return may_be_empty or self.texts("setup.wrong.empty")
            return is_portable(secret) or self.texts("setup.wrong.characters")

        instruction = self.texts("setup.keys.keep") if present else None
        asking = questionary.password(question, validate=validate, instruction=instruction, style=STYLE)
        secret = str(await _answer(asking)).strip() or present
        self._secrets += secret.replace(",", " ").split()
        return secret

    @contextlib.contextmanager
    def waiting(self, message: str) -> Iterator[None]:
        """Show a spinner, and drop what is typed meanwhile.

        Typed text would show, though it may be a key, and then answer the next question.
        """
        keyboard, task = create_input(), asyncio.current_task()

        def read_keys() -> None:
            if any(pressed.key == Keys.ControlC for pressed in keyboard.read_keys()) and task:
                task.cancel()

        with keyboard.raw_mode(), keyboard.attach(read_keys), self._console.status(Text(message)):
            yield

    def heading(self, message: str) -> None:
        self._print(f"\n{message}", "bold")

    def say(self, message: str) -> None:
        self._print(message, "")

    def confirm(self, message: str) -> None:
        self._print(f"✓ {message}", "green")

    def warn(self, message: str) -> None:
        self._print(f"! {message}", "yellow")

    def explain(self, error: SetupError) -> None:
        """Print an error. Advice about editing `.env` is replaced by its version for set-up, if it has one."""
        own = f"setup.advice.{error.key}"
        self._print(f"✗ {self.texts(own if own in self.texts.templates else error.key, **error.values)}", "red")

    def _print(self, message: str, style: str) -> None:
        """Print without keys or control codes, either of which a server's answer may hold."""
        shown = "".join(each for each in redact(message, self._secrets) if each.isprintable() or each == "\n")
        for line in shown.split("\n"):
            # A link or a path can only be copied if it is the terminal that breaks the line.
            self._console.print(Text(line, style), soft_wrap=any("/" in word[:8] for word in line.split()))


async def _answer(question: questionary.Question) -> Any:
    application, escape = question.application, KeyBindings()
    escape.add("escape")(lambda event: event.app.exit(exception=BackPressed))
    application.key_bindings = merge_key_bindings([application.key_bindings or KeyBindings(), escape])
    application.ttimeoutlen = application.timeoutlen = ESCAPE_SECONDS
    return await question.unsafe_ask_async()
