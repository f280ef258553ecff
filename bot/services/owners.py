"""Finds the direct chats in which the installation's owners can be told something."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from bot.core.messages import network_of, platform_of
from bot.core.platform.protocol import HasAccountOwner, Platform, TextCommandPlatform


@dataclass(frozen=True)
class ReachableOwner:
    """An owner of the installation, with the running platform on which they can be sent a direct message."""

    id: str
    platform: HasAccountOwner | TextCommandPlatform

    async def direct_chat(self) -> str:
        """The id of the direct chat with them. Raises `PlatformError`."""
        if isinstance(self.platform, HasAccountOwner):
            return await self.platform.open_direct_chat(self.id)
        return self.platform.direct_chat(self.id)


@dataclass(frozen=True)
class OwnerResolver:
    """Matches the installation's owners to the platforms that run in this process."""

    configured: Collection[str]
    platforms: Mapping[str, Platform]

    def reachable(self) -> list[ReachableOwner]:
        """Return those of `OWNER_IDS` whose platform runs here, and the owner of the bot's account."""
        found: dict[str, ReachableOwner] = {}
        # A phone number may be on both WhatsApp transports. The later one wins, and has no reply window.
        for platform in sorted(self.platforms.values(), key=lambda each: not each.traits.reply_window):
            ids = [each for each in self.configured if network_of(platform_of(each)) == network_of(platform.name)]
            if isinstance(platform, HasAccountOwner) and platform.owner_id:
                found |= {each: ReachableOwner(each, platform) for each in (*ids, platform.owner_id)}
            elif isinstance(platform, TextCommandPlatform):
                found |= {each: ReachableOwner(each, platform) for each in ids}
        return list(found.values())
