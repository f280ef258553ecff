"""Runs plugins' hooks on incoming messages: filters before one is stored, and watchers afterwards."""

from collections import Counter
from dataclasses import dataclass, field, replace

from bot.chat.admission.addressing import stale_before
from bot.chat.plugin_hooks import HookAction, HookFailure, HookNote, HookNotes, PluginHook, Veto
from bot.chat.rooms import Room, RoomService
from bot.chat.triggers import normalise
from bot.core.clock import MINUTE, Clock
from bot.core.locks import KeyedLocks
from bot.core.log import Log
from bot.core.messages import IncomingMessage
from bot.core.tasks import BackgroundTasks
from repositories.records import VETOED, AdmissionVerdict, AuthorKind, Disposition, Member, Message, NewMessage

log = Log(__name__)
FILTER_SECONDS = 5  # the conversation's next messages are waiting
WATCHER_SECONDS = 60
MOST_WAITING = 1000  # messages of one conversation, for one watcher
MOST_TIMEOUTS, PAUSE = 3, MINUTE  # a filter that times out so often in a row in a conversation is paused there
VETO = AdmissionVerdict(Disposition.BLOCKED, VETOED)


@dataclass(frozen=True)
class IncomingText:
    """What a message filter is given: a message, or an edit of one, before it is stored."""

    text: str  # as earlier filters left it. It ends with a line for each attachment, embed or poll
    author: Member  # a person, or another bot
    is_edit: bool  # it is the new text of a stored message. A link's preview counts too
    room: Room = field(repr=False)


@dataclass(frozen=True)
class MessageEvent:
    """What an `on_message` hook is given: a person's new message, which has been stored."""

    message: Message  # as it is stored
    room: Room = field(repr=False)

    @property
    def text(self) -> str:
        """The message's text, after any filters."""
        return self.message.text

    @property
    def author(self) -> Member:
        """Who wrote it."""
        return self.message.author


@dataclass(frozen=True)
class FilteredMessage:
    """A message as the filters left it, and what they did."""

    message: IncomingMessage
    notes: list[HookNote] = field(default_factory=list)

    @property
    def is_vetoed(self) -> bool:
        return any(note.action is HookAction.VETOED for note in self.notes)

    def to_record(self, verdict: AdmissionVerdict) -> NewMessage:
        return without_content(self.message) if self.is_vetoed else normalise(self.message).to_record(verdict)

    async def save_notes(self, room: Room) -> None:
        if stored := await room.store.timeline.find(room.id, self.message.id, even_hidden=True):
            await HookNotes(room.store, stored).put("message", self.notes)


def without_content(message: IncomingMessage) -> NewMessage:
    """Return the empty, hidden row that stands for a vetoed message. It keeps any later copy of it out."""
    return NewMessage(
        message.channel.id, message.id, message.author, "", message.sent_at, VETO, expires_at=message.expires_at
    )


@dataclass(frozen=True)
class MessageHooks:
    """Holds the filters and the watchers, and decides which messages they see. Without any, it makes no query."""

    rooms: RoomService
    tasks: BackgroundTasks
    clock: Clock
    filters: list[PluginHook[IncomingText]] = field(default_factory=list)
    watchers: list[PluginHook[MessageEvent]] = field(default_factory=list)
    _in_order: KeyedLocks = field(default_factory=KeyedLocks)
    _waiting: Counter[str] = field(default_factory=Counter)  # by watcher and conversation
    _timeouts: Counter[tuple[object, str]] = field(default_factory=Counter)  # by filter and conversation
    _paused_until: dict[tuple[object, str], int] = field(default_factory=dict)

    async def filter_new(self, message: IncomingMessage, room: Room) -> FilteredMessage | None:
        """Filter a message whose sender is not blocked. Return None for one that has been here before."""
        if (
            message.is_filtered
            or not self._needs_filtering(message, room)
            or self._is_from_before_the_bot(message, room)
        ):
            return FilteredMessage(message)
        if not await room.store.timeline.unknown(room.id, [message.id]):
            return None
        return await self._filter(message, room, is_edit=False)

    async def filter_edit(self, message: IncomingMessage, room: Room) -> FilteredMessage | None:
        """Filter an edit. Return None for one that must not be applied."""
        if not self._needs_filtering(message, room):
            return FilteredMessage(message)
        stored = await room.store.timeline.find(room.id, message.id, even_hidden=True)
        if not stored:  # it is hidden if its author has opted out, and then the edit deletes it
            return FilteredMessage(message) if await room.store.members.has_opted_out(message.author) else None
        if stored.rule == VETOED or message.edited_at < stored.edited_at:
            return None
        if message.edited_at == stored.edited_at:  # a redelivery, or a change that the author did not make
            if stored.text == normalise(message).text:
                return FilteredMessage(message)
            if any(note.action is HookAction.REWROTE for note in await HookNotes(room.store, stored).all()):
                return None
        filtered = await self._filter(message, room, is_edit=True)
        if not filtered.is_vetoed:
            await filtered.save_notes(room)
        return filtered

    def watch(self, message: IncomingMessage, room: Room) -> None:
        """Tell the watchers of a message that has just been stored. Each gets a conversation's messages in order."""
        if not self.watchers or message.author.kind is not AuthorKind.PERSON or message.is_background:
            return
        if self._is_from_before_the_bot(message, room):
            return
        for hook in (each for each in self.watchers if each.is_on(room)):
            if self._waiting[queue := f"{id(hook)} {room.id}"] >= MOST_WAITING:
                log.warning("hook_fell_behind", plugin=hook.plugin, hook=hook.run, conversation=room.id)
            else:
                self._waiting[queue] += 1
                self.tasks.spawn(self._tell(hook, queue, room.id, message.id))

    async def _tell(self, hook: PluginHook[MessageEvent], queue: str, conversation_id: str, message_id: str) -> None:
        async with self._in_order.hold(queue):
            self._waiting[queue] -= 1
            if not self._waiting[queue]:
                del self._waiting[queue]
            # While it waited, the hook may have been switched off, the conversation unlinked or the message deleted,
            # or its author may have opted out.
            if not (room := await self.rooms.find(conversation_id)) or not hook.is_on(room):
                return
            stored = await room.store.timeline.find(room.id, message_id, even_hidden=True)
            if stored and stored.rule != VETOED:
                await hook.call(MessageEvent(stored, room), WATCHER_SECONDS)

    def _needs_filtering(self, message: IncomingMessage, room: Room) -> bool:
        return message.author.kind is not AuthorKind.SELF and any(each.is_on(room) for each in self.filters)

    def _is_from_before_the_bot(self, message: IncomingMessage, room: Room) -> bool:
        return message.sent_at < min(room.mapping.mapped_at, stale_before(room, self.clock()))

    async def _filter(self, message: IncomingMessage, room: Room, *, is_edit: bool) -> FilteredMessage:
        notes: list[HookNote] = []
        if await room.store.members.refuses(message.author, message.edited_at or message.sent_at):
            return FilteredMessage(message)  # storing it will fail
        for hook in (each for each in self.filters if each.is_on(room)):
            text = normalise(message).text
            match await self._call(hook, IncomingText(text, message.author, is_edit, room)):
                case Veto(reason):
                    return FilteredMessage(message, [HookNote(HookAction.VETOED, hook.plugin, reason)])
                case HookFailure():
                    notes.append(HookNote(HookAction.SKIPPED, hook.plugin))
                case str(rewritten) if rewritten != text:
                    message = _with_text(message, rewritten)
                    notes.append(HookNote(HookAction.REWROTE, hook.plugin))
        return FilteredMessage(message, notes)

    async def _call(self, hook: PluginHook[IncomingText], event: IncomingText) -> str | Veto | HookFailure | None:
        key = (hook, event.room.id)
        if self._paused_until.get(key, 0) > self.clock():
            return HookFailure.TIMEOUT
        self._paused_until.pop(key, None)
        result = await hook.filter(event, FILTER_SECONDS)
        if result is not HookFailure.TIMEOUT:
            del self._timeouts[key]
        else:
            self._timeouts[key] += 1
            if self._timeouts[key] >= MOST_TIMEOUTS:
                self._paused_until[key] = self.clock() + PAUSE
        return result


def _with_text(message: IncomingMessage, full_text: str) -> IncomingMessage:
    """Rewrite a message. It keeps its attachments and its poll only if their lines are unchanged."""
    lines = replace(message, text="").full_text
    if full_text.endswith(lines):
        return replace(message, text=full_text.removesuffix(lines).strip())
    return replace(message, text=full_text, extras=(), poll=None, file_source=None)
