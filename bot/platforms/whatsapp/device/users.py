"""Matches up a WhatsApp user's two addresses: the phone number, and the LID that hides it."""

import contextlib
from dataclasses import dataclass

from bot.core.platform.errors import PlatformError
from bot.memory.member_merging import merge_members
from bot.platforms.whatsapp.device.connection import WhatsAppDeviceConnection, addresses, to_jid
from bot.platforms.whatsapp.identity import DEVICE, phone_number, qualified
from repositories.storage import Storage

OTHER_ADDRESS = "whatsapp_other_address:{}"


@dataclass(frozen=True, slots=True)
class WhatsAppUser:
    """One person's known addresses. Their member id is the phone's once that is known, and until then the LID's."""

    addresses: tuple[str, ...]  # the phone's first

    @property
    def ids(self) -> list[str]:
        return [qualified(DEVICE, each) for each in self.addresses]

    @property
    def id(self) -> str:
        return self.ids[0]


class WhatsAppUserResolver:
    """Finds a user's other address, and merges what was stored under either into one member."""

    def __init__(self, connection: WhatsAppDeviceConnection, storage: Storage) -> None:
        self._connection, self._storage = connection, storage

    async def identify(self, *known: str) -> WhatsAppUser:
        """Find the user from any of their addresses, the surest first. Nothing is stored."""
        found = [*known, *await self._other_address(known[0])] if len(set(known)) == 1 else known
        phones, lids = ([each for each in found if bool(phone_number(each)) is wanted] for wanted in (True, False))
        return WhatsAppUser((*phones[:1], *lids[:1]))

    def direct_chat(self, user: WhatsAppUser) -> str:
        """Return the id of their direct chat, which keeps the id under which it was mapped."""
        directory = self._storage.directory
        return min(user.ids, key=lambda each: (not directory.mapping(each), not directory.was_ever_mapped(each)))

    async def is_a_member_somewhere(self, user: WhatsAppUser) -> bool:
        return any([await self._storage.directory.groups_of(each) for each in user.ids])

    async def remember(self, user: WhatsAppUser) -> None:
        """Keep the pair of addresses, and bring what is stored under an earlier id to the present one."""
        if len(user.addresses) != 2:
            return
        state, (phone, lid) = self._storage.state, user.addresses
        if (earlier_phone := await state.get(OTHER_ADDRESS.format(lid))) == phone:
            return
        for earlier in filter(None, (lid, earlier_phone)):
            await merge_members(self._storage, qualified(DEVICE, earlier), user.id)
        await state.put(OTHER_ADDRESS.format(phone), lid)
        await state.put(OTHER_ADDRESS.format(lid), phone)  # last, so that a merge which was cut short is done again

    async def _other_address(self, known: str) -> list[str]:
        if kept := await self._storage.state.get(OTHER_ADDRESS.format(known)):
            return [kept]
        with contextlib.suppress(PlatformError):  # whatsmeow's own records, which last as long as the pairing
            if phone_number(known):
                return addresses(await self._connection.call(lambda client: client.get_lid_from_pn(to_jid(known))))
            return addresses(await self._connection.call(lambda client: client.get_pn_from_lid(to_jid(known))))
        return []
