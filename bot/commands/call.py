"""What a command gets, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot.chat.effects import ModelHealth
from bot.chat.pipeline import Pipeline
from bot.chat.rooms import Room, Rooms
from bot.config.registry import SettingRegistry
from bot.core.clock import Clock
from bot.core.messages import Place
from bot.memory.documents.library import Library
from bot.providers.model import Model
from locales import Refusal, Texts
from repositories.records import Member, Role

if TYPE_CHECKING:
    from bot.commands.declaration import Command


@dataclass(frozen=True)
class Services:
    """The parts of the bot that commands work with."""

    bot_name: str
    commands: Sequence["Command"]
    settings: SettingRegistry
    rooms: Rooms
    pipeline: Pipeline
    model: Model
    health: ModelHealth
    library: Library
    clock: Clock
    started_at: int


@dataclass(frozen=True)
class Caller:
    """Who gives a command, where and when, as the platform tells it."""

    place: Place
    member: Member
    role: Role  # in the place's home
    at: int


@dataclass(frozen=True)
class Call:
    caller: Caller
    services: Services
    texts: Texts
    mapped_room: Room | None

    @property
    def room(self) -> Room:
        if not self.mapped_room:
            raise Refusal("chat.unmapped")
        return self.mapped_room

    @property
    def role(self) -> Role:
        return self.mapped_room.role_for(self.caller.role) if self.mapped_room else self.caller.role


@dataclass(frozen=True)
class Reply:
    text: str
    is_private: bool = True  # for the caller's eyes alone
    is_error: bool = False
