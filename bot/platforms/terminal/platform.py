"""Implements the `Platform` protocol on standard output."""

import re
import secrets
from collections.abc import Sequence
from pathlib import Path

from markdown_it import MarkdownIt
from rich.console import Console
from rich.live import Live
from rich.markdown import Markdown
from rich.segment import SegmentLines

from bot.core.platform.actions import PlatformActions
from bot.core.platform.errors import PlatformRefused
from bot.core.platform.protocol import Button, PlatformTraits
from bot.platforms.terminal.actions import TerminalActions
from repositories.groups.conversations import Conversation

NAME = "terminal"
UNLIMITED = 1_000_000
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # text must not be able to steer the terminal


def printable(text: str) -> str:
    return CONTROL_CHARACTERS.sub("", text)


class TerminalPlatform:
    """Prints the bot's replies: as live Markdown on a screen, and as plain text in a pipe."""

    name = NAME

    def __init__(self, console: Console, bot_name: str, downloads: Path | None = None) -> None:
        self.console, self._bot_name = console, bot_name
        self.actions: PlatformActions = TerminalActions(self._show_above, downloads)
        is_screen = console.is_terminal
        self.traits = PlatformTraits(
            UNLIMITED,
            edit_interval=0.05 if is_screen else None,
            typing_interval=60 if is_screen else None,
            has_whole_questions=True,
        )
        self.has_reader = True
        self._live: Live | None = None
        self._live_message: str | None = None
        self._live_text = ""

    def format(self, markdown: str) -> str:
        return printable(markdown)

    async def wait_to_send(self, conversation_id: str) -> None:
        """Return at once: this platform needs no pacing of ours."""

    async def send(
        self, conversation_id: str, text: str, *, key: str, reply_to: str | None = None, buttons: Sequence[Button] = ()
    ) -> str:
        message_id = secrets.token_hex(6)
        if self.console.is_terminal:
            await self.edit(conversation_id, message_id, text)
            return message_id
        try:
            self.show(text)
        except BrokenPipeError as error:
            self.has_reader = False
            raise PlatformRefused(error) from error
        return message_id

    async def ping(self, conversation_id: str, member_id: str, text: str, *, key: str) -> str:
        self.show(text)
        self.console.bell()
        return key

    async def edit(self, conversation_id: str, message_id: str, text: str, buttons: Sequence[Button] = ()) -> None:
        if self._live_message not in (None, message_id):
            self.finish_live_reply()
        self._live_message = message_id
        self._draw(text)

    async def delete(self, conversation_id: str, message_id: str) -> None:
        if self._live and self._live_message == message_id:
            self._draw("")

    async def show_typing(self, conversation_id: str) -> None:
        if self._live_message is None:
            self._draw("…")

    async def show_progress(self, text: str) -> None:
        if self.console.is_terminal:
            self._draw(text)

    async def has_member(self, home_id: str, member_id: str) -> bool:
        return False

    def link(self, conversation: Conversation, message_id: str) -> None:
        return None

    def show(self, markdown: str) -> None:
        """Print something that will not change."""
        self.finish_live_reply()
        if self.console.is_terminal:
            self.console.print(_rendered(markdown))
        else:
            print(printable(markdown), file=self.console.file, flush=True)

    def finish_live_reply(self) -> None:
        """Leave the reply that is on the screen as it is, and move on below it."""
        if self._live:
            self._live.update(_rendered(self._live_text))
            self._live.stop()
        self._live = self._live_message = None

    def _show_above(self, markdown: str) -> None:
        """Print above the reply that is being written, and let that go on."""
        if self._live:
            self.console.print(_rendered(markdown))
        else:
            self.show(markdown)

    def _draw(self, markdown: str) -> None:
        if not self._live:
            self.console.print(self._bot_name, style="bold cyan", markup=False)
            self._live = Live(console=self.console, auto_refresh=False)
            self._live.start()
        self._live_text = markdown
        # Only what is on the screen can be drawn again, so a long reply shows its end until it settles.
        lines = self.console.render_lines(_rendered(markdown), pad=False)
        self._live.update(SegmentLines(lines[-max(self.console.height - 2, 1) :], new_lines=True), refresh=True)


def _rendered(markdown: str) -> Markdown:
    rendered = Markdown("", hyperlinks=False)
    # In a chat a line break is a line break, and List<String> is not HTML.
    parser = MarkdownIt(options_update={"html": False}).enable(["strikethrough", "table"])
    rendered.parsed = parser.parse(printable(markdown).replace("\n", "  \n"))
    return rendered
