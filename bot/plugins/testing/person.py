"""Defines a simulated person, and all that they can do in a chat."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from bot.core.messages import BotAddressedBy, CommandCaller, IncomingMessage
from bot.core.platform.protocol import Button
from bot.plugins.testing.conversation import ChatMessage, SimulatedConversation
from bot.plugins.testing.platform import BOT_NAME, LARGEST_FILE, NAME
from bot.plugins.testing.runtime import BotRuntime
from repositories.records import Member, Role

MENTION = f"@{BOT_NAME}"
LONGEST_BUTTON_LINE = 100  # Discord's limit


class Person:
    """Somebody in the simulated chat. Each action returns once the bot has done all that follows from it.

    They act in `general`, unless `where` names another conversation.
    """

    def __init__(self, runtime: BotRuntime, name: str, role: Role, general: SimulatedConversation) -> None:
        self.name, self.role, self.member = name, role, Member(f"{NAME}:{name.casefold()}", name)
        self._runtime, self._general = runtime, general
        self._sent: dict[ChatMessage, IncomingMessage] = {}

    async def say(
        self, text: str, where: SimulatedConversation | None = None, *, reply_to: ChatMessage | None = None
    ) -> ChatMessage:
        """Write a message, and return it. "@Kith" in the text mentions the bot."""
        __tracebackhide__ = True
        runtime, where = self._runtime, self._place(where, reply_to)
        replies_to_bot = BotAddressedBy.REPLY if reply_to and reply_to.is_from_bot else None
        async with runtime.step():
            message = runtime.platform.add(where, text, self.member)
            self._sent[message] = IncomingMessage(
                channel=where.channel,
                id=message.id,
                author=self.member,
                text=text,
                sent_at=runtime.clock(),
                role=self.role,
                addressing=BotAddressedBy.MENTION if MENTION in text else replies_to_bot,
                reply_to=reply_to.id if reply_to else None,
            )
            runtime.bot.intake.receive(self._sent[message])
        return message

    async def ask(self, text: str, where: SimulatedConversation | None = None) -> ChatMessage:
        """Mention the bot, and return its reply: the last message, if there are several. Fail if there is none."""
        __tracebackhide__ = True
        question = await self.say(f"{MENTION} {text}", where)
        if (last := question.conversation.messages[-1]) is question:
            why = await self.command("/why", on=question)
            raise AssertionError(f"Kith did not answer {question!r}. Use `say` if it should not.\n{why.text}")
        return last

    async def command(
        self,
        line: str,
        where: SimulatedConversation | None = None,
        *,
        on: ChatMessage | None = None,
        form: Mapping[str, str] | None = None,
    ) -> ChatMessage:
        """Give a command, as in "/remind list", and return its answer.

        `on` is the message that it points at, and `form` has the values to enter in its form.
        """
        __tracebackhide__ = True
        runtime, where = self._runtime, self._place(where, on)
        async with runtime.step():
            caller = CommandCaller(
                where.channel, self.member, self.role, runtime.clock(), on.id if on else None, LARGEST_FILE
            )
            router = runtime.bot.router
            reply = await (router.run_line(caller, line) if form is None else router.submit(caller, line, form))
            _check_buttons(reply.buttons)
            answer = runtime.platform.add(where, reply.text)
            answer.buttons, answer.file, answer.form = reply.buttons, reply.file, reply.form
            answer.is_error, answer.only_for = reply.is_error, self.name if reply.is_private else None
        return answer

    async def press(self, message: ChatMessage, label: str) -> ChatMessage:
        """Press a button, and return the answer of its command. Under a reply, "↻" redoes, and "◀" and "▶" swipe."""
        __tracebackhide__ = True
        if message.is_deleted or message.only_for not in (None, self.name):
            raise AssertionError(f"{self.name} cannot see {message!r}.")
        lines = {button.label: button.line for button in message.buttons if button.is_enabled}
        if label not in lines:
            raise AssertionError(f"{message!r} has no button {label!r} to press, only {list(lines)}.")
        return await self.command(lines[label], on=message)

    async def edit(self, message: ChatMessage, text: str) -> None:
        """Change one of their own messages."""
        __tracebackhide__ = True
        if message not in self._sent:
            raise AssertionError(f"{self.name} did not write {message!r}.")
        intake = self._runtime.bot.intake
        async with self._runtime.step():
            message.show(text)
            edited = replace(self._sent[message], text=text, edited_at=self._runtime.clock())
            await intake.apply_in_order(message.conversation.id, partial(intake.updater.edit, edited))

    async def delete(self, message: ChatMessage) -> None:
        """Delete a message, whoever wrote it."""
        __tracebackhide__ = True
        intake, conversation_id = self._runtime.bot.intake, message.conversation.id
        async with self._runtime.step():
            message.is_deleted = True
            await intake.apply_in_order(conversation_id, partial(intake.updater.delete, conversation_id, [message.id]))

    def _place(self, where: SimulatedConversation | None, about: ChatMessage | None) -> SimulatedConversation:
        return where or (about.conversation if about else self._general)

    def __repr__(self) -> str:
        return f"<{self.name}>"


def _check_buttons(buttons: Sequence[Button]) -> None:
    """Fail for a button that would work here, but that Discord would refuse or never pass on."""
    __tracebackhide__ = True
    for button in buttons:
        if not button.line.startswith("/") or len(button.line) > LONGEST_BUTTON_LINE:
            raise AssertionError(f"The line of {button} must begin with / and fit {LONGEST_BUTTON_LINE} characters.")
