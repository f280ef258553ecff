"""Keeps the answers to the playground's commands in memory.

They are never stored: one may hold a key or an invite, or quote something that is forgotten later.
"""

from dataclasses import replace

from cachetools import TTLCache

from bot.core.clock import HOUR, Clock
from bot.core.platform.web_chat import CommandUse
from repositories.storage import GroupStore

LIFETIME = HOUR
MOST_BYTES = 64 << 20  # of all groups together. A file may be a whole export
LEAST_BYTES = 64 << 10  # that an answer counts as, which limits their number
# Commands and topics whose answers tell only how the bot is set up. Any other may quote what was said or remembered.
QUOTES_NOTHING = ("help", "setup", "status", "config", "language", "reset", "stop", "persona create", "group invite")


class CommandAnswerCache:
    """Holds the latest uses of commands, each with its answer.

    An answer that may quote its group is withdrawn once any process has edited, deleted or hidden something there.
    """

    def __init__(self, clock: Clock) -> None:
        self._uses = TTLCache[tuple[str, str], CommandUse](MOST_BYTES, LIFETIME, clock, _size)

    def has(self, conversation_id: str, key: str) -> bool:
        return (conversation_id, key) in self._uses

    def put(self, use: CommandUse) -> None:
        self._uses[use.conversation_id, use.id] = use

    def drop(self, use: CommandUse) -> None:
        self._uses.pop((use.conversation_id, use.id), None)

    async def shown_to(self, store: GroupStore, conversation_id: str, viewer_id: str) -> list[CommandUse]:
        if not self._in(conversation_id):
            return []
        retraction = await store.turn_stats.last_retraction()
        for use in self._in(conversation_id):
            if use.answer and use.valid_through is not None and use.valid_through < retraction:
                self.put(replace(use, answer=None, is_withdrawn=True))
        return [use for use in self._in(conversation_id) if use.viewer_id == viewer_id or not use.is_private]

    def _in(self, conversation_id: str) -> list[CommandUse]:
        return [use for key in list(self._uses) if key[0] == conversation_id and (use := self._uses.get(key))]


def _size(use: CommandUse) -> int:
    return LEAST_BYTES + (len(use.answer.file.data) if use.answer and use.answer.file else 0)
