"""Bundles the parts of the running bot that the web handlers use."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from bot.core.platform.web_chat import WebChatBackend, web_home_id
from bot.services.container import Services
from bot.web.authentication import Authenticator, Principal
from bot.web.group_access import GroupAccess
from locales import Catalog, Refusal
from repositories.groups.group import Group, new_group_id
from repositories.storage import Storage


@dataclass(frozen=True)
class WebBackend:
    """The storage, services, authenticator and web chat that the API, the dashboard and MCP share."""

    storage: Storage
    services: Services
    catalog: Catalog
    authenticator: Authenticator
    chat: WebChatBackend
    platforms_running: Callable[[], Mapping[str, bool]]  # of those that are set up, by name

    async def group_access(self, principal: Principal, group_id: str) -> GroupAccess:
        return await GroupAccess.begin(principal, group_id, self.storage, self.services.clock)

    async def create_group(self, name: str) -> Group:
        """Create a group for the owner. Its workspace is the web, so its web chats are open."""
        if any(group.name.casefold() == name.casefold() for group in await self.storage.directory.groups()):
            raise Refusal("api.errors.name_taken")
        group_id = new_group_id()
        return await self.storage.group(group_id).profile.ensure(name, web_home_id(group_id), self.services.clock())
