"""Defines `Chat`, a plugin's handle on one conversation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from bot.chat.context.memory_search import MemorySearch
from bot.chat.model_selection import ModelPurpose, ModelSelector
from bot.chat.rooms import Room, RoomService
from bot.chat.spending import as_refusal
from bot.commands.framework.call import Call
from bot.config.setting import Settings
from bot.core.clock import Clock, to_datetime
from bot.core.formatting.splitting import split_message, utf16_length
from bot.core.log import Log
from bot.core.messages import message_id_in, platform_of
from bot.core.model_output.reasoning import without_reasoning
from bot.core.platform.protocol import Platform
from bot.memory.summaries import ask_model
from bot.providers.errors import ModelError, OverBudget
from locales import Refusal, Texts
from repositories.audience.predicate import Audience
from repositories.db.database import storable
from repositories.groups.plugin_data import MemberValue, PluginStore
from repositories.messages.message_data import MessageDataStore, Namespace
from repositories.provenance import Provenance
from repositories.records import SELF_ID, AuthorKind, Member, Message
from tools.chat import DIE

log = Log(__name__)
ASK_SECONDS = 120
MOST_RECALLED = 50


@dataclass(frozen=True, kw_only=True)
class PluginHost:
    """The parts of the running bot that a `Chat` works through."""

    rooms: RoomService
    platforms: Mapping[str, Platform]
    models: ModelSelector
    memory_search: MemorySearch
    send_posts: Callable[[], None]
    bot_name: str
    clock: Clock


@dataclass(frozen=True)
class CallbackPlace:
    """Where a plugin's callback runs, and for whom."""

    room: Room
    member: Member | None = None  # whose message, command or question it is about
    asked_for_it: bool = False  # so that it counts against their own budget too
    turn_id: str = ""
    call: Call | None = None  # in a command

    @property
    def storage_audience(self) -> Audience:
        """Values belong to this conversation, even in a turn for someone who may not read its history."""
        return replace(self.room.audience, conversation_id=self.room.id)


class Chat:
    """A plugin's handle on one conversation, from `plugin.chat(...)`. Get a new one in each callback.

    All that it reads is limited to what everyone in the conversation may see.
    """

    def __init__(self, plugin: str, host: PluginHost, place: CallbackPlace) -> None:
        self._plugin, self._host, self._place, self._room = plugin, host, place, place.room

    @property
    def id(self) -> str:
        """The conversation's id, such as `discord:1234`."""
        return self._room.id

    @property
    def name(self) -> str:
        """The conversation's name."""
        return self._room.conversation.name

    @property
    def group_id(self) -> str:
        """The id of the group that the conversation belongs to."""
        return self._room.group.id

    @property
    def settings(self) -> Settings:
        """The settings in force here, as in `chat.settings[MY_SETTING]`."""
        return self._room.settings

    @property
    def texts(self) -> Texts:
        """The texts in the conversation's language, as in `chat.texts("karma.none", name=...)`."""
        return self._room.texts

    def now(self) -> datetime:
        """Return the time in the group's time zone."""
        return to_datetime(self._host.clock(), self._room.zone)

    async def post(self, text: str) -> None:
        """Have Kith say this Markdown text here. It is stored at once, and sent a moment later.

        It is sent once, even across a restart, pings nobody, and is split if it is long. Raises `Refusal` if too many
        posts are waiting here, or if the member whom the callback is about has opted out.
        """
        host = self._host
        author = self._place.member or Member(SELF_ID, host.bot_name, AuthorKind.SELF)
        parts = _split_to_fit(storable(text).replace(DIE, ""), host.platforms[platform_of(self.id)])
        await self._room.store.schedules.add_posts(parts, Provenance(self.id, author, host.clock()))
        host.send_posts()

    async def ask(self, prompt: str, *, instructions: str = "", max_tokens: int = 500) -> str:
        """Ask the group's background model, and return its answer. It gets no history, persona or tools.

        The cost is reserved against the budgets, and `/usage` shows it under the plugin's name. Raises `Refusal` if a
        budget is used up or the model fails, and in a command if the rules for answers or a cooldown stop its caller.
        """
        if max_tokens < 1:
            raise ValueError("max_tokens must be at least 1")
        place, task = self._place, instructions or self.texts("plugins.default_instructions")
        if place.call:
            await place.call.model_access
        payer, label = place.member if place.asked_for_it else None, spending_label(self._plugin)
        model = self._host.models.chain(self._room, ModelPurpose.PLUGIN, payer, turn_id=place.turn_id, label=label)
        try:
            completion = await ask_model(model, task, [prompt], tokens=max_tokens, seconds=ASK_SECONDS)
        except OverBudget as over:
            raise as_refusal(over) from None
        except ModelError as error:
            log.warning("plugin_model_failed", plugin=self._plugin, conversation=self.id, cause=error)
            raise Refusal("plugins.model_failed") from None
        return without_reasoning(completion.text).strip()

    async def recall(self, query: str, limit: int = 5) -> list[Message]:
        """Search the group's past messages, and return up to `limit` (at most 50), the best first."""
        room, now = await self._for_reading(), self._host.clock()
        limit = max(min(limit, MOST_RECALLED), 0)
        return await self._host.memory_search.messages(room, query, self._place.member, now, limit)

    def storage(self, member: Member | None = None) -> PluginStore:
        """Return the plugin's values for the group, or for one member. It is the same as `plugin.storage`."""
        return self._room.store.plugin_data.of(self._place.storage_audience, self._plugin, member)

    async def member_values(self, key: str) -> list[MemberValue]:
        """Return each member's value of this key, in the order of their names. Those who opted out are left out."""
        return await self._room.store.plugin_data.of_members(self._place.storage_audience, self._plugin, key)

    async def message(self, link_or_id: str | None) -> Message | None:
        """Return a message of this conversation, or None if it is not stored or may not be shown."""
        if not link_or_id or not (await self._for_reading()).shows_history:
            return None
        return await self._room.store.timeline.find(self.id, message_id_in(link_or_id))

    async def reply(self) -> Message | None:
        """Return the reply of the turn at hand. There is one once it has been delivered, and during a retry of it."""
        return await self._room.store.timeline.reply_of(self._place.turn_id)

    def message_data(self, message: Message, namespace: Namespace, *, swipe: int | None = None) -> MessageDataStore:
        """Return the values on a message: those of `message.swipe`, unless another version is named."""
        return self._room.store.message_data.of(message, namespace, swipe=swipe)

    async def _for_reading(self) -> Room:
        """Return the room, without its own past if the member who asked cannot read that."""
        room, place = self._room, self._place
        if place.asked_for_it and place.member and not await self._host.rooms.may_read_history(room, place.member):
            return replace(room, readers=replace(room.readers, conversation_id=""))
        return room


def spending_label(plugin: str) -> str:
    return f"plugin-{plugin}"


def _split_to_fit(markdown: str, platform: Platform) -> list[str]:
    """Split the Markdown into parts that each fit one message once they are formatted."""
    longest = length = platform.traits.message_length
    while True:
        parts = split_message(markdown, length)
        if length < longest // 16 or all(utf16_length(platform.format(each)) <= longest for each in parts):
            return parts
        length = length * 3 // 4
