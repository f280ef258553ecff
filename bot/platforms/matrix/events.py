"""Parses Matrix events defensively, since their content is whatever some client wrote."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from repositories.db.database import storable

MESSAGE, STICKER, REDACTION, MEMBER = "m.room.message", "m.sticker", "m.room.redaction", "m.room.member"


@dataclass(frozen=True, slots=True)
class MatrixJsonObject:
    """A JSON object in which a value of the wrong type counts as missing."""

    raw: Mapping[str, Any]

    def __bool__(self) -> bool:
        return bool(self.raw)

    def __getitem__(self, key: str) -> "MatrixJsonObject":
        return MatrixJsonObject(value if isinstance(value := self.raw.get(key), dict) else {})

    def text(self, key: str) -> str:
        return storable(value) if isinstance(value := self.raw.get(key), str) else ""

    def number(self, key: str, default: int = 0) -> int:
        value = self.raw.get(key)
        if isinstance(value, str) and value.isdecimal() and len(value) < 16:  # old rooms allow it in power levels
            return int(value)
        return value if isinstance(value, int) else default

    def listed(self, key: str) -> list[Any]:
        return value if isinstance(value := self.raw.get(key), list) else []

    def events(self, key: str = "events") -> list["MatrixEvent"]:
        return [MatrixEvent.of(MatrixJsonObject(each)) for each in self.listed(key) if isinstance(each, dict)]


@dataclass(frozen=True, slots=True)
class MatrixEvent:
    """One event of a room's timeline or state, reduced to the fields that Kith reads."""

    id: str
    type: str
    sender: str
    sent_at: int
    content: MatrixJsonObject
    state_key: str | None
    redacts: str
    earlier_content: MatrixJsonObject

    @classmethod
    def of(cls, event: MatrixJsonObject) -> "MatrixEvent":
        return cls(
            event.text("event_id"),
            event.text("type"),
            event.text("sender"),
            max(event.number("origin_server_ts"), 0),
            event["content"],
            event.text("state_key") if "state_key" in event.raw else None,
            event.text("redacts") or event["content"].text("redacts"),
            event["unsigned"]["prev_content"],
        )

    def is_join_of(self, user_id: str) -> bool:
        """Whether the user entered the room. A change of name is a join too, but one that follows another."""
        now, before = (each.text("membership") for each in (self.content, self.earlier_content))
        return (self.type, self.state_key, now) == (MEMBER, user_id, "join") and before != "join"
