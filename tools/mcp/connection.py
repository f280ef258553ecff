"""Manages the connection to one MCP server: opened on demand, closed when idle, retried with back-off."""

import asyncio
import contextlib
import importlib
import logging
import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import anyio

from locales import Refusal, Texts
from tools.mcp.endpoints import McpServerEndpoint, McpStdioEndpoint
from tools.mcp.listing import McpToolDeclaration, McpToolListing, make_listing

if TYPE_CHECKING:
    from tools.mcp.session import McpSession, McpToolResult

log = logging.getLogger(__name__)
GRACE_SECONDS = 4.0  # from the start of an attempt, turns wait this long for it
ANSWER_SECONDS, PROGRAM_SECONDS = 15.0, 90.0  # to connect and list; a program may have to download itself first
# Milliseconds.
FIRST_PAUSE, LONGEST_PAUSE = 5_000, 900_000
STEADY_AFTER = 60_000  # a connection that breaks sooner counts as a failed attempt
LISTING_LIFETIME = 300_000


class McpConnection:
    """Keeps a session with one MCP server, and remembers its tools or why it is down.

    One task of its own opens and closes each session, as the SDK's cancel scopes demand. Others only signal it.
    """

    def __init__(self, name: str, locate: Callable[[], McpServerEndpoint], clock: Callable[[], int]) -> None:
        """`locate` is asked at each attempt, and may raise `Refusal`."""
        self.name, self._locate, self._clock = name, locate, clock
        self.listing: McpToolListing | None = None  # outlasts an idle session, but not a failure
        self.fault: Refusal | None = None
        self.last_used_at = clock()
        self._declared: list[McpToolDeclaration | None] | None = None
        self._session: McpSession | None = None
        self._task: asyncio.Task[None] | None = None
        self._scope: anyio.CancelScope | None = None
        self._ready, self._needs_listing = asyncio.Event(), asyncio.Event()
        self._failures, self._retry_at, self._listed_at, self._grace_ends = 0, 0, 0, 0.0
        self._is_closed = False

    @property
    def is_connecting(self) -> bool:
        """Whether its tools are not known yet, and its last attempt did not fail."""
        return not self.listing and not self._failures

    def describe(self, texts: Texts) -> str:
        if self.fault:
            return texts("mcp.state.down", reason=self.fault.explain(texts))
        return self.listing.describe(texts) if self.listing else texts("mcp.state.connecting")

    def refresh(self, *, recheck: bool = False) -> None:
        """Begin to connect, or to list the tools anew, if that is due."""
        now = self.last_used_at = self._clock()
        if not self._task and now >= self._retry_at and not self._is_closed:
            self._scope = anyio.CancelScope()
            self._task = asyncio.create_task(self._run(self._scope))
        elif self._session and self._ready.is_set() and (recheck or now - self._listed_at > LISTING_LIFETIME):
            self._needs_listing.set()
        else:
            return
        self._ready.clear()
        self._grace_ends = asyncio.get_running_loop().time() + GRACE_SECONDS

    async def wait(self) -> None:
        """Wait for the outcome of what `refresh` began."""
        if self._task:
            await self._ready.wait()

    async def wait_briefly(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout_at(self._grace_ends):
                await self.wait()

    async def call(self, tool: str, arguments: Mapping[str, Any]) -> "McpToolResult":
        await self.wait()  # it may be closing
        self.refresh()
        await self.wait()
        if not self._session:
            raise self.fault or Refusal("mcp.fault.closed")
        try:
            return await self._session.call(tool, arguments)
        except (Refusal, asyncio.CancelledError):
            if self._session:
                self.refresh(recheck=True)  # that tells whether the call failed, or the server
            raise

    async def close(self, *, permanently: bool = True) -> None:
        self._is_closed |= permanently
        if self._task and self._scope:
            self._session = None
            self._ready.clear()
            self._scope.cancel()
            await asyncio.wait([self._task])

    async def _run(self, scope: anyio.CancelScope) -> None:
        began = self._clock()
        try:
            with scope:
                await self._serve(self._locate(), await _load_sdk())
        except TimeoutError:
            self._note_failure(Refusal("mcp.fault.timeout"), began)
        except Refusal as fault:
            self._note_failure(fault, began)
        finally:
            self._task = self._session = None
            self._ready.set()

    async def _serve(self, endpoint: McpServerEndpoint, new_session: "type[McpSession]") -> None:
        seconds, session = (
            PROGRAM_SECONDS if isinstance(endpoint, McpStdioEndpoint) else ANSWER_SECONDS,
            new_session(endpoint),
        )
        with anyio.fail_after(seconds) as limit:
            async with session.opened():
                while True:
                    self._note_success(session, await session.declarations())
                    limit.deadline = math.inf
                    await self._needs_listing.wait()
                    limit.deadline = anyio.current_time() + ANSWER_SECONDS

    def _note_success(self, session: "McpSession", declared: list[McpToolDeclaration | None]) -> None:
        if not self.listing or declared != self._declared:
            self.listing, self._declared = make_listing(self.name, declared), declared
        self._session, self.fault, self._listed_at = session, None, self._clock()
        self._needs_listing.clear()
        self._ready.set()

    def _note_failure(self, fault: Refusal, began: int) -> None:
        now = self._clock()
        self._failures = 0 if self._session and now - began > STEADY_AFTER else self._failures + 1
        pause = min(FIRST_PAUSE << (self._failures - 1), LONGEST_PAUSE) if self._failures else 0
        self.listing, self.fault, self._retry_at = None, fault.with_traceback(None), now + pause
        log.warning("mcp_server_down", extra={"fields": {"server": self.name, "fault": fault.key, "pause_ms": pause}})


async def _load_sdk() -> "type[McpSession]":
    """Import the SDK on a thread, since that takes about a second."""
    try:
        module = await asyncio.to_thread(importlib.import_module, "tools.mcp.session")
    except ImportError:
        raise Refusal("mcp.fault.no_extra") from None
    session: type[McpSession] = module.McpSession
    return session
