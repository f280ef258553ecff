"""Tracks the names, members and admins of the WhatsApp groups that the number is in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from neonize.proto import Neonize_pb2 as wire

from bot.core.messages import ChannelInfo, ChatWorkspace
from bot.platforms.whatsapp.device.connection import WhatsAppDeviceConnection, addresses, to_jid
from bot.platforms.whatsapp.identity import DEVICE, qualified


@dataclass(frozen=True)
class WhatsAppGroupInfo:
    """One WhatsApp group's name, members and admins, as WhatsApp last reported them."""

    channel: ChannelInfo
    members: Mapping[str, list[str]]  # all of a member's addresses, by each of them
    admins: frozenset[str]
    description: str = ""

    def has(self, any_of: Iterable[str]) -> bool:
        return any(each in self.members for each in any_of)


def chat_channel(chat_id: str, name: str, *, is_direct: bool = False) -> ChannelInfo:
    return ChannelInfo(chat_id, name, ChatWorkspace(chat_id, name), is_public=True, is_direct=is_direct)


class WhatsAppGroupCache:
    """Holds each group's info, and asks WhatsApp for what it lacks.

    Asking raises `PlatformError`: `PlatformRefused` if the number is not in the group.
    """

    def __init__(self, connection: WhatsAppDeviceConnection) -> None:
        self._connection = connection
        self._infos: dict[str, WhatsAppGroupInfo] = {}

    async def group_info(self, group: str) -> WhatsAppGroupInfo:
        if known := self._infos.get(group):
            return known
        return self.remember(await self._connection.call(lambda client: client.get_group_info(to_jid(group))))

    async def reload(self) -> list[WhatsAppGroupInfo]:
        self._infos.clear()
        joined = await self._connection.call(lambda client: client.get_joined_groups())
        return [self.remember(info) for info in joined if not info.GroupParent.IsParent]  # a community has no chat

    def known(self, group: str) -> WhatsAppGroupInfo | None:
        return self._infos.get(group)

    def forget(self, group: str) -> None:
        self._infos.pop(group, None)

    def remember(self, info: wire.GroupInfo) -> WhatsAppGroupInfo:
        [group], members, admins = addresses(info.JID), dict[str, list[str]](), set[str]()
        for participant in info.Participants:
            theirs = addresses(participant.JID, participant.PhoneNumber, participant.LID)
            members |= dict.fromkeys(theirs, theirs)
            admins.update(theirs if participant.IsAdmin or participant.IsSuperAdmin else ())
        channel = chat_channel(qualified(DEVICE, group), info.GroupName.Name or info.JID.User)
        self._infos[group] = WhatsAppGroupInfo(channel, members, frozenset(admins), info.GroupTopic.Topic)
        return self._infos[group]
