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
from repositories.groups.identities import NAME_ONLY, TiedName


@dataclass(frozen=True)
class AdminScope:
    """The conversations that a principal may know of, and the people who have spoken in them.

    Besides those whose memory they can read, these are the ones that `/group audience` lets them change: a channel that
    they can open on its platform though it is declared restricted, and one that is known only from an imported file.
    """

    access: GroupAccess
    conversations: Mapping[str, Conversation]  # by id, in the order of their names
    changeable: frozenset[str]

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
        return cls(access, {each.id: each for each in by_name if each.id in known}, changeable)

    def find(self, conversation_id: str) -> Conversation:
        if conversation_id not in self.conversations:
            raise Refusal("dashboard.errors.no_such_conversation")
        return self.conversations[conversation_id]

    async def people(self) -> KnownPeople:
        """Those who have spoken there, the most active first, and a signed-in admin themselves."""
        principal = self.access.principal
        authors = await self.access.store.identities.authors(await self.access.audience(), self._kept_apart())
        members = {each.id: each.member for each in authors}
        if principal.read_access:
            members.setdefault(principal.member.id, principal.member)
        return KnownPeople(list(members.values()), [each for each in authors if each.id.startswith(NAME_ONLY)])

    async def tied_names(self) -> list[TiedName]:
        return await self.access.store.identities.tied_names(await self.access.audience(), self._kept_apart())

    def _kept_apart(self) -> list[str]:
        """Those of which their audience in the whole group sees nothing. The owner's sees everything."""
        if self.access.principal.is_owner:
            return []
        return [each.id for each in self.conversations.values() if each.reach == "restricted"]
