"""Starts and checks WhatsApp's linked device."""

from typing import TYPE_CHECKING

from bot.platforms.whatsapp.device.library import load_neonize
from bot.platforms.whatsapp.device.session import WhatsAppSessionFiles
from init.environment import Environment
from init.platforms.supervisor import BotInbox, PlatformDependencies
from locales import SetupError, Texts

if TYPE_CHECKING:
    from bot.platforms.whatsapp.device.linked_device import WhatsAppLinkedDevice


class WhatsAppDeviceTransport:
    """Runs the linked device under the supervisor."""

    def __init__(self, device: "WhatsAppLinkedDevice") -> None:
        self._device, self.platform = device, device.platform

    async def run(self, inbox: BotInbox) -> None:
        bot = inbox.bot
        await self._device.listen(bot.intake, bot.text_inbox)

    async def close(self) -> None:
        """Do nothing: `run` disconnects as it ends."""


def transport(deps: PlatformDependencies) -> WhatsAppDeviceTransport:
    environment, session = deps.environment, _usable_session(deps.environment)
    from bot.platforms.whatsapp.device.linked_device import WhatsAppDeviceOptions, WhatsAppLinkedDevice

    return WhatsAppDeviceTransport(
        WhatsAppLinkedDevice(WhatsAppDeviceOptions(session, environment.bot_name, environment.owners), deps.storage)
    )


async def check(environment: Environment, texts: Texts) -> str:
    """Check the session's files. Connecting would push a running Kith off the session, and swallow its messages."""
    return texts("whatsapp_device.doctor", number=_usable_session(environment).number)


def _usable_session(environment: Environment) -> WhatsAppSessionFiles:
    session = WhatsAppSessionFiles(environment.data_dir)
    if not session.is_usable:
        raise SetupError("whatsapp_device.logged_out")
    load_neonize()
    return session
