"""Runs the input loop of `kith chat`."""

import asyncio
import contextlib
import secrets
import sys
import threading
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import AsyncFileLock

from bot.chat.intake.intake import Intake
from bot.chat.triggers import RecoveryTrigger
from bot.commands.framework.call import Reply
from bot.commands.framework.router import CommandRouter
from bot.commands.framework.text_syntax import looks_like_command
from bot.core.clock import Clock
from bot.core.messages import BotAddressedBy, ChannelInfo, ChatWorkspace, CommandCaller, IncomingMessage
from bot.core.platform.errors import PlatformError
from bot.platforms.terminal.actions import LARGEST_FILE
from bot.platforms.terminal.platform import NAME, TerminalPlatform
from bot.platforms.terminal.uploads import upload_from_path, with_files
from bot.providers.model import LanguageModel
from repositories.records import Disposition, Member, Role, TurnState

QUIT = ("/quit", "/exit")


def terminal_channel(group_id: str, group_name: str) -> ChannelInfo:
    """Describe the one terminal conversation that each group has."""
    channel_id = f"{NAME}:{group_id}"
    return ChannelInfo(channel_id, NAME, ChatWorkspace(channel_id, group_name), is_public=True)


def terminal_member(name: str) -> Member:
    return Member(f"{NAME}:{name.casefold()}", name)


@dataclass(frozen=True)
class TerminalSession:
    """Reads lines, and hands each to the pipeline or to a command. One is finished before the next is read."""

    channel: ChannelInfo
    member: Member
    platform: TerminalPlatform
    intake: Intake
    router: CommandRouter
    model: LanguageModel
    clock: Clock
    lock_file: Path  # the channel lock, between the terminals that are open on one group

    async def run(self) -> bool:
        """Chat until the input ends, or nobody reads the output. Return whether every line went well."""
        async with self._lock():
            await self.intake.handle(RecoveryTrigger(self.channel.id))
        went_well = True
        while (line := await self._read_line()) is not None and line.strip().casefold() not in QUIT:
            if line.strip():
                async with self._lock():
                    went_well &= await self.say(line)
            if not self.platform.has_reader:
                raise BrokenPipeError
        return went_well

    async def say(self, line: str) -> bool:
        # Whoever runs the terminal has the database itself, so there is nothing to keep from them.
        if looks_like_command(line):
            caller = CommandCaller(self.channel, self.member, Role.OWNER, self.clock(), largest_file=LARGEST_FILE)
            caller = replace(
                caller, show_progress=self.platform.show_progress, languages=self.router.catalog.operators_languages
            )
            reply = await self.router.run_line(caller, line, open_path=upload_from_path)
            if reply.is_receipt:
                went_well = await self._answer(RecoveryTrigger(self.channel.id))
                # The intake has asked for that turn too. Let its request pass, or it might take the next line's.
                async with self.intake.pipeline.channel_locks.hold(self.channel.id):
                    return went_well
            return await self._show(reply)
        await self.model.prepare()
        now = self.clock()
        message = IncomingMessage(
            self.channel, secrets.token_hex(6), self.member, line, now, Role.OWNER, BotAddressedBy.MENTION
        )
        return await self._answer(with_files(message))

    async def _answer(self, trigger: IncomingMessage | RecoveryTrigger) -> bool:
        try:
            handled = await self.intake.handle(trigger)
        finally:
            self.platform.finish_live_reply()
        if handled.disposition is not Disposition.RUN:  # with no outcome, a swipe's or a schedule's task has answered
            texts = self.router.catalog.operator
            self.platform.show(texts("chat.not_answered", disposition=texts(f"chat.disposition.{handled.disposition}")))
            return False
        return all(each.draft.ending is not TurnState.FAILED for each in handled.outcomes)

    def interrupt(self) -> bool:
        """Stop the reply that is being written, and return whether there was one."""
        if run := self.intake.pipeline.replies.in_progress(self.channel.id):
            run.stop()
        return run is not None

    async def _show(self, reply: Reply) -> bool:
        self.platform.show(reply.as_text())
        if reply.file:
            try:
                await self.platform.actions.send_file(self.channel.id, reply.file, "", key="")
            except PlatformError as error:
                self.platform.show(f"{self.router.catalog.operator('actions.file_not_sent')} ({error})")
                return False
        return not reply.is_error

    def _lock(self) -> AsyncFileLock:
        return AsyncFileLock(self.lock_file, run_in_executor=False)

    async def _read_line(self) -> str | None:
        self.platform.finish_live_reply()
        if sys.stdin.isatty():
            self.platform.console.print(f"\n{self.member.name}", style="bold green", markup=False)
        line: Future[str | None] = Future()
        # A daemon thread, because one that is blocked on the keyboard must not hold up the exit.
        threading.Thread(target=_read_into, args=[line], daemon=True).start()
        return await asyncio.wrap_future(line)


def _read_into(line: Future[str | None]) -> None:
    line.set_running_or_notify_cancel()
    data = b""
    with contextlib.suppress(OSError), open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as unbuffered:
        data = unbuffered.readline()
    line.set_result(data.decode("utf-8-sig", "replace").rstrip("\r\n") if data else None)
