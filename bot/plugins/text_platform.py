"""Defines `TextPlatform`, the base of a plugin's platform, and runs one."""

import asyncio
import inspect
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from bot.core.formatting.tables import flatten_tables
from bot.core.log import Log
from bot.core.messages import ChannelInfo, ChatWorkspace
from bot.core.platform.actions import Capabilities, PlatformActions
from bot.core.platform.errors import PlatformRefused, PlatformUnavailable
from bot.core.platform.protocol import Button, PlatformTraits
from bot.plugins.platform_inbox import PlatformInbox
from bot.plugins.platform_spec import PlatformContext, PlatformSettings, PlatformSpec, Variable
from locales import SetupError
from repositories.db.database import StorageError
from repositories.groups.conversations import Conversation
from repositories.records import Role
from tools import OutgoingFile

if TYPE_CHECKING:
    from aiohttp import web

log = Log(__name__)
RETRY_SECONDS = (0.2, 1, 3, 10, 30)
STEADY_SECONDS = 60  # a connection that has lasted this long starts again from the shortest pause


class _NoActions(PlatformActions):
    async def capabilities(self, conversation: Conversation, member_ids: Collection[str], role: Role) -> Capabilities:
        return Capabilities()

    async def send_file(
        self, conversation_id: str, file: OutgoingFile, caption: str, *, key: str, reply_to: str | None = None
    ) -> str:
        raise PlatformRefused("this platform has no files")


class TextPlatform(ABC):
    """The base of a chat service on which commands are typed as messages.

    Write `send`, and either `listen` or `webhook`. The rest have defaults. What fails raises a `PlatformError`.
    """

    name: str  # small letters and digits. With a colon, it begins the id of each of its chats and people
    title: ClassVar[str] = ""  # its name for people
    variables: ClassVar[Sequence[Variable]] = ()  # it runs once one of them is set, or always if there are none
    traits: PlatformTraits = PlatformTraits(message_length=2000)
    actions: PlatformActions = _NoActions()  # files, polls and reactions
    largest_file: int = 0  # in bytes, of one that it can send

    def __init__(self, context: PlatformContext) -> None:
        self.context = context

    @classmethod
    async def check(cls, settings: PlatformSettings) -> str:
        """Try the settings for `kith doctor` and `kith setup`, and say what was found. Kith may be running."""
        return settings.texts("platforms.unchecked")

    @classmethod
    async def recent_senders(cls, settings: PlatformSettings) -> Mapping[str, str]:
        """Name those who have lately written to the bot, by member id. `kith setup` offers them as its owner."""
        return {}

    async def connect(self) -> None:
        """Get ready to send. After `PlatformUnavailable` from here or from `listen`, both are called again."""
        return

    async def listen(self, inbox: PlatformInbox) -> None:
        """Pass what arrives to the inbox, until cancelled."""
        await asyncio.Event().wait()

    async def webhook(self, request: "web.Request", inbox: PlatformInbox) -> "web.StreamResponse":
        """Answer a request to `/webhooks/<name>`. Anyone can send one, so check its signature first."""
        raise NotImplementedError

    async def close(self) -> None:
        """Release what is open, within 2 seconds. It is called even if `connect` never was."""
        return

    @abstractmethod
    async def send(
        self, conversation_id: str, text: str, *, key: str, reply_to: str | None = None, buttons: Sequence[Button] = ()
    ) -> str:
        """Post a message that pings nobody, and return its id. `key` is the same for every try at one message.

        Ignore a `reply_to` that names no message there, such as a button's press.
        """

    async def edit(self, conversation_id: str, message_id: str, text: str, buttons: Sequence[Button] = ()) -> None:
        """Change one of the bot's messages. Streaming needs it, and so does `redoes_in_place`."""
        raise PlatformRefused("this platform has no edits")

    async def delete(self, conversation_id: str, message_id: str) -> None:
        """Delete one of the bot's messages."""
        raise PlatformRefused("this platform has no deletions")

    def format(self, markdown: str) -> str:
        """Convert Markdown to the form that this platform shows best."""
        return flatten_tables(markdown)

    async def wait_to_send(self, conversation_id: str) -> None:
        """Wait until the service's rate limit allows the next `send` there."""
        return

    async def show_typing(self, conversation_id: str) -> None:
        """Show that the bot is writing. It is called every `typing_interval`."""
        return

    async def has_member(self, home_id: str, member_id: str) -> bool:
        """Whether this person is in that chat now.

        Only then can they select its group in a direct chat, or be given a reminder by another member.
        """
        return False

    def link(self, conversation: Conversation, message_id: str) -> str | None:
        """A message's address, for citing it."""
        return None

    def direct_chat(self, member_id: str) -> str:
        """The id of the one-to-one chat with this person, where private answers go. By default it is their own id.

        Raise `PlatformRefused` if there can be none. If a link opens that chat, give it as `direct_chat_link`.
        """
        return member_id

    def qualified(self, own_id: object) -> str:
        """Turn the service's id of a chat or a person into Kith's."""
        return f"{self.name}:{own_id}"

    def unqualified(self, qualified_id: str) -> str:
        """Turn Kith's id of a chat or a person into the service's."""
        return qualified_id.removeprefix(f"{self.name}:")

    def channel(self, own_id: object, name: str, *, is_direct: bool = False) -> ChannelInfo:
        """Describe a chat that stands alone, by the service's id."""
        chat_id = self.qualified(own_id)
        return ChannelInfo(chat_id, name, ChatWorkspace(chat_id, name), is_public=True, is_direct=is_direct)


class _TextTransport:
    """Runs a `TextPlatform` under the supervisor, and connects it again after a failure that may pass."""

    def __init__(self, platform: TextPlatform) -> None:
        platform.traits = replace(platform.traits, is_by_invitation=True)  # or any stranger could spend the budget
        self.platform, self._is_connected = platform, False

    async def run(self, inbox: PlatformInbox) -> None:
        name, now, pauses = self.platform.name, asyncio.get_running_loop().time, iter(RETRY_SECONDS)
        while True:
            began = now()
            try:
                await self.platform.connect()
                self._is_connected = True
                inbox.connected()
                return await self.platform.listen(inbox)
            except (PlatformUnavailable, StorageError) as error:
                log.warning("platform_interrupted", platform=name, cause=error)
            except PlatformRefused as error:
                raise SetupError("platforms.failed", name=name, cause=error) from None
            pauses = iter(RETRY_SECONDS) if now() - began > STEADY_SECONDS else pauses
            await asyncio.sleep(next(pauses, RETRY_SECONDS[-1]))

    def webhook(self, inbox: PlatformInbox) -> list["web.RouteDef"]:
        from aiohttp import web

        async def handle(request: web.Request) -> web.StreamResponse:
            if not self._is_connected:  # nothing could be answered, and the service will send it again
                raise web.HTTPServiceUnavailable
            try:
                return await self.platform.webhook(request, inbox)
            except StorageError:
                raise web.HTTPServiceUnavailable from None

        path = f"/webhooks/{self.platform.name}"
        return [web.get(path, handle), web.post(path, handle)] if _overrides(type(self.platform), "webhook") else []

    async def close(self) -> None:
        self._is_connected = False
        await self.platform.close()


def spec_of(kind: type[TextPlatform]) -> PlatformSpec:
    return PlatformSpec(
        name=kind.name,
        transport=lambda context: _TextTransport(kind(context)),
        check=kind.check,
        variables=kind.variables,
        title=kind.title or kind.name,
        is_set_up=not kind.variables,
        recent_senders=kind.recent_senders if _overrides(kind, "recent_senders") else None,
        needs_owner=True,
        needs_port=_overrides(kind, "webhook"),
    )


def _overrides(kind: type[TextPlatform], method: str) -> bool:
    return inspect.getattr_static(kind, method) is not inspect.getattr_static(TextPlatform, method)
