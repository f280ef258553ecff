"""Gives a dashboard handler its request, and access to the group that the request is for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bot.chat.rooms import Room
from bot.services.actor import Actor
from bot.services.container import Services
from bot.web.backend import WebBackend
from bot.web.dashboard.forms import FormData
from bot.web.dashboard.sessions import DashboardSession
from bot.web.dashboard.submissions import FlashData
from bot.web.dashboard.wording import for_dashboard
from bot.web.group_access import GroupAccess
from locales import Refusal, Texts
from repositories.audience.predicate import Audience
from repositories.groups.conversations import Conversation
from repositories.records import Message, TimelinePosition
from repositories.storage import GroupStore


@dataclass(frozen=True)
class PageContext:
    """One dashboard request: its session, query and form, and what its principal may see of the group."""

    backend: WebBackend
    session: DashboardSession
    access: GroupAccess
    room: Room  # the group as a whole
    query: FormData
    form: FormData
    languages: tuple[str, ...]  # the browser's
    flash: FlashData  # of a page, what it is to show once; of an action, what it leaves for the next page

    @property
    def services(self) -> Services:
        return self.backend.services

    @property
    def store(self) -> GroupStore:
        return self.access.store

    @cached_property
    def texts(self) -> Texts:
        preferred = self.backend.catalog.preferred(self.languages)
        return for_dashboard(self.room.texts_for(self.access.principal.member, preferred))

    @cached_property
    def now(self) -> int:
        return self.services.clock()

    async def conversations(self) -> dict[str, Conversation]:
        """The conversations that the principal can read, by id."""
        found = await self.access.conversations()
        return {each.id: each for each in sorted(found, key=lambda each: (each.reach, each.name.casefold()))}

    async def chosen(self) -> Conversation | None:
        """The conversation that the query names, if it names one."""
        if not (wanted := self.query["conversation"]):
            return None
        if not (conversation := (await self.conversations()).get(wanted)):
            raise Refusal("dashboard.errors.no_such_conversation")
        return conversation

    async def chosen_or_first(self) -> Conversation | None:
        return await self.chosen() or next(iter((await self.conversations()).values()), None)

    async def audience(self) -> Audience:
        """The principal's audience in the chosen conversation, or else in the whole group."""
        conversation = await self.chosen()
        return await (self.access.audience_in(conversation) if conversation else self.access.audience())

    async def message(self, conversation_id: str, message_id: str) -> Message | None:
        """Find a message, or None if there is none or the principal may not read it."""
        if not (conversation := (await self.conversations()).get(conversation_id)):
            return None
        found = await self.store.timeline.find(conversation_id, message_id, even_hidden=True)
        if not found or self.access.is_inside(conversation):
            return found
        just_after, audience = (
            TimelinePosition(found.sent_at, found.seq + 1),
            await self.access.audience_in(conversation),
        )
        return (
            found
            if found in await self.store.filtered_messages.page(conversation_id, audience, just_after, 1)
            else None
        )

    async def authorise(
        self, command_name: str, within: Conversation | None = None, *, required: Sequence[str] = ()
    ) -> Actor:
        """Return the actor for an action that does what this chat command does, in a conversation or the whole group.

        Raises `Refusal` if the command's role or `/access` rules forbid it there, or a `required` field is blank.
        """
        [command] = (each for each in self.services.commands if each.name == command_name)
        actor = await self.access.actor(self.room, self.texts, within)
        command.require_role(actor.role)
        await self.services.guard.require(actor, command)
        for name in required:
            if not self.form[name].strip():
                raise command.missing(name)
        return actor
