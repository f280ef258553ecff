"""Tracks a round: the turns of several personas that answer the same questions, one after another.

Each turn is opened in the transaction that ends the one before, so a restart finds exactly one of them to go on with.
"""

import secrets
from dataclasses import astuple, dataclass, replace

import orjson

from repositories.db.database import Transaction
from repositories.records import DEFAULT_PERSONA, TurnState


@dataclass(frozen=True, slots=True)
class PersonaRound:
    """The state of a round at one of its turns: the ids of the personas that speak now, wait, and have spoken."""

    speaker: str = DEFAULT_PERSONA
    waiting: tuple[str, ...] = ()
    heard: tuple[str, ...] = ()
    handoffs: int = 0

    @classmethod
    def of(cls, lineup: list[str]) -> "PersonaRound":
        return cls(lineup[0], tuple(lineup[1:])) if lineup else cls()

    @classmethod
    def stored(cls, persona_id: str | None, progress: str) -> "PersonaRound":
        waiting, heard, handoffs = orjson.loads(progress) if progress else ((), (), 0)
        return cls(persona_id or DEFAULT_PERSONA, tuple(waiting), tuple(heard), handoffs)

    @property
    def params(self) -> dict[str, object]:
        progress = orjson.dumps(astuple(self)[1:]).decode() if self.waiting or self.heard else ""
        return {"persona": None if self.speaker == DEFAULT_PERSONA else self.speaker, "round": progress}

    def handed_to(self, persona_id: str) -> "PersonaRound":
        return replace(self, waiting=(*self.waiting, persona_id), handoffs=self.handoffs + 1)

    def moved_on(self) -> "PersonaRound | None":
        if not self.waiting:
            return None
        return PersonaRound(self.waiting[0], self.waiting[1:], (*self.heard, self.speaker), self.handoffs)


async def open_next_turn(tx: Transaction, after_turn_id: str, following: PersonaRound, now: int) -> None:
    """Open the round's next turn. It has the same horizon, and beyond that sees only the earlier replies."""
    await tx.execute(
        """INSERT INTO turns (id, group_id, conversation_id, state, horizon_at, horizon_seq, window_at, window_seq,
                              lead_id, persona_id, round, attempts, created_at)
           SELECT :turn, group_id, conversation_id, :pending, horizon_at, horizon_seq, window_at, window_seq,
                  COALESCE(lead_id, id), :persona, :round, 0, :now
           FROM turns WHERE group_id = :group AND id = :after""",
        turn=secrets.token_hex(8),
        after=after_turn_id,
        pending=TurnState.PENDING,
        now=now,
        **following.params,
    )
