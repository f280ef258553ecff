"""Implements the `Platform` protocol in memory."""

import itertools
from collections.abc import Collection, Iterable, Sequence

from bot.core.platform.actions import Capabilities, PlatformActions
from bot.core.platform.protocol import Button, PlatformTraits
from bot.plugins.testing.conversation import ChatMessage, SimulatedConversation
from repositories.groups.conversations import Conversation
from repositories.records import Member, Role
from tools import Ability, OutgoingFile

NAME = "discord-test"  # so that the prompt opens as it does on Discord
BOT_NAME = "Kith"
LARGEST_FILE = 10 << 20


class SimulatedPlatform:
    """A platform that records what the bot shows. Like Discord, it streams, has buttons, and splits long messages."""

    name = NAME
    traits = PlatformTraits(
        message_length=2000,
        edit_interval=0,
        sends_once_per_key=True,
        has_buttons=True,
        redoes_in_place=True,
        has_whole_questions=True,
    )

    def __init__(self) -> None:
        self.actions: PlatformActions = _SimulatedActions(self)
        self.conversations: dict[str, SimulatedConversation] = {}
        self.people: dict[str, tuple[Member, Role]] = {}
        self._messages: dict[str, ChatMessage] = {}
        self._by_key: dict[str, ChatMessage] = {}
        self._ids = map(str, itertools.count(1001))

    def add(self, conversation: SimulatedConversation, text: str, author: Member | None = None) -> ChatMessage:
        """Add a message to a conversation. With no author, it is the bot's."""
        message = ChatMessage(next(self._ids), conversation, author.name if author else BOT_NAME, [text], not author)
        self._messages[message.id] = message
        conversation.history.append(message)
        return message

    def add_once(self, conversation_id: str, text: str, key: str) -> ChatMessage:
        """Add a message of the bot's, unless one was sent with this key."""
        if key not in self._by_key:
            self._by_key[key] = self.add(self.conversations[conversation_id], text)
        return self._by_key[key]

    def format(self, markdown: str) -> str:
        return markdown

    async def wait_to_send(self, conversation_id: str) -> None:
        """Return at once: this platform needs no pacing of ours."""

    async def send(
        self, conversation_id: str, text: str, *, key: str, reply_to: str | None = None, buttons: Sequence[Button] = ()
    ) -> str:
        message = self.add_once(conversation_id, text, key)
        message.buttons = buttons
        return message.id

    async def ping(self, conversation_id: str, member_id: str, text: str, *, key: str) -> str:
        message = self.add_once(conversation_id, text, key)
        message.pinged = self.people[member_id][0].name
        return message.id

    async def edit(self, conversation_id: str, message_id: str, text: str, buttons: Sequence[Button] = ()) -> None:
        self._messages[message_id].show(text, buttons)

    async def delete(self, conversation_id: str, message_id: str) -> None:
        self._messages[message_id].is_deleted = True

    async def show_typing(self, conversation_id: str) -> None:
        """Do nothing: this platform has no indicator."""

    async def has_member(self, home_id: str, member_id: str) -> bool:
        return member_id in self.people

    async def is_admin(self, home_id: str, member_id: str) -> bool:
        return member_id in self.people and self.people[member_id][1] >= Role.ADMIN

    def admins_among(self, home_id: str, member_ids: Iterable[str]) -> set[str]:
        return {member.id for member, role in self.people.values() if role >= Role.ADMIN}.intersection(member_ids)

    def link(self, conversation: Conversation, message_id: str) -> None:
        return None


class _SimulatedActions(PlatformActions):
    def __init__(self, platform: SimulatedPlatform) -> None:
        self._platform = platform

    async def capabilities(self, conversation: Conversation, member_ids: Collection[str], role: Role) -> Capabilities:
        return Capabilities(frozenset({Ability.FILE}), LARGEST_FILE)

    async def send_file(
        self, conversation_id: str, file: OutgoingFile, caption: str, *, key: str, reply_to: str | None = None
    ) -> str:
        message = self._platform.add_once(conversation_id, caption, key)
        message.file = file
        return message.id
