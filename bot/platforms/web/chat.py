"""Runs one message or command that came over HTTP."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass

from bot.chat.intake.intake import Intake
from bot.chat.triggers import RecoveryTrigger
from bot.commands.framework.router import CommandRouter
from bot.commands.framework.text_syntax import looks_like_command
from bot.core.messages import BotAddressedBy, ChannelInfo, CommandCaller, IncomingMessage
from bot.core.platform.web_chat import WEB, WebChatEndEvent, WebChatEvent, WebCommandAnswer
from bot.core.transcript import one_line
from bot.platforms.web.platform import LARGEST_FILE, WebPlatform
from repositories.db.database import storable
from repositories.records import Member, Role, TurnState


@dataclass(frozen=True)
class WebChat:
    """Hands what a named person says to the pipeline or to a command, and streams back the resulting events."""

    platform: WebPlatform
    intake: Intake
    router: CommandRouter

    async def say(
        self,
        channel: ChannelInfo,
        speaker: str,
        text: str,
        *,
        role: Role = Role.MEMBER,
        to_bot: bool = True,
        languages: tuple[str, ...] = (),
    ) -> AsyncGenerator[WebChatEvent]:
        events, name = asyncio.Queue[WebChatEvent](), one_line(storable(speaker))
        member = Member(f"{WEB}:{name.casefold()}", name)
        caller = CommandCaller(
            channel, member, role, self.intake.clock(), largest_file=LARGEST_FILE, languages=languages
        )

        async def work() -> None:
            ended = WebChatEndEvent(state=TurnState.FAILED, failure="interrupted")
            try:
                if looks_like_command(text):
                    ended = await self._command(caller, storable(text), events.put_nowait)
                else:
                    ended = await self._message(caller, text, to_bot)
            finally:
                events.put_nowait(ended)

        with self.platform.listening(channel.id, events.put_nowait):
            self.intake.tasks.spawn(work())
            while not isinstance(event := await events.get(), WebChatEndEvent):
                yield event
        yield event

    async def _message(self, caller: CommandCaller, text: str, to_bot: bool) -> WebChatEndEvent:
        message_id, addressing = secrets.token_hex(8), BotAddressedBy.MENTION if to_bot else None
        handled = await self.intake.handle(
            IncomingMessage(caller.channel, message_id, caller.member, text, caller.at, caller.role, addressing)
        )
        if not handled.outcomes:
            return WebChatEndEvent(message_id, handled.disposition)
        draft = handled.outcomes[-1].draft
        return WebChatEndEvent(message_id, handled.disposition, draft.ending, draft.failure)

    async def _command(
        self, caller: CommandCaller, line: str, publish: Callable[[WebChatEvent], None]
    ) -> WebChatEndEvent:
        reply = await self.router.run_line(caller, line)
        if reply.is_receipt:  # as for `/retry`, whose answer is the turn that it has asked for
            await self.intake.handle(RecoveryTrigger(caller.channel.id))
        else:
            publish(WebCommandAnswer(reply.text, reply.is_error, reply.buttons, reply.file))
        return WebChatEndEvent()
