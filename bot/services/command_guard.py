"""Applies a group's `/access` rules and cooldowns to commands, and to the dashboard actions that do the same things."""

import contextlib
from collections.abc import AsyncIterator

from cachetools import FIFOCache

from bot.chat.admission.access.checker import AccessChecker, Denial
from bot.services.actor import Actor
from bot.services.command_spec import CommandSpec
from locales import Refusal

REFUSALS_KEPT = 1000


class CommandGuard:
    """Checks commands against the access rules, and remembers each member's last refusal for `/why`."""

    def __init__(self, access_checker: AccessChecker) -> None:
        self._access_checker = access_checker
        self._refused: FIFOCache[tuple[str, str], tuple[int, Denial]] = FIFOCache(REFUSALS_KEPT)

    async def check(self, actor: Actor, command: CommandSpec) -> Denial | None:
        if not command.obeys_rules:
            return None
        denial = await self._access_checker.check_command(
            actor.room, actor.asker, command.path, needs_grant=command.needs_grant
        )
        return denial or (await self._access_checker.check_chat(actor.room, actor.asker) if command.is_paid else None)

    async def require(self, actor: Actor, command: CommandSpec) -> None:
        if denial := await self.check(actor, command):
            raise self.refusal(actor, denial)

    async def require_persona(self, actor: Actor, persona_id: str) -> None:
        if denial := await self._access_checker.check_persona(actor.room, actor.asker, persona_id):
            raise self.refusal(actor, denial)

    async def admit_model_call(self, actor: Actor) -> None:
        """Do for a command that turns out to call a model what `is_paid` does for one that says so beforehand."""
        checker, room, asker = self._access_checker, actor.room, actor.asker
        if denial := await checker.check_chat(room, asker) or await checker.start_cooldowns(room, asker, actor.at):
            raise self.refusal(actor, denial)

    @contextlib.asynccontextmanager
    async def with_cooldowns(self, actor: Actor) -> AsyncIterator[None]:
        """Start the actor's cooldowns, and take them back if the command is refused after all."""
        if denial := await self._access_checker.start_cooldowns(actor.room, actor.asker, actor.at):
            raise self.refusal(actor, denial)
        try:
            yield
        except Refusal:
            await self._access_checker.cancel_cooldowns(actor.room, actor.asker, actor.at)
            raise

    def refusal(self, actor: Actor, denial: Denial) -> Refusal:
        """Remember the denial for `/why`, and return the refusal to raise."""
        self._refused[actor.room.id, actor.member.id] = actor.at, Denial(denial.disposition, denial.rule)
        return Refusal("commands.errors.denied", reason=denial.explain(actor.texts))

    def last_refusal(self, actor: Actor, since: int) -> Denial | None:
        at, denial = self._refused.get((actor.room.id, actor.member.id), (0, None))
        return denial if at >= since else None
