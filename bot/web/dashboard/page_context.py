"""What a page works with: one request of one visitor in one group."""

from dataclasses import dataclass, replace
from functools import cached_property

from bot.chat.rooms import Room
from bot.commands.framework.call import Call, Services
from bot.commands.framework.declaration import Command
from bot.commands.framework.router import run_command
from bot.core.messages import ChannelInfo, CommandCaller
from bot.web.backend import WebBackend
from bot.web.dashboard.forms import FormData
from bot.web.dashboard.sessions import DashboardSession
from bot.web.group_access import GroupAccess
from locales import Refusal, Texts
from repositories.audience.predicate import Audience
from repositories.groups.conversations import Conversation
from repositories.records import Message, TimelinePosition
from repositories.storage import GroupStore


@dataclass(frozen=True)
class PageContext:
    backend: WebBackend
    session: DashboardSession
    access: GroupAccess
    room: Room  # the group as a whole
    query: FormData
    form: FormData
    languages: tuple[str, ...]  # the browser's

    @property
    def services(self) -> Services:
        return self.backend.services

    @property
    def store(self) -> GroupStore:
        return self.access.store

    @cached_property
    def texts(self) -> Texts:
        return self.room.texts_for(self.access.principal.member, self.backend.catalog.preferred(self.languages))

    @cached_property
    def now(self) -> int:
        return self.services.clock()

    async def conversations(self) -> dict[str, Conversation]:
        """Those that the visitor can read, by id."""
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
        """For the chosen conversation, or else for the whole group."""
        conversation = await self.chosen()
        return await (self.access.audience_in(conversation) if conversation else self.access.audience())

    async def message(self, conversation_id: str, message_id: str) -> Message | None:
        """None also if it is not theirs to read."""
        if not (conversation := (await self.conversations()).get(conversation_id)):
            return None
        found = await self.store.timeline.find(conversation_id, message_id, even_hidden=True)
        if not found or self.access.is_inside(conversation):
            return found
        just_after, audience = (
            TimelinePosition(found.sent_at, found.seq + 1),
            await self.access.audience_in(conversation),
        )
        return found if found in await self.store.outside_view.page(conversation_id, audience, just_after, 1) else None

    async def command(self, command: Command, within: Conversation | None = None, /, **options: object) -> str:
        """Give a chat command as an admin would there, and return its answer. Raises `Refusal`."""
        principal, group = self.access.principal, self.access.group
        at_home = replace(within or self.room.conversation, home_id=group.home_id or "")  # where their role counts
        room = replace(self.room, conversation=at_home, settings=await self.access.settings(within))
        audience = await self.access.audience()
        if within and not principal.is_owner and self.access.is_inside(within):
            audience = replace(audience, conversation_id=within.id)
        readers = await self.access.audience_in(within) if within else room.readers
        room = replace(room, group=replace(group, home_id=at_home.home_id), readers=readers)
        caller = CommandCaller(
            ChannelInfo.of(at_home),
            principal.member,
            principal.role,
            self.now,
            role_ids=frozenset(),
            languages=self.languages,
        )
        call = Call(caller, self.services, self.texts, room, known_audience=audience)
        return (await run_command(command, call, options)).text
