"""What can ask for a turn, and the first stage, which brings each into the form that admission takes."""

from dataclasses import dataclass

from bot.chat.admission.access.askers import Asker
from bot.core.messages import IncomingMessage
from repositories.db.database import storable
from repositories.records import SYSTEM_ID, AdmissionVerdict, AuthorKind, Disposition, Member, NewMessage
from repositories.turns.swipe_requests import SwipeAction


@dataclass(frozen=True, slots=True)
class RecoveryTrigger:
    """Asks for whatever a conversation is still owed: waiting triggers, and interrupted turns."""

    conversation_id: str


@dataclass(frozen=True, slots=True)
class ScheduledTrigger:
    """One firing of a schedule. It is stored as a note, which becomes the question of a turn."""

    conversation_id: str
    id: str
    text: str
    rule: str
    owner_id: str

    def to_record(self, author_name: str, now: int) -> NewMessage:
        author = Member(SYSTEM_ID, author_name, AuthorKind.SYSTEM)
        verdict = AdmissionVerdict(Disposition.RUN, self.rule)
        return NewMessage(
            self.conversation_id, self.id, author, self.text, now, verdict, addressee_ids=(self.owner_id,)
        )


@dataclass(frozen=True, slots=True)
class SwipeTrigger:
    """Asks for another version of a reply: a new one, or one that there is."""

    conversation_id: str
    reply: int  # its seq
    step: SwipeAction
    asker: Asker
    persona_id: str  # that wrote it


Trigger = IncomingMessage | RecoveryTrigger | ScheduledTrigger | SwipeTrigger


@dataclass(frozen=True, slots=True)
class Utterance:
    """A message, with all that came with it as one text."""

    source: IncomingMessage
    text: str

    def to_record(self, verdict: AdmissionVerdict) -> NewMessage:
        message = self.source
        return NewMessage(
            message.channel.id,
            message.id,
            message.author,
            self.text,
            message.sent_at,
            verdict,
            message.reply_to,
            message.edited_at,
            message.file_source,
            (message.addressee_id,) if message.addressee_id else (),
            message.expires_at,
        )


def normalise(trigger: Trigger) -> Utterance | RecoveryTrigger | ScheduledTrigger | SwipeTrigger:
    return to_utterance(trigger) if isinstance(trigger, IncomingMessage) else trigger


def to_utterance(message: IncomingMessage) -> Utterance:
    return Utterance(message, storable(message.full_text))
