"""Defines the tool with which the model schedules, moves or cancels a digest for an admin."""

import re
from collections.abc import Mapping
from typing import Any, Protocol

from cachetools import LRUCache

from locales import Texts
from repositories.records import AuthorKind, Role
from tools.context import TurnContext
from tools.reminders import CANCEL
from tools.tool import Tool, ToolSpec

STILL_OFFERED = 10 * 60 * 1000  # milliseconds, since the answer to "5am or 5pm?" does not speak of a digest again
REMEMBERED_CONVERSATIONS = 1000


class DigestScheduler(Protocol):
    """The interface through which the digest tool parses a time and stores a schedule."""

    async def schedule_digest(self, turn: TurnContext, when: str) -> str:
        """Schedule a digest, and return a text that says what was understood. Raises `Refusal`."""

    async def change_digest(self, turn: TurnContext, when: str | None) -> str:
        """Move the conversation's digest, or with None cancel it, and return a text that says so. Raises `Refusal`."""


class ScheduleDigestTool(Tool):
    """The tool `schedule_digest`. It is seldom of use, so it is offered only once an admin speaks of a digest."""

    role = Role.ADMIN
    absence = "digest.tool.absence"
    has_effects = True
    mark = "digest"

    def __init__(self, texts: Texts, digests: DigestScheduler) -> None:
        self._digests = digests
        self._mentioned_at = LRUCache[str, int](REMEMBERED_CONVERSATIONS)
        when = {"type": "string", "description": texts("digest.tool.when", cancel=CANCEL)}
        moves = {"type": "boolean", "description": texts("digest.tool.moves")}
        parameters = {"type": "object", "properties": {"when": when, "moves": moves}, "required": ["when"]}
        self.spec = ToolSpec("schedule_digest", texts("digest.tool.about"), parameters)

    def assemble(self, turn: TurnContext) -> ToolSpec | None:
        if any(each.kind is not AuthorKind.PERSON for each in turn.askers):  # or a scheduled prompt could add schedules
            return None
        if re.search(turn.texts("digest.tool.cue"), turn.question, re.IGNORECASE):
            self._mentioned_at[turn.conversation_id] = turn.now
        return self.spec if turn.now - self._mentioned_at.get(turn.conversation_id, 0) <= STILL_OFFERED else None

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        when = arguments["when"]
        if when.strip().lower() == CANCEL:
            return await self._digests.change_digest(turn, None)
        if arguments.get("moves"):
            return await self._digests.change_digest(turn, when)
        return await self._digests.schedule_digest(turn, when)
