"""`kith whatsapp pair` links this installation to a phone."""

import asyncio
from argparse import Namespace
from functools import partial

from bot.platforms.whatsapp.device.library import load_neonize
from bot.platforms.whatsapp.device.session import WhatsAppSessionFiles
from bot.platforms.whatsapp.identity import phone_number
from init.environment import Environment
from init.signals import on_signals
from locales import Catalog, SetupError, Texts

NUMBER_LENGTHS = range(7, 16)


async def main(arguments: Namespace, environment: Environment, catalog: Catalog) -> int:
    session, texts = WhatsAppSessionFiles(environment.data_dir), catalog.operator
    phone = None if arguments.phone is None else _international(arguments.phone)
    if session.is_usable:
        raise SetupError("whatsapp_device.pair.already", number=session.number, path=session.folder)
    await pair(session, environment.bot_name, texts, phone)
    print(texts("whatsapp_device.pair.done", number=session.number), flush=True)
    return 0


async def pair(session: WhatsAppSessionFiles, bot_name: str, texts: Texts, phone: str | None = None) -> None:
    """Show a QR code, or with `phone` a code to type, until it has been used. Raises `SetupError`."""
    load_neonize()
    from bot.platforms.whatsapp.device.connection import WhatsAppDeviceConnection
    from bot.platforms.whatsapp.device.pairing import WhatsAppPairingFlow

    show = partial(print, flush=True)
    show(texts("whatsapp_device.pair.warning"))
    pairing = WhatsAppPairingFlow(session, WhatsAppDeviceConnection(session.keys, bot_name), show, texts)
    running = asyncio.create_task(pairing.run(phone))
    with on_signals(lambda _: running.cancel()):
        await asyncio.wait([running])
    if running.cancelled():
        raise KeyboardInterrupt
    running.result()


def _international(typed: str) -> str:
    digits = phone_number(typed) or ""
    if len(digits) not in NUMBER_LENGTHS or not digits.isdigit() or digits.startswith("0"):
        raise SetupError("whatsapp_device.pair.bad_number", typed=typed)
    return digits
