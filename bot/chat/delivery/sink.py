"""Takes the model's text as it streams in, and shows progress at the platform's pace."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator

from bot.chat.admission.pieces import MOST_PIECES
from bot.chat.delivery.continuation import continued, part_to_post
from bot.chat.delivery.hooks import HookRunner
from bot.chat.delivery.reply_sender import ReplySender
from bot.chat.planning import Turn
from bot.chat.references import CitedText, GivenSources
from bot.config.chat import FAILURE_STRATEGY, STREAMING, FailureStrategy
from bot.core.model_output.continuation import join
from bot.core.model_output.references import before_unfinished_reference
from bot.core.model_output.repetition import before_loop
from bot.core.model_output.reply_filter import ReplyFilter, Speakers
from bot.core.model_output.silence import has_written_silence, without_written_silence
from bot.core.model_output.text_tool_calls import TextToolCallParser
from bot.core.platform.errors import PlatformError, PlatformUnavailable
from bot.core.transcript import one_line
from tools.chat import DIE
from tools.tool import Tool

TYPING_DELAY = 0.25  # a reply that begins sooner needs no indicator
TYPING_TIMEOUT = 2
LONGEST_PREAMBLE = 160  # characters, such as "That was not meant for me.", that a model writes before it stays silent


class ReplySink:
    """Collects and filters a streaming reply, and shows the typing indicator and then the text so far.

    One task makes every call to the platform, so the indicator can never arrive after the text. Sources are shown
    only with the final text.
    """

    def __init__(
        self,
        turn: Turn,
        sender: ReplySender,
        hook_runner: HookRunner,
        stop: Callable[[], None],
        interrupt: Callable[[], None],
        is_held_back: bool,
    ) -> None:
        self._interrupt = interrupt
        self._turn, self._sender, self._hook_runner, self._stop = turn, sender, hook_runner, stop
        settings = turn.room.settings
        waits_for_success = turn.record.is_unasked or settings[FAILURE_STRATEGY] == FailureStrategy.ADD_ON_SUCCESS
        streams = settings[STREAMING] and not (waits_for_success or is_held_back)
        self._edit_interval = turn.platform.traits.edit_interval if streams else None
        self._emits_chunks = hook_runner.has_hooks("chunk") and not is_held_back
        self.is_connected = False  # the reply is sending until then, and streaming from then on
        self._filter = ReplyFilter(turn.persona.name)
        self.marks: list[str] = []
        self.has_acted = False  # people have seen something other than words
        self.has_looped = False
        self.has_shown = False  # some of its words have been sent
        self.streamed = ""  # the last that was given to the platform
        self.is_outdated = False  # its question has grown, so none of it is to be shown
        self._runs_tools = False
        self._may_stay_silent = turn.record.may_stay_silent
        self._earlier_rounds, self._written = CitedText(), ""
        self._given: GivenSources = {}
        self._changed, self._closed = asyncio.Event(), asyncio.Event()

    @property
    def reply(self) -> CitedText:
        reply = self._all_rounds()
        if reply.citations and not reply.text:  # a source can be the whole answer, but a message needs words
            text = self._turn.room.texts("chat.sources.alone")
            return CitedText(text, tuple(each._replace(offset=len(text)) for each in reply.citations))
        return reply

    @property
    def text(self) -> str:
        return self.reply.text

    @property
    def has_written_silence(self) -> bool:
        return has_written_silence(self._filter.final(self._written))

    @property
    def round_has_begun(self) -> bool:
        return bool(self._written)

    @property
    def can_start_over(self) -> bool:
        record = self._turn.record
        is_seen = self.has_shown or self.has_acted or record.parts or record.sends_begun or self._closed.is_set()
        return not (is_seen or record.redo or record.follows_on) and record.restarts < MOST_PIECES

    def start_over(self) -> None:
        """Give this reply up, unless people have seen some of it. Tools that are running may finish first."""
        if self.can_start_over:
            self.is_outdated = True
            if not self._runs_tools:
                self._interrupt()

    @contextlib.contextmanager
    def running_tools(self) -> Iterator[None]:
        """Put off starting over, since a call that is cut short may take effect without being recorded."""
        self._runs_tools = True
        try:
            yield
        finally:
            self._runs_tools = False

    def begin_round(self, speakers: Speakers, calls: TextToolCallParser, given: GivenSources) -> None:
        """Start collecting the model's next answer, keeping the text of the turn's earlier ones."""
        self._earlier_rounds, self._written, self._given = self._all_rounds(), "", given
        name, is_tiny = self._turn.persona.name, self._turn.model.is_tiny
        self._filter = ReplyFilter(
            name, speakers.others, calls=calls, mislabels_itself=is_tiny, players=speakers.players
        )

    def connect(self) -> None:
        if not self.is_connected:
            self.is_connected = True
            self._hook_runner.emit("connected")

    def write(self, chunk: str) -> None:
        self.connect()
        if self.has_looped:
            return
        examined = len(self._written)
        self._written += chunk.replace(DIE, "")  # the die marks real rolls only
        if (kept := before_loop(self._written, examined)) is not None:
            self._written, self.has_looped = kept, True
            self._stop()
        if self._emits_chunks and (text := self._text_so_far()):
            self._hook_runner.emit("chunk", text)
        if self._edit_interval is not None or self._may_stay_silent:
            self._changed.set()

    def note_cut_off(self) -> None:
        """Trim a loop from a reply that ran out of tokens. Then even one repeated word counts as a loop."""
        if (kept := before_loop(self._written, even_one_word=True)) is not None:
            self._written, self.has_looped = kept, True

    def note_success(self, tool: Tool, result: str) -> None:
        self.has_acted |= tool.shows_itself
        if tool.mark:
            self.marks.append(one_line(self._turn.notice_texts(f"chat.marks.{tool.mark}", result=result)))

    def close(self) -> None:
        """Let `show_progress` end once its current call to the platform has."""
        self._closed.set()
        self._changed.set()

    async def show_progress(self) -> None:
        if self._may_stay_silent:
            await self._wait_until_it_speaks()
        await self._type_until_words_show()
        while not (self._closed.is_set() or self.is_outdated):
            self._changed.clear()
            self.has_shown, self.streamed = True, self._text_so_far()
            try:
                await self._sender.show(part_to_post(self._turn, CitedText(self.streamed)).text)
            except PlatformUnavailable:
                self._changed.set()
            except Exception:  # nobody will read the rest, so stop paying for it
                self._stop()
                raise
            await _wait(self._closed, self._edit_interval)
            await self._changed.wait()

    async def _wait_until_it_speaks(self) -> None:
        """Show nothing while the model may yet stay silent."""
        while not self._closed.is_set():
            self._changed.clear()
            if len(self._text_so_far()) > LONGEST_PREAMBLE:
                return
            await self._changed.wait()

    async def _type_until_words_show(self) -> None:
        loop, interval = asyncio.get_running_loop(), self._turn.platform.traits.typing_interval
        due = loop.time() + TYPING_DELAY
        while not self._closed.is_set() and (self._edit_interval is None or not self._text_so_far()):
            self._changed.clear()
            if interval and loop.time() >= due:
                due = loop.time() + interval
                with contextlib.suppress(PlatformError, TimeoutError):
                    async with asyncio.timeout(TYPING_TIMEOUT):
                        await self._turn.platform.show_typing(self._turn.room.id)
            await _wait(self._changed, due - loop.time() if interval else None)

    def _text_so_far(self) -> str:
        return self._all_rounds(is_whole=False).text

    def _all_rounds(self, *, is_whole: bool = True) -> CitedText:
        def clean(raw: str) -> str:
            return self._filter.final(raw) if is_whole else before_unfinished_reference(self._filter.so_far(raw))

        if earlier := self._turn.continues:
            written = self._filter.without_opening(self._written, is_whole=is_whole)
            return continued(earlier, join(earlier.text, written, is_whole=is_whole), clean, self._given)
        return self._earlier_rounds.followed_by(self._spoken(clean(self._written)), self._given)

    def _spoken(self, text: str) -> str:
        return without_written_silence(text) if self._may_stay_silent else text


async def _wait(event: asyncio.Event, seconds: float | None) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
