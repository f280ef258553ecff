"""What the API and the dashboard work with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from bot.commands.call import Services
from bot.core.streams import Chat
from bot.web.visit import Visit
from bot.web.visitors import Doorkeeper, Visitor
from locales import Catalog
from repositories.storage import Storage


@dataclass(frozen=True)
class Backend:
    storage: Storage
    services: Services
    catalog: Catalog
    doorkeeper: Doorkeeper
    chat: Chat
    platforms_running: Callable[[], Mapping[str, bool]]  # of those that are set up, by name

    async def visit(self, visitor: Visitor, group_id: str) -> Visit:
        return await Visit.begin(visitor, group_id, self.storage, self.services.clock)
