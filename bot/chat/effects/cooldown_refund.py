"""Gives back the cooldowns that a message started, if the bot then chose to say nothing."""

from dataclasses import dataclass

from bot.chat.admission.access.askers import Asker
from bot.chat.admission.access.checker import AccessChecker
from bot.chat.generation.run import Outcome
from repositories.records import TurnState


@dataclass(frozen=True)
class CooldownRefund:
    """Keeps a remark that got no answer from blocking the question that follows it."""

    access_checker: AccessChecker

    async def __call__(self, outcome: Outcome) -> None:
        room, record = outcome.turn.room, outcome.turn.record
        if outcome.draft.ending is TurnState.SILENT and not (record.follows_on or record.round.waiting):
            for question in record.questions:
                await self.access_checker.cancel_cooldowns(room, Asker(question.author, record.role), question.sent_at)
