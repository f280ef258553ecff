"""Defines how a platform is declared, built in or not, and what it is given to start with."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from bot.core.clock import Clock
from bot.core.platform.protocol import Platform
from bot.plugins.platform_inbox import PlatformInbox
from locales import Texts
from repositories.installation.state import InstallationStateRepository

if TYPE_CHECKING:
    from aiohttp import web


@dataclass(frozen=True)
class Variable:
    """An environment variable of a platform. It is also read from `.env`."""

    name: str
    about: str = ""  # what `kith setup` asks; without it, the variable is not asked for
    is_secret: bool = False  # it is typed unseen, and blanked in logs and errors
    default: str | None = None  # None: it is required


@dataclass(frozen=True)
class PlatformSettings:
    """What the operator has set for one platform."""

    variables: Mapping[str, str] = field(repr=False)  # those that it declared, by name
    bot_name: str
    owner_ids: frozenset[str]  # as in `pigeon:42`
    data_dir: Path
    texts: Texts


class PlatformState:
    """A platform's own strings that outlast a restart, such as a cursor. Erasure does not reach them."""

    def __init__(self, state: InstallationStateRepository, platform: str) -> None:
        self._state, self._prefix = state, f"platform:{platform}:"

    async def get(self, key: str) -> str | None:
        return await self._state.get(self._prefix + key)

    async def put(self, key: str, value: str) -> None:
        await self._state.put(self._prefix + key, value)


@dataclass(frozen=True)
class PlatformContext:
    """What a platform is built from."""

    settings: PlatformSettings
    state: PlatformState
    clock: Clock  # it returns milliseconds since 1970, the unit of every time


class PlatformTransport(Protocol):
    """One platform's connection: it supplies the `Platform` to send with, and feeds the bot what arrives."""

    @property
    def platform(self) -> Platform: ...

    async def run(self, inbox: PlatformInbox) -> None:
        """Pass what arrives to the bot, until cancelled. Raises `SetupError` for what only the operator can mend."""

    async def close(self) -> None:
        """Called once `run` has ended, in whatever way. At shutdown the two have 2 seconds together."""


@runtime_checkable
class HasWebhook(Protocol):
    """A transport that receives its events over HTTP."""

    def webhook(self, inbox: PlatformInbox) -> Sequence["web.RouteDef"]:
        """Return the routes to mount on the HTTP server, which listens before `run` begins."""


@dataclass(frozen=True)
class PlatformSpec:
    """The declaration of a platform, from which `kith run`, `kith doctor` and `kith setup` all work."""

    name: str
    transport: Callable[[PlatformContext], PlatformTransport]  # builds it, without connecting yet
    check: Callable[[PlatformSettings], Awaitable[str]]  # returns what `kith doctor` says, or raises `SetupError`
    variables: Sequence[Variable] = ()
    title: str = ""  # without one, it is the text `operator.doctor.check.<name>`
    is_set_up: bool = False  # even though none of its variables is set
    recent_senders: Callable[[PlatformSettings], Awaitable[Mapping[str, str]]] | None = None  # names, by member id
    needs_owner: bool = False  # `kith doctor` says so if `OWNER_IDS` has nobody there
    needs_port: bool = False
    connections: Sequence[str] = ()  # the leases that a process must hold to run it; by default one, of its name

    def shown(self, texts: Texts) -> str:
        return self.title or texts(f"operator.doctor.check.{self.name}")
