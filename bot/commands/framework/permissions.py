"""Holds commands to the access rules, and remembers the last refusal of each member for `/why`."""

import contextlib
from collections import OrderedDict
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from bot.chat.admission.access.checker import AccessChecker, Denial
from locales import Refusal

if TYPE_CHECKING:
    from bot.commands.framework.call import Call
    from bot.commands.framework.declaration import Command

REFUSALS_KEPT = 1000


class CommandGuard:
    def __init__(self, access_checker: AccessChecker) -> None:
        self._access_checker = access_checker
        self._refused = OrderedDict[tuple[str, str], tuple[int, Denial]]()

    async def check(self, command: "Command", call: "Call") -> Denial | None:
        if not call.mapped_room or not command.obeys_rules:
            return None
        denial = await self._access_checker.check_command(call.room, call.asker, command.path)
        return denial or (await self._access_checker.check_chat(call.room, call.asker) if command.is_paid else None)

    async def check_persona(self, call: "Call", persona_id: str) -> Denial | None:
        return await self._access_checker.check_persona(call.room, call.asker, persona_id)

    @contextlib.asynccontextmanager
    async def paying(self, call: "Call") -> AsyncIterator[None]:
        """Starts the caller's cooldowns, and takes them back if the command is refused after all."""
        if denial := await self._access_checker.start_cooldowns(call.room, call.asker, call.caller.at):
            raise self.refusal(call, denial)
        try:
            yield
        except Refusal:
            await self._access_checker.cancel_cooldowns(call.room, call.asker, call.caller.at)
            raise

    def refusal(self, call: "Call", denial: Denial) -> Refusal:
        self._refused[_key(call)] = call.caller.at, Denial(denial.disposition, denial.rule)
        self._refused.move_to_end(_key(call))
        if len(self._refused) > REFUSALS_KEPT:
            self._refused.popitem(last=False)
        return Refusal("commands.errors.denied", reason=denial.explain(call.texts))

    def last_refusal(self, call: "Call", since: int) -> Denial | None:
        at, denial = self._refused.get(_key(call), (0, None))
        return denial if at >= since else None


def _key(call: "Call") -> tuple[str, str]:
    return call.caller.channel.id, call.caller.member.id
