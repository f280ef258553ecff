"""Bridges neonize's blocking client to our event loop.

Its own asyncio client keeps a global loop, and blocks in the default executor, which the exit waits for.
"""

import asyncio
import contextlib
import re
import secrets
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from neonize.client import NewClient
from neonize.proto import Neonize_pb2 as wire
from neonize.proto.waCompanionReg.WAWebProtobufsCompanionReg_pb2 import DeviceProps

from bot.core.platform.errors import MessageNotSent, PlatformError, PlatformRefused, PlatformUnavailable
from bot.platforms.whatsapp.identity import address
from locales import SetupError

T = TypeVar("T")
CALL_SECONDS = 90  # longer than whatsmeow's own limit on a request
CLOSE_SECONDS = 0.7  # for the calls under way, and again for the disconnection
# neonize passes on whatsmeow's errors only as text.
NOT_SENT = re.compile(r"websocket not connected|doesn't contain a device JID|rate-overlimit|error 429")
REFUSED = re.compile(r"not participating in that group|group does not exist|(?:status|error) 4\d\d")
SUBSCRIBED = (
    *(wire.Message, wire.GroupInfoEvent, wire.JoinedGroup, wire.PairStatus, wire.Connected, wire.Disconnected),
    *(wire.ConnectFailure, wire.LoggedOut, wire.ClientOutdated, wire.StreamReplaced, wire.TemporaryBan),
)


@dataclass(frozen=True)
class PairingQrCode:
    """The event that WhatsApp does not know this device, and offers a code to pair it."""

    content: bytes


@dataclass(frozen=True)
class ConnectionEnded:
    """The event that neonize's client has stopped for good, with its error if there was one."""

    cause: str


class WhatsAppDeviceConnection:
    """Runs neonize's client on threads, and offers its events as a queue and its methods as awaitable calls."""

    def __init__(self, keys: Path, device_name: str) -> None:
        self._keys, self._device_name = keys, device_name
        self._client: NewClient | None = None  # only while the Go half knows it: any other call would end the process
        self._calls: set[asyncio.Future[Any]] = set()
        self._events: asyncio.Queue[object] | None = None
        self.is_online = False

    @contextlib.asynccontextmanager
    async def opened(self) -> AsyncIterator[asyncio.Queue[object]]:
        """Connect, and give the events in order. After `Disconnected`, whatsmeow reconnects by itself."""
        loop, events = asyncio.get_running_loop(), asyncio.Queue[object]()
        properties = DeviceProps(os=self._device_name, platformType=DeviceProps.CHROME)
        path = quote(self._keys.as_posix(), safe="/:")  # it becomes a part of a `file:` URI
        client = NewClient(path, props=properties, uuid=secrets.token_hex(8))
        client._stop_finalizer.detach()  # it would disconnect again at the exit, with no deadline

        def take(event: object) -> None:
            if self._events is events:
                self._note(client, event)
                events.put_nowait(event)

        def pass_on(_: NewClient, event: object) -> None:
            with contextlib.suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(take, event)

        for kind in SUBSCRIBED:
            client.event(kind)(pass_on)
        client.qr(lambda _, content: pass_on(client, PairingQrCode(content)))
        self._events = events
        _in_thread(client.connect).add_done_callback(
            lambda done: pass_on(client, ConnectionEnded(str(done.exception() or "")))
        )
        try:
            yield events
        finally:
            self._client, self._events, self.is_online = None, None, False
            if self._calls:
                await asyncio.wait(self._calls, timeout=CLOSE_SECONDS)
            await asyncio.wait([asyncio.wrap_future(_in_thread(client.stop))], timeout=CLOSE_SECONDS)

    async def call(self, work: Callable[[NewClient], T]) -> T:
        """Run `work` on a thread, with a deadline. Raises `PlatformError`."""
        if not (client := self._client):
            raise MessageNotSent("not connected")
        self._calls.add(running := asyncio.wrap_future(_in_thread(lambda: work(client))))
        running.add_done_callback(self._call_ended)
        try:
            return await asyncio.wait_for(asyncio.shield(running), CALL_SECONDS)
        except Exception as error:  # neonize's own have no one base class
            raise _translated(error) from error

    def _call_ended(self, call: asyncio.Future[Any]) -> None:
        self._calls.discard(call)
        call.exception()  # its caller may have stopped waiting, and then a failure is of no interest

    def _note(self, client: NewClient, event: object) -> None:
        self._client = None if isinstance(event, ConnectionEnded) else client
        if isinstance(event, wire.Connected | wire.Disconnected | ConnectionEnded):
            self.is_online = isinstance(event, wire.Connected)


def raise_if_rejected(event: object) -> None:
    """Raise `SetupError` if the event is a refusal that no reconnection would mend."""
    match event:
        case wire.ClientOutdated() | wire.ConnectFailure(Reason=wire.CLIENT_OUTDATED | wire.BAD_USER_AGENT):
            raise SetupError("whatsapp_device.outdated")
        case wire.TemporaryBan() | wire.ConnectFailure(Reason=wire.TEMP_BANNED):
            raise SetupError("whatsapp_device.banned")
        case wire.StreamReplaced():
            raise SetupError("whatsapp_device.replaced")


def addresses(*jids: wire.JID) -> list[str]:
    """Return the addresses of those JIDs that are set."""
    return [address(f"{jid.User}@{jid.Server}") for jid in jids if jid.User]


def to_jid(an_address: str) -> wire.JID:
    user, _, server = an_address.partition("@")
    return wire.JID(User=user, Server=server, RawAgent=0, Device=0, Integrator=0, IsEmpty=False)


def _translated(error: Exception) -> PlatformError:
    cause = str(error) or repr(error)
    if NOT_SENT.search(cause):
        return MessageNotSent(cause)
    return PlatformRefused(cause) if REFUSED.search(cause) else PlatformUnavailable(cause)


def _in_thread(work: Callable[[], T]) -> Future[T]:
    outcome = Future[T]()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome
