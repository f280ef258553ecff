"""Parses the parts of a webhook's payload that the bot reads. A malformed part is logged and skipped."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bot.core.log import Log

log = Log(__name__)
Id = Annotated[str, Field(min_length=1)]


class WhatsAppPayloadModel(BaseModel):
    """The base of the payload's parts: frozen, and accepting a number where text is expected."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


class WhatsAppTextPayload(WhatsAppPayloadModel):
    """The body of a plain text message."""

    body: str


class WhatsAppFilePayload(WhatsAppPayloadModel):
    """An image, video, audio file or document, given by the id to download it with."""

    id: Id
    caption: str = ""
    filename: str = ""
    voice: bool = False


class WhatsAppLocationPayload(WhatsAppPayloadModel):
    """A point on the map that someone shared, perhaps with a name and an address."""

    latitude: float
    longitude: float
    name: str = ""
    address: str = ""


class WhatsAppContactNamePayload(WhatsAppPayloadModel):
    """The display name on a shared contact card."""

    formatted_name: str = ""


class WhatsAppContactCardPayload(WhatsAppPayloadModel):
    """A contact that someone shared. Only its name is read."""

    name: WhatsAppContactNamePayload = WhatsAppContactNamePayload()


class WhatsAppReplyContextPayload(WhatsAppPayloadModel):
    """Says which message this one replies to, and whether it was forwarded."""

    id: str | None = None
    author: str = Field("", alias="from")
    forwarded: bool = False
    frequently_forwarded: bool = False


class WhatsAppContentPayload(WhatsAppPayloadModel):
    """What a message or an edit says: text, a file, a location or contacts."""

    type: str
    context: WhatsAppReplyContextPayload = WhatsAppReplyContextPayload()
    text: WhatsAppTextPayload | None = None
    image: WhatsAppFilePayload | None = None
    video: WhatsAppFilePayload | None = None
    audio: WhatsAppFilePayload | None = None
    document: WhatsAppFilePayload | None = None
    location: WhatsAppLocationPayload | None = None
    contacts: tuple[WhatsAppContactCardPayload, ...] = ()

    @property
    def file(self) -> WhatsAppFilePayload | None:
        return self.image or self.video or self.audio or self.document


class WhatsAppRevokePayload(WhatsAppPayloadModel):
    """Names a message that its sender has deleted."""

    original_message_id: Id


class WhatsAppEditPayload(WhatsAppRevokePayload):
    """Names an edited message, and holds its new content."""

    message: WhatsAppContentPayload


class WhatsAppReactionPayload(WhatsAppPayloadModel):
    """Names a message and the sender's reaction to it. Without an emoji, they have taken theirs back."""

    message_id: Id
    emoji: str = ""


class WhatsAppMessagePayload(WhatsAppContentPayload):
    """One entry of `messages`: its content, id, time, sender and group. It may be an edit or a deletion."""

    id: Id
    timestamp: Annotated[int, Field(ge=0)]
    phone: str | None = Field(None, alias="from")
    from_user_id: str | None = None
    group_id: str | None = None
    edit: WhatsAppEditPayload | None = None
    revoke: WhatsAppRevokePayload | None = None
    reaction: WhatsAppReactionPayload | None = None


class WhatsAppProfilePayload(WhatsAppPayloadModel):
    """The name and username that a sender has chosen."""

    name: str = ""
    username: str = ""


class WhatsAppSenderPayload(WhatsAppPayloadModel):
    """One entry of `contacts`: a sender's profile, with their phone number, their user id, or both."""

    profile: WhatsAppProfilePayload = WhatsAppProfilePayload()
    wa_id: str | None = None
    user_id: str | None = None


class WhatsAppErrorPayload(WhatsAppPayloadModel):
    """An error that Meta reports, by code and title."""

    code: int
    title: str = ""


class WhatsAppDeliveryStatusPayload(WhatsAppPayloadModel):
    """Tells what became of a message that the bot sent, and why if it failed."""

    id: Id
    status: str
    recipient_type: str = "individual"
    recipient_id: str | None = None
    recipient_user_id: str | None = None
    errors: tuple[WhatsAppErrorPayload, ...] = ()


class WhatsAppGroupEventPayload(WhatsAppPayloadModel):
    """Reports a change to a group, such as its creation, new settings or deletion."""

    group_id: Id
    type: str
    errors: tuple[Any, ...] = ()


@dataclass(frozen=True)
class WhatsAppReceivedMessage:
    """A message, together with its sender and the business number that received it."""

    message: WhatsAppMessagePayload
    sender: WhatsAppSenderPayload
    our_number: str


@dataclass(frozen=True)
class WhatsAppWebhookBatch:
    """All the messages, delivery statuses and group events that one payload has for our number."""

    messages: list[WhatsAppReceivedMessage] = field(default_factory=list)  # oldest first
    statuses: list[WhatsAppDeliveryStatusPayload] = field(default_factory=list)
    group_events: list[WhatsAppGroupEventPayload] = field(default_factory=list)


P = TypeVar("P", bound=WhatsAppPayloadModel)


def read_batch(payload: object, phone_id: str) -> WhatsAppWebhookBatch:
    """Collect what concerns `phone_id`. One app's webhook also hears of its other numbers."""
    batch = WhatsAppWebhookBatch()
    for change in (change for entry in _listed(payload, "entry") for change in _listed(entry, "changes")):
        match change:
            case {"value": {"metadata": {"phone_number_id": addressee} as metadata} as value} if addressee == phone_id:
                contacts, our_number = (
                    list(_parsed(WhatsAppSenderPayload, value, "contacts")),
                    metadata.get("display_phone_number"),
                )
                for message in _parsed(WhatsAppMessagePayload, value, "messages"):
                    batch.messages.append(
                        WhatsAppReceivedMessage(message, _sender(message, contacts), str(our_number or ""))
                    )
                batch.statuses.extend(_parsed(WhatsAppDeliveryStatusPayload, value, "statuses"))
                batch.group_events.extend(_parsed(WhatsAppGroupEventPayload, value, "groups"))
                for problem in _parsed(WhatsAppErrorPayload, value, "errors"):
                    log.warning("webhook_reports_error", code=problem.code, cause=problem.title)
            case _:
                log.info("webhook_not_for_this_number", phone_id=phone_id)
    batch.messages.sort(key=lambda received: received.message.timestamp)
    return batch


def _sender(message: WhatsAppMessagePayload, contacts: list[WhatsAppSenderPayload]) -> WhatsAppSenderPayload:
    """Take the sender's ids from the message. The matching contact adds the name, and any id that is missing."""
    ids = {message.phone, message.from_user_id} - {None, ""}
    contact = next((each for each in contacts if ids & {each.wa_id, each.user_id}), WhatsAppSenderPayload())
    phone, user_id = message.phone or contact.wa_id, message.from_user_id or contact.user_id
    return WhatsAppSenderPayload(profile=contact.profile, wa_id=phone, user_id=user_id)


def _listed(holder: object, key: str) -> list[object]:
    items = holder.get(key) if isinstance(holder, dict) else None
    return items if isinstance(items, list) else []


def _parsed(kind: type[P], holder: object, key: str) -> Iterator[P]:
    for item in _listed(holder, key):
        try:
            yield kind.model_validate(item)
        except ValidationError as error:
            log.warning("webhook_part_malformed", part=key, at=error.errors(include_input=False)[0]["loc"])
