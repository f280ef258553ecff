"""Holds an admin's request to add an MCP server, also while it waits for a token that must come by direct message."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from locales import Refusal
from tools.guard import parse_url
from tools.mcp.endpoints import SERVER_NAME

TOKEN = re.compile(r"[!-~]{1,4000}")
WAIT_MINUTES = 15


@dataclass(frozen=True, repr=False)
class AddMcpServerRequest:
    """A validated request to add an MCP server to a group, with its token if it needs one."""

    group_id: str
    name: str
    url: str
    is_fetcher: bool
    token: str | None = None

    def __post_init__(self) -> None:
        if not SERVER_NAME.fullmatch(self.name):
            raise Refusal("mcp.bad_name")
        if parse_url(self.url).userinfo:
            raise Refusal("mcp.password_in_url")

    def with_token(self, typed: str) -> "AddMcpServerRequest":
        if not TOKEN.fullmatch(token := re.sub(r"(?i)^bearer\s+", "", typed)):
            raise Refusal("mcp.bad_token")
        return replace(self, token=token)


class PendingMcpServerRequests:
    """Keeps each member's latest request until its token arrives, for `WAIT_MINUTES` and only in memory."""

    def __init__(self, clock: Callable[[], int]) -> None:
        self._clock = clock
        self._waiting: dict[str, tuple[AddMcpServerRequest, int]] = {}

    def expect(self, member_id: str, request: AddMcpServerRequest) -> None:
        self._expire()
        self._waiting[member_id] = (request, self._clock() + WAIT_MINUTES * 60_000)

    def request_of(self, member_id: str) -> AddMcpServerRequest:
        self._expire()
        if member_id not in self._waiting:
            raise Refusal("mcp.no_token_awaited")
        return self._waiting[member_id][0]

    def finish(self, member_id: str) -> None:
        self._waiting.pop(member_id, None)

    def _expire(self) -> None:
        now = self._clock()
        self._waiting = {member: each for member, each in self._waiting.items() if each[1] > now}
