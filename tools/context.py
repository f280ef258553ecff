"""All that a tool may know of the turn that calls it."""

from dataclasses import dataclass

from locales import Texts
from repositories.records import Member, Role


@dataclass(frozen=True)
class TurnContext:
    """Made anew for each turn and passed into each call, so one tool object can serve many chats at once."""

    turn_id: str
    platform: str
    conversation_id: str
    member: Member  # who triggered the turn; a tool acts with their rights alone
    role: Role
    texts: Texts
