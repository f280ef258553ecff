"""The triggers that can ask for a turn, and the first stage of the pipeline, which normalises a message."""

from dataclasses import dataclass

from bot.chat.admission.access.askers import Asker
from bot.core.messages import IncomingMessage
from repositories.db.database import storable
from repositories.records import AdmissionVerdict, NewMessage
from repositories.turns.swipe_requests import SwipeAction


@dataclass(frozen=True, slots=True)
class RecoveryTrigger:
    """Asks the pipeline to run a conversation's waiting triggers and to finish its interrupted turns."""

    conversation_id: str


@dataclass(frozen=True, slots=True)
class ScheduledTrigger:
    """Asks for a turn because a schedule has fired."""

    conversation_id: str
    id: str
    text: str
    rule: str
    owner_id: str


@dataclass(frozen=True, slots=True)
class SwipeTrigger:
    """Asks for another version of a reply: a new one, or an earlier one."""

    conversation_id: str
    reply: int  # its seq
    step: SwipeAction
    asker: Asker
    persona_id: str  # that wrote it
    text: str = ""  # a retry's direction, or an edit's new text


@dataclass(frozen=True, slots=True)
class NormalisedMessage:
    """A message together with the text to store, which also describes its attachments, embeds and polls."""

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
            message.poll,
            message.counts,
            is_received=True,
        )


def normalise(message: IncomingMessage) -> NormalisedMessage:
    return NormalisedMessage(message, storable(message.full_text))
