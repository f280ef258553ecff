"""The one rule for where a stored item may show."""

from dataclasses import dataclass

NO_HORIZON = 2**62


def visible(table: str) -> str:
    """SQL that holds if the row's origin is here, or was open when it was written and is open now.

    `table` has the columns `conversation_id` and `was_open`. Bind `Audience.params` with it.
    """
    return f"""(:sees_all = 1 OR {table}.conversation_id = :here OR ({table}.was_open = 1 AND EXISTS (
        SELECT 1 FROM conversations origin
        WHERE origin.group_id = :group AND origin.id = {table}.conversation_id AND origin.is_open = 1)))"""


@dataclass(frozen=True, slots=True)
class Audience:
    """Who is looking: the readers of one conversation, or with None the operator, who holds the database itself."""

    conversation_id: str | None
    horizon: int = NO_HORIZON  # a reply that is redone knows nothing of the messages after this one
    persona_id: str | None = None  # in its turn. People see the facts of every persona

    @property
    def params(self) -> dict[str, object]:
        here = self.conversation_id
        return {"here": here or "", "sees_all": int(here is None), "horizon": self.horizon}
