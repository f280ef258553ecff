"""What plugins' hooks on messages, replies and schedules share: the switch, the deadline, and the notes for `/why`."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, StrEnum
from typing import Generic, NamedTuple, TypeVar

from bot.chat.rooms import Room
from bot.core.log import Log
from bot.core.transcript import one_line
from locales import Refusal, Texts
from repositories.db.database import storable
from repositories.messages.message_data import Namespace
from repositories.records import Message
from repositories.storage import GroupStore
from tools.context import DeclaredSetting

log = Log(__name__)
E = TypeVar("E")
NOTES = Namespace("kith.hooks")
LONGEST_REASON = 200


@dataclass(frozen=True)
class Veto:
    """What a filter returns to keep a message out, or to withhold a reply."""

    reason: str = ""  # `/why` tells it to anyone who asks, so it should not quote the text


class HookFailure(Enum):
    """How a hook ended without a result."""

    ERROR = "error"
    TIMEOUT = "timeout"


@dataclass(frozen=True, eq=False)
class PluginHook(Generic[E]):
    """A plugin's callback for one kind of event, and the setting that must be on for it to run."""

    plugin: str
    run: Callable[[E], Awaitable[object]]
    switch: DeclaredSetting[bool] | None = None

    def is_on(self, room: Room) -> bool:
        return not self.switch or room.settings[self.switch]

    async def call(self, event: E, seconds: float) -> object:
        """Return the hook's result, or log why there is none and return a `HookFailure`."""
        try:
            async with asyncio.timeout(seconds):
                return await self.run(event)
        except TimeoutError:
            log.warning("hook_timed_out", plugin=self.plugin, hook=self.run, seconds=seconds)
            return HookFailure.TIMEOUT
        except Refusal as refusal:
            log.warning("hook_refused", plugin=self.plugin, hook=self.run, cause=refusal.key)
        except Exception:
            log.exception("hook_failed", plugin=self.plugin, hook=self.run)
        return HookFailure.ERROR

    async def filter(self, event: E, seconds: float) -> str | Veto | HookFailure | None:
        """Call the hook as a filter. Rewriting a text to nothing is a veto."""
        result = await self.call(event, seconds)
        if result is None or isinstance(result, Veto | HookFailure):
            return result
        if isinstance(result, str):
            return storable(result).strip() or Veto()
        log.error("hook_result_unusable", plugin=self.plugin, hook=self.run, type=type(result).__name__)
        return HookFailure.ERROR


class HookAction(StrEnum):
    """What a hook did to a message, or to the reply to it."""

    VETOED = "vetoed"
    REWROTE = "rewrote"
    SKIPPED = "skipped"
    WITHHELD_REPLY = "withheld_reply"
    REWROTE_REPLY = "rewrote_reply"
    FAILED_ON_REPLY = "failed_on_reply"
    HANDLED_FAILURE = "handled_failure"


class HookNote(NamedTuple):
    """One thing that a plugin did, as `/why` tells it."""

    action: HookAction
    plugin: str
    reason: str = ""

    def explain(self, texts: Texts) -> str:
        return f"{texts(f'plugins.did.{self.action}', plugin=self.plugin)} {one_line(self.reason)}".strip()


@dataclass(frozen=True)
class HookNotes:
    """Keeps what hooks did to a message, and to the latest reply to it, in the message's data."""

    store: GroupStore
    message: Message

    async def put(self, key: str, notes: list[HookNote]) -> None:
        data = self.store.message_data.of(self.message, NOTES)
        rows = [[note.action.value, note.plugin, storable(str(note.reason))[:LONGEST_REASON]] for note in notes]
        await (data.set(key, rows) if rows else data.delete(key))

    async def all(self) -> list[HookNote]:
        stored = await self.store.message_data.of(self.message, NOTES).all()
        try:
            return [HookNote(HookAction(row[0]), str(row[1]), str(row[2])) for rows in stored.values() for row in rows]
        except (TypeError, ValueError, LookupError):  # an archive may bring any value
            return []
