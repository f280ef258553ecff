"""Links this installation to a phone, for `kith whatsapp pair`."""

import asyncio
import contextlib
import io
from collections.abc import Callable
from dataclasses import dataclass

import segno
from neonize.proto import Neonize_pb2 as wire
from neonize.utils.enum import ClientType

from bot.core.platform.errors import PlatformError
from bot.platforms.whatsapp.device.connection import (
    ConnectionEnded,
    PairingQrCode,
    WhatsAppDeviceConnection,
    raise_if_rejected,
)
from bot.platforms.whatsapp.device.session import WhatsAppSessionFiles
from locales import SetupError, Texts

OFFER_SECONDS = 180  # WhatsApp's codes run out sooner, and neonize does not pass that on
FIRST_LOGIN_SECONDS = 30


@dataclass(frozen=True)
class WhatsAppPairingFlow:
    """Shows a code, waits for the phone to accept it, and records the paired number."""

    session: WhatsAppSessionFiles
    connection: WhatsAppDeviceConnection
    show: Callable[[str], None]
    texts: Texts

    async def run(self, phone: str | None) -> None:
        """Pair by a code to type if `phone` is given, and otherwise by a QR code. Raises `SetupError`."""
        self.session.reset()
        async with self.connection.opened() as events:
            try:
                async with asyncio.timeout(OFFER_SECONDS):
                    self.session.note_paired(await self._offer(events, phone))
            except TimeoutError:  # also for an account that needs a passkey, since neonize passes on no such event
                raise SetupError("whatsapp_device.pair.expired") from None
            with contextlib.suppress(TimeoutError):  # the phone goes on waiting until the device has logged in
                async with asyncio.timeout(FIRST_LOGIN_SECONDS):
                    while not isinstance(event := await events.get(), wire.Connected | ConnectionEnded):
                        raise_if_rejected(event)

    async def _offer(self, events: asyncio.Queue[object], phone: str | None) -> str:
        """Show codes until one is used, and return the number that accepted."""
        has_a_code = False
        while True:
            raise_if_rejected(event := await events.get())
            match event:
                case PairingQrCode(content) if not phone:
                    self.show(self.texts("whatsapp_device.pair.scan", code=_render_qr_code(content)))
                case PairingQrCode() if phone and not has_a_code:  # it is the sign that WhatsApp is ready to be asked
                    self.show(self.texts("whatsapp_device.pair.type", code=await self._code_for(phone)))
                    has_a_code = True
                case wire.PairStatus(Status=wire.PairStatus.SUCCESS):
                    return event.ID.User
                case wire.PairStatus(Error=cause) | wire.ConnectFailure(Message=cause) | ConnectionEnded(cause):
                    raise SetupError("whatsapp_device.pair.failed", cause=cause)

    async def _code_for(self, phone: str) -> str:
        try:
            return await self.connection.call(
                lambda client: client.PairPhone(phone, show_push_notification=True, client_type=ClientType.CHROME)
            )
        except PlatformError as error:
            raise SetupError("whatsapp_device.pair.failed", cause=error) from None


def _render_qr_code(content: bytes) -> str:
    drawing = io.StringIO()
    segno.make_qr(content).terminal(drawing, compact=True)
    return drawing.getvalue()
