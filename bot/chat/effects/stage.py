"""Runs the effects that follow a turn. One that fails is logged, and the others still run."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, dataclass

from bot.chat.delivery.polls import take_down_swiped_polls
from bot.chat.generation.run import Outcome
from bot.core.log import Log
from bot.providers.errors import ModelErrorKind
from locales import Texts
from repositories.spending.records import Payer

log = Log(__name__)
EFFECT_SECONDS = 10  # the conversation's next turn is waiting
Effect = Callable[[Outcome], Awaitable[None]]


async def apply_effects(effects: Sequence[Effect], outcome: Outcome) -> None:
    after_a_redo = [_undo_polls] if outcome.turn.record.redo else []
    for effect in after_a_redo if outcome.turn.is_swipe else [*after_a_redo, *effects]:
        try:
            async with asyncio.timeout(EFFECT_SECONDS):
                await effect(outcome)
        except Exception:
            log.exception("effect_failed", effect=effect, turn=outcome.turn.id)


async def _undo_polls(outcome: Outcome) -> None:
    await take_down_swiped_polls(outcome.turn)


@dataclass(frozen=True)
class TurnLogger:
    """Logs how each turn ended, with advice for the operator if the model failed."""

    operator_texts: Texts

    async def __call__(self, outcome: Outcome) -> None:
        turn, draft = outcome.turn, outcome.draft
        where = {"conversation": turn.room.id, "turn": turn.id, "model": turn.model.name}
        if error := outcome.error:
            log.error("turn_failed", advice=error.advice(self.operator_texts), fault=error.kind, **where)
        else:
            log.info(
                "turn_ended",
                state=draft.ending,
                failure=draft.failure,
                **where,
                **asdict(outcome.usage),
                text=draft.text,
            )


class ModelHealth:
    """Remembers how the last request to the model went, for `/status`."""

    def __init__(self) -> None:
        self.fault: ModelErrorKind | None = None

    async def __call__(self, outcome: Outcome) -> None:
        if outcome.draft.failure and not outcome.error:  # such as a budget's refusal, which says nothing of the model
            return
        if outcome.turn.model.current.payer is Payer.OPERATOR:  # other groups must not see faults of a group's key
            self.fault = outcome.error.kind if outcome.error else None
