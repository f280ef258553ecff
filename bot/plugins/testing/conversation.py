"""Defines a simulated conversation and its messages, as people would see them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.commands.framework.call import CommandForm
from bot.core.messages import ChannelInfo
from bot.core.platform.protocol import Button
from tools import OutgoingFile


@dataclass(eq=False, repr=False)
class ChatMessage:
    """One message, by a person or by the bot. It changes in place when it is edited, redone or swiped."""

    id: str
    conversation: "SimulatedConversation"
    author: str  # their name
    states: list[str]  # every text that it has shown, from the first streamed word on
    is_from_bot: bool = False
    buttons: Sequence[Button] = ()
    file: OutgoingFile | None = None
    form: CommandForm | None = None  # that a command has opened
    pinged: str | None = None  # the name of the person whom it notified
    only_for: str | None = None  # the name of the one person who sees a command's private answer
    is_error: bool = False  # it answers a command that was refused
    is_deleted: bool = False

    @property
    def text(self) -> str:
        return self.states[-1]

    def show(self, text: str, buttons: Sequence[Button] = ()) -> None:
        """Change what it shows. The bot is not told, so a test uses `Person.edit`."""
        if text != self.text:
            self.states.append(text)
        self.buttons = buttons

    def __repr__(self) -> str:
        return f"<{self.author}: {self.text!r}>"


@dataclass(eq=False, repr=False)
class SimulatedConversation:
    """A channel or a direct chat, with all that has been shown in it."""

    channel: ChannelInfo
    history: list[ChatMessage] = field(default_factory=list)  # with the deleted and the private ones

    @property
    def id(self) -> str:
        return self.channel.id

    @property
    def messages(self) -> list[ChatMessage]:
        """What everyone here sees now, oldest first."""
        return [each for each in self.history if not each.is_deleted and not each.only_for]

    @property
    def bot_texts(self) -> list[str]:
        """The texts of the bot's among `messages`."""
        return [each.text for each in self.messages if each.is_from_bot]

    def ever_showed(self, text: str) -> bool:
        """Whether the bot showed anyone this text here, even for a moment while it was streaming."""
        return any(text in state for each in self.history if each.is_from_bot for state in each.states)

    def __repr__(self) -> str:
        return f"<#{self.channel.name}: {self.messages}>"
