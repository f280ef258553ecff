"""Runs the messages and commands that come over HTTP, and tells open chat windows when to look again."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass, field, replace

from bot.chat.delivery.side_posts import SidePost
from bot.chat.intake.intake import Intake
from bot.chat.rooms import Room
from bot.chat.triggers import RecoveryTrigger
from bot.commands.framework.call import Reply
from bot.commands.framework.router import CommandRouter, PublicErrorReply
from bot.commands.framework.text_syntax import find_command, looks_like_command
from bot.core.messages import BotAddressedBy, CommandCaller, IncomingMessage
from bot.core.platform.web_chat import (
    WEB,
    CommandUse,
    WebChatEndEvent,
    WebChatEvent,
    WebCommandAnswer,
    WebReplyUpdate,
    WebUtterance,
)
from bot.core.transcript import one_line
from bot.platforms.web.answers import QUOTES_NOTHING, CommandAnswerCache
from bot.platforms.web.platform import LARGEST_FILE, WebPlatform
from locales import Refusal
from repositories.db.database import storable
from repositories.installation.command_receipts import InstallationCommandReceiptRepository
from repositories.records import SELF_ID, AuthorKind, Disposition, Member, TurnState
from repositories.storage import GroupStore
from repositories.turns.turn_records import TurnRecord

SHORTEST_PAUSE, LONGEST_PAUSE = 0.05, 2.0  # seconds between two looks at a chat
REST_PER_WORK = 3  # so that a window of very many messages takes at most a quarter of the event loop's time


@dataclass
class _Request:
    """One call of `say`, and what tells its turns from those of the chat's other requests."""

    message_id: str = field(default_factory=lambda: secrets.token_hex(8))
    redoes: int | None = None  # the seq of the reply that it retries or swipes

    def asked_for(self, turn: TurnRecord) -> bool:
        if turn.redo:
            return self.redoes is not None and turn.redo.reply == self.redoes
        return any(question.platform_id == self.message_id for question in turn.questions)


@dataclass
class WebChat:
    """Hands what a named person says to the pipeline or to a command. It implements `WebChatBackend`."""

    platform: WebPlatform
    intake: Intake
    router: CommandRouter
    receipts: InstallationCommandReceiptRepository
    bot_name: str
    _windows: dict[asyncio.Event, str] = field(default_factory=dict)  # each with the id of the chat that it shows
    _is_closed: bool = False

    def __post_init__(self) -> None:
        self._answers = CommandAnswerCache(self.intake.clock)

    # The API

    async def say(self, said: WebUtterance) -> AsyncGenerator[WebChatEvent]:
        events, request, chat_id = asyncio.Queue[WebChatEvent](), _Request(), said.channel.id

        async def work() -> None:
            ended = WebChatEndEvent(state=TurnState.FAILED, failure="interrupted")
            try:
                if looks_like_command(said.text):
                    ended = await self._command(said, request, events.put_nowait)
                else:
                    ended = await self._message(said, request)
            finally:
                events.put_nowait(ended)

        def pass_on_if_own(update: WebReplyUpdate) -> None:
            turn = self.intake.pipeline.replies.current_turn(chat_id)
            # Outside a turn, a command may post by itself, as `/persona greet` does.
            if request.asked_for(turn.record) if turn else asyncio.current_task() is working:
                events.put_nowait(update)

        with self.platform.listening(chat_id, pass_on_if_own):
            working = self.intake.tasks.spawn(work())
            while not isinstance(event := await events.get(), WebChatEndEvent):
                yield event
        yield event

    async def _message(self, said: WebUtterance, request: _Request) -> WebChatEndEvent:
        handled = await self.intake.handle(self._incoming(said, request.message_id))
        if not (drafts := [each.draft for each in handled.outcomes if request.asked_for(each.turn.record)]):
            return WebChatEndEvent(request.message_id, handled.disposition)
        return WebChatEndEvent(request.message_id, handled.disposition, drafts[-1].ending, drafts[-1].failure)

    async def _command(
        self, said: WebUtterance, request: _Request, publish: Callable[[WebChatEvent], None]
    ) -> WebChatEndEvent:
        reply = await self.router.run_line(self._caller(said), storable(said.text))
        if reply.is_receipt:  # as for `/retry`, whose answer is the turn that it has asked for
            request.redoes = reply.redoes
            await self.intake.handle(RecoveryTrigger(said.channel.id))
        else:
            publish(WebCommandAnswer(reply.text, reply.is_error, reply.buttons, reply.file))
        return WebChatEndEvent()

    # The playground

    async def submit(self, said: WebUtterance, key: str, viewer_id: str) -> Disposition | None:
        try:
            if not looks_like_command(said.text):
                return await self._admit(self._incoming(said, key))
            if not (room := await self.intake.rooms.resolve_or_map(said.channel)):
                return Disposition.GROUP_SELECTION_REQUIRED
            await asyncio.shield(self.intake.tasks.spawn(self._run_once(said, room, key, viewer_id)))
            return None
        finally:
            self._wake(said.channel.id)

    async def command_uses(self, store: GroupStore, conversation_id: str, viewer_id: str) -> list[CommandUse]:
        return await self._answers.shown_to(store, conversation_id, viewer_id)

    async def wait_for_replies(self, conversation_id: str) -> None:
        await asyncio.wait([self.intake.tasks.spawn(self.intake.handle(RecoveryTrigger(conversation_id)))])

    def text_so_far(self, conversation_id: str) -> tuple[str, str] | None:
        return self.intake.pipeline.replies.text_so_far(conversation_id)

    async def watch(self, conversation_id: str) -> AsyncGenerator[None]:
        """Yield at each send, and then less and less often.

        A message is stored a moment after it is sent, and an erasure or another process sends nothing at all.
        """
        loop, woken, pause = asyncio.get_running_loop(), asyncio.Event(), SHORTEST_PAUSE
        self._windows[woken] = conversation_id
        try:
            with self.platform.listening(conversation_id, lambda _: woken.set()):
                while not self._is_closed:
                    woken.clear()
                    began = loop.time()
                    yield
                    await asyncio.sleep(min(SHORTEST_PAUSE + REST_PER_WORK * (loop.time() - began), LONGEST_PAUSE))
                    with contextlib.suppress(TimeoutError):
                        async with asyncio.timeout(pause):
                            await woken.wait()
                    pause = SHORTEST_PAUSE if woken.is_set() else min(2 * pause, LONGEST_PAUSE)
        finally:
            del self._windows[woken]

    def close(self) -> None:
        """End every `watch`, so that no open window holds up the server's shutdown."""
        self._is_closed = True
        for woken in self._windows:
            woken.set()

    async def _admit(self, message: IncomingMessage) -> Disposition:
        async with self.intake.in_order(message.channel.id, message):
            disposition = await self.intake.admit(message)
        if disposition is Disposition.RUN:
            self.intake.request_turn(message.channel.id)
        return disposition

    async def _run_once(self, said: WebUtterance, room: Room, key: str, viewer_id: str) -> None:
        """Run a command and keep its answer, unless a request with this key has begun to."""
        if self._answers.has(room.id, key):
            return
        caller = self._caller(said)
        use = CommandUse(room.id, key, viewer_id, caller.member.name, self._command_name(said.text), caller.at)
        self._answers.put(use)
        self._wake(room.id)
        try:
            if await self.receipts.claim(room.id, key, caller.at):
                reply = await self.router.run_line(caller, said.text)
            else:  # it began before a restart, and the browser never heard how it ended
                texts = room.texts_for(caller.member, self.router.catalog.preferred(caller.languages))
                reply = PublicErrorReply(texts("dashboard.playground.interrupted"), is_error=True)
            self._answers.put(await self._answered(use, reply, room, caller))
        except BaseException:
            self._answers.drop(use)  # or it would seem to run still
            raise

    async def _answered(self, use: CommandUse, reply: Reply, room: Room, caller: CommandCaller) -> CommandUse:
        is_about_setup = any(f"{use.command} ".startswith(f"{each} ") for each in QUOTES_NOTHING)
        quotes_nothing = is_about_setup or reply.is_receipt or isinstance(reply, PublicErrorReply)
        valid_through = None if quotes_nothing else await room.store.turn_stats.last_retraction()
        if (file := reply.file) and file.is_picture and not reply.is_private:  # it stays, as in any other chat
            bot = Member(SELF_ID, self.bot_name, AuthorKind.SELF)
            await SidePost.of_file(file, "").record(
                room, self.platform, f"{use.id}-file", bot, self.intake.clock(), (caller.member.id,)
            )
            file = None
        answer = WebCommandAnswer("" if reply.is_receipt else storable(reply.text), reply.is_error, reply.buttons, file)
        return replace(use, answer=answer, is_private=reply.is_private, valid_through=valid_through)

    def _command_name(self, line: str) -> str:
        try:
            return find_command(line, self.router.commands)[0].name
        except Refusal:
            return ""

    def _wake(self, conversation_id: str) -> None:
        for woken, shown in self._windows.items():
            if shown == conversation_id:
                woken.set()

    def _caller(self, said: WebUtterance) -> CommandCaller:
        name = one_line(storable(said.speaker))
        member = Member(f"{WEB}:{name.casefold()}", name)
        return CommandCaller(
            said.channel, member, said.role, self.intake.clock(), largest_file=LARGEST_FILE, languages=said.languages
        )

    def _incoming(self, said: WebUtterance, message_id: str) -> IncomingMessage:
        caller, addressing = self._caller(said), BotAddressedBy.MENTION if said.to_bot else None
        return IncomingMessage(caller.channel, message_id, caller.member, said.text, caller.at, caller.role, addressing)
