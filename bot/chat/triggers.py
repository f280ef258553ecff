"""What can ask for a turn, and the first stage, which brings each into the form that admission takes."""

from dataclasses import dataclass

from bot.core.messages import Incoming
from repositories.database import storable
from repositories.records import NewMessage, Verdict


@dataclass(frozen=True, slots=True)
class Recovery:
    """Asks for whatever a conversation is still owed: waiting triggers, and interrupted turns."""

    conversation_id: str


Trigger = Incoming | Recovery


@dataclass(frozen=True, slots=True)
class Utterance:
    """A message, with all that came with it as one text."""

    source: Incoming
    text: str

    def to_record(self, verdict: Verdict) -> NewMessage:
        message = self.source
        return NewMessage(
            message.place.id,
            message.id,
            message.author,
            self.text,
            message.sent_at,
            verdict,
            message.reply_to,
            message.edited_at,
        )


def normalise(trigger: Trigger) -> Utterance | Recovery:
    return trigger if isinstance(trigger, Recovery) else to_utterance(trigger)


def to_utterance(message: Incoming) -> Utterance:
    return Utterance(message, storable(message.full_text))
