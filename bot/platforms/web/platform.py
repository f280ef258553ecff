"""Implements the `Platform` protocol for HTTP streams."""

import contextlib
import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence

from bot.core.platform.actions import Capabilities, PlatformActions
from bot.core.platform.protocol import Button, PlatformTraits
from bot.core.platform.web_chat import WEB, WebReplyUpdate
from repositories.groups.conversations import Conversation
from repositories.messages.media import MediaRepository
from repositories.records import Role
from tools import Ability, OutgoingFile

LONGEST_MESSAGE = 1_000_000
LARGEST_FILE = 16 << 20
GROUP_MEDIA_QUOTA = 1 << 30
Listener = Callable[[WebReplyUpdate], None]


class WebPlatform:
    """The `Platform` of the web chat. It publishes the bot's messages to a conversation's open HTTP streams.

    With no stream open, the messages are still in the timeline.
    """

    name = WEB
    traits = PlatformTraits(
        LONGEST_MESSAGE, edit_interval=0.05, sends_once_per_key=True, redoes_in_place=True, has_whole_questions=True
    )

    def __init__(self) -> None:
        self.actions: PlatformActions = _WebActions(self._publish)
        self._listeners: list[tuple[str, Listener]] = []

    @contextlib.contextmanager
    def listening(self, conversation_id: str, listener: Listener) -> Iterator[None]:
        self._listeners.append((conversation_id, listener))
        try:
            yield
        finally:
            self._listeners.remove((conversation_id, listener))

    def format(self, markdown: str) -> str:
        return markdown

    async def wait_to_send(self, conversation_id: str) -> None:
        """Return at once: this platform needs no pacing of ours."""

    async def send(
        self, conversation_id: str, text: str, *, key: str, reply_to: str | None = None, buttons: Sequence[Button] = ()
    ) -> str:
        await self.edit(conversation_id, message_id := _id_for(key), text)
        return message_id

    async def edit(self, conversation_id: str, message_id: str, text: str, buttons: Sequence[Button] = ()) -> None:
        self._publish(conversation_id, WebReplyUpdate(message_id, text))

    async def delete(self, conversation_id: str, message_id: str) -> None:
        self._publish(conversation_id, WebReplyUpdate(message_id, ""))

    async def show_typing(self, conversation_id: str) -> None:
        """Do nothing: an open stream already shows that a reply is coming."""

    async def has_member(self, home_id: str, member_id: str) -> bool:
        return False

    def link(self, conversation: Conversation, message_id: str) -> None:
        return None

    def _publish(self, conversation_id: str, shown: WebReplyUpdate) -> None:
        for listened_to, listener in self._listeners:
            if listened_to == conversation_id:
                listener(shown)


class _WebActions(PlatformActions):
    def __init__(self, publish: Callable[[str, WebReplyUpdate], None]) -> None:
        self._publish = publish

    async def capabilities(self, conversation: Conversation, member_ids: Collection[str], role: Role) -> Capabilities:
        return Capabilities(frozenset({Ability.FILE, Ability.VOICE}), LARGEST_FILE)

    async def send_file(
        self, conversation_id: str, file: OutgoingFile, caption: str, *, key: str, reply_to: str | None = None
    ) -> str:
        self._publish(conversation_id, WebReplyUpdate(message_id := _id_for(key), caption, file))
        return message_id

    async def keep_file(
        self, conversation_id: str, message_id: str, file: OutgoingFile, media: MediaRepository
    ) -> None:
        """Store a file of any kind, since no chat service holds a copy."""
        if len(file.data) <= GROUP_MEDIA_QUOTA - await media.total_size():
            await media.add(conversation_id, message_id, file.data)


def _id_for(key: str) -> str:
    """Derive the message's id from its key, so that a repeated send gives the same message."""
    return hashlib.sha256(key.encode()).hexdigest()[:16]
