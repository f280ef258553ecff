"""Defines what a command's handler receives (`Call`) and what it returns (`Reply`)."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from bot.chat.admission.access.askers import Asker
from bot.chat.personas.persona_set import PersonaSet
from bot.chat.rooms import Room
from bot.core.messages import CommandCaller, message_id_in
from bot.core.platform.errors import PlatformError
from bot.core.platform.protocol import Button
from bot.memory.editor import MemoryEditor
from bot.services.actor import Actor
from bot.services.command_spec import CommandSpec
from bot.services.container import Services
from locales import DEFAULT_LANGUAGE, Refusal, Texts
from repositories.audience.predicate import Audience
from repositories.records import Role
from tools import OutgoingFile


@dataclass(frozen=True)
class Call:
    """One use of a chat command: who gave it and where, their language, and the services that it can use."""

    caller: CommandCaller
    services: Services
    texts: Texts  # in the caller's language
    mapped_room: Room | None
    typed: str = ""  # the options as one line, if they came as text

    @classmethod
    async def begin(cls, caller: CommandCaller, services: Services) -> Self:
        room, catalog = await services.rooms.resolve_or_map(caller.channel), services.rooms.catalog
        of_client = catalog.preferred(caller.languages)
        return cls(
            caller, services, room.texts_for(caller.member, of_client) if room else of_client or catalog.default, room
        )

    async def reloaded(self) -> "Call":
        """A copy with the room and the language read again, for use after changing either."""
        rooms = self.services.rooms
        room = await rooms.find(self.room.id) or self.room
        texts = room.texts_for(self.caller.member, rooms.catalog.preferred(self.caller.languages))
        return replace(self, texts=texts, mapped_room=room)

    @property
    def room(self) -> Room:
        if not self.mapped_room:
            raise Refusal("chat.unmapped")
        return self.mapped_room

    @property
    def room_in_own_language(self) -> Room:
        """The room with the caller's language, for a service whose text only the caller gets."""
        return replace(self.room, texts=self.texts)

    @property
    def role(self) -> Role:
        """The caller's role in this group."""
        return self.mapped_room.role_for(self.caller.role) if self.mapped_room else self.caller.role

    @property
    def asker(self) -> Asker:
        return Asker.in_room(self.room, self.caller.member, self.caller.role, self.caller.role_ids)

    @property
    def actor(self) -> Actor:
        return Actor(self.room, self.asker, self.caller.at, self.texts)

    @property
    def personas(self) -> PersonaSet:
        return self.services.personas.in_room(self.room)

    @cached_property
    def model_access(self) -> Awaitable[None]:
        """Await it before paid work, as `Chat.ask` does. It applies the rules for answers and the cooldowns, once."""
        return asyncio.create_task(self.services.guard.admit_model_call(self.actor))

    def role_for(self, command: CommandSpec) -> Role:
        """The role that counts for this command: the caller's in the group, or in the chat's own workspace."""
        return self.caller.role if command.of_place else self.role

    def has_role_for(self, command: CommandSpec) -> bool:
        return self.role_for(command) >= command.role

    async def audience(self) -> Audience:
        """The audience of an answer that only the caller sees."""
        try:
            return await self.services.rooms.private_audience(self.room, self.caller.member, self.caller.role_ids)
        except PlatformError:
            raise Refusal("transfer.readers_unknown") from None

    async def own_words_audience(self) -> Audience:
        """The same for an answer that shows the caller's own words, which they may see here even without history."""
        return replace(await self.audience(), conversation_id=self.room.id)

    async def may_read_history(self) -> bool:
        """Whether the caller can read this conversation's past. A channel may let someone in but hide its history."""
        rooms, caller = self.services.rooms, self.caller
        return await rooms.may_read_history(self.room, caller.member, caller.role_ids)

    async def require_history(self) -> None:
        if not await self.may_read_history():
            raise Refusal("commands.errors.needs_history")

    async def memory_editor(self) -> MemoryEditor:
        room, provenance = self.room, self.actor.provenance
        return MemoryEditor(room.store, room.settings, provenance, self.role, await self.audience())

    def pointed_at(self, link_or_id: str) -> str | None:
        """The id of the message that an option names, or else that the command was given on."""
        return message_id_in(link_or_id) or self.caller.message_id

    @property
    def is_typed_in_shared_chat(self) -> bool:
        return self.caller.is_visible_to_others and not self.caller.channel.is_direct

    def reply_in_place(self, text: str) -> "Reply":
        """An answer that all who saw the command may see. It needs no direct chat, which the caller may not have."""
        return Reply(text, is_private=not self.is_typed_in_shared_chat)

    def with_visibility_note(self, confirmation: str) -> str:
        """Add a note to the confirmation if what is saved here will not be known in the whole group."""
        reach = self.room.conversation.reach
        return confirmation if reach == "open" else f"{confirmation} {self.texts(f'memory.reach.{reach}')}"


@dataclass(frozen=True)
class FormField:
    """One input of a command's form: a text box, a menu or a channel picker."""

    name: str  # of the option that it fills
    label: str
    value: str
    longest: int
    is_required: bool
    choices: tuple[str, ...] = ()  # to pick one from, in place of typing
    picks_channels: bool = False  # its value is a list of `id#name`, with commas


@dataclass(frozen=True)
class CommandForm:
    """A dialog that asks for a command's options, such as a Discord modal."""

    title: str
    line: str  # the command that it is sent to, with the options that are settled
    fields: tuple[FormField, ...]


@dataclass(frozen=True)
class Reply:
    """A command's answer: its text, who sees it, and any buttons, file or form."""

    text: str  # Markdown
    is_private: bool = True  # for the caller's eyes alone
    is_error: bool = False  # the command was refused or has failed
    is_receipt: bool = False  # its effect will be plain to see, so it is shown only where an answer is a must
    redoes: int | None = None  # the seq of the reply that it has asked to retry or swipe
    buttons: tuple[Button, ...] = ()
    file: OutgoingFile | None = None  # of at most `CommandCaller.largest_file` bytes
    form: CommandForm | None = None  # takes the place of the text, on a platform that has forms
    language: str = DEFAULT_LANGUAGE  # set by the router, for what a platform has to add

    def as_text(self) -> str:
        """The text with each button written out as a command, for a platform without buttons."""
        return "\n".join([self.text, *(f"{button.label}: `{button.line}`" for button in self.buttons)])
