"""Works out which of a group's conversations and people a dashboard page may name or count."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from bot.core.platform.web_chat import web_home_id
from bot.memory.name_linking import KnownPeople
from bot.web.group_access import GroupAccess
from locales import Refusal
from repositories.audience.predicate import AccessLevel
from repositories.groups.conversations import Conversation
from repositories.groups.identities import TiedName
from repositories.records import AuthorKind
from repositories.search.listing_sql import MessageScope


@dataclass(frozen=True)
class AdminScope:
    """The conversations that a principal may know of, and the people who have spoken in them.

    Besides those whose memory they can read, these are the ones that `/group audience` lets them change: a channel that
    they can open on its platform though it is declared restricted, and one that is known only from an imported file.
    """

    access: GroupAccess
    conversations: Mapping[str, Conversation]  # by id, in the order of their names
    changeable: frozenset[str]
    is_whole: bool  # no conversation of the group is closed to them

    @classmethod
    async def of(cls, access: GroupAccess) -> Self:
        principal, repository = access.principal, access.store.conversations
        audience = principal.read_access.audience if principal.read_access else await access.audience()
        permitted, everything = await repository.permitted_to(audience), await repository.all()
        changeable = frozenset(
            each.id
            for each in everything
            if principal.is_owner or each.id in permitted or each.access is AccessLevel.IMPORTED
        )
        known = changeable.union(each.id for each in await access.conversations()) - {web_home_id(access.group.id)}
        by_name = sorted(everything, key=lambda each: each.name.casefold())
        is_whole = all(each.id in changeable or access.is_inside(each) for each in everything)
        return cls(access, {each.id: each for each in by_name if each.id in known}, changeable, is_whole)

    def find(self, conversation_id: str) -> Conversation:
        if conversation_id not in self.conversations:
            raise Refusal("dashboard.errors.no_such_conversation")
        return self.conversations[conversation_id]

    async def people(self) -> KnownPeople:
        """Return who has spoken in the readable conversations, the latest first, and then the signed-in admin.

        If no conversation is closed to the principal, these are followed by the rest, such as those who opted out.
        """
        principal, store, messages = self.access.principal, self.access.store, await self._messages()
        found = [each for each in await store.listing.speakers(messages) if each.kind is AuthorKind.PERSON]
        found += [principal.member] if principal.read_access else []
        found += await store.identities.people() if self.is_whole else []
        return KnownPeople(
            list({each.id: each for each in found}.values()), await store.identities.unlinked_authors(messages)
        )

    async def tied_names(self) -> list[TiedName]:
        return await self.access.store.identities.tied_names(await self._messages())

    async def _messages(self) -> MessageScope:
        inside = [
            key for key, each in self.conversations.items() if key in self.changeable or self.access.is_inside(each)
        ]
        return MessageScope(await self.access.audience(), list(self.conversations), inside)
