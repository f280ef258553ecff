"""Starts and checks WhatsApp's linked device."""

from typing import TYPE_CHECKING

from bot.platforms.whatsapp.device.library import load_neonize
from bot.platforms.whatsapp.device.session import Session
from init.environment import Environment
from init.platforms.supervisor import PlatformDependencies
from init.wiring.assemble import Bot
from locales import SetupError, Texts

if TYPE_CHECKING:
    from bot.platforms.whatsapp.device.transport import LinkedDevice


class DeviceTransport:
    def __init__(self, device: "LinkedDevice") -> None:
        self._device, self.platform = device, device.platform

    async def run(self, bot: Bot) -> None:
        await self._device.listen(bot.intake, bot.door)

    async def close(self) -> None:
        """`run` disconnects as it ends."""


def transport(site: PlatformDependencies) -> DeviceTransport:
    environment, session = site.environment, _usable_session(site.environment)
    from bot.platforms.whatsapp.device.transport import DeviceOptions, LinkedDevice

    return DeviceTransport(LinkedDevice(DeviceOptions(session, environment.bot_name, environment.owners), site.storage))


async def check(environment: Environment, texts: Texts) -> str:
    """It does not connect: that would push a running Kith off the session, and swallow its messages."""
    return texts("whatsapp_device.doctor", number=_usable_session(environment).number)


def _usable_session(environment: Environment) -> Session:
    session = Session(environment.data_dir)
    if not session.is_usable:
        raise SetupError("whatsapp_device.logged_out")
    load_neonize()
    return session
