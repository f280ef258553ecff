"""The parts of a webhook's payload that the bot reads. One that is malformed costs only itself."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bot.core.log import Log

log = Log(__name__)
Id = Annotated[str, Field(min_length=1)]


class WhatsAppPayloadModel(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


class WhatsAppTextPayload(WhatsAppPayloadModel):
    body: str


class WhatsAppFilePayload(WhatsAppPayloadModel):
    id: Id
    caption: str = ""
    filename: str = ""
    voice: bool = False


class WhatsAppLocationPayload(WhatsAppPayloadModel):
    latitude: float
    longitude: float
    name: str = ""
    address: str = ""


class WhatsAppContactNamePayload(WhatsAppPayloadModel):
    formatted_name: str = ""


class WhatsAppContactCardPayload(WhatsAppPayloadModel):
    name: WhatsAppContactNamePayload = WhatsAppContactNamePayload()


class WhatsAppReplyContextPayload(WhatsAppPayloadModel):
    id: str | None = None
    author: str = Field("", alias="from")
    forwarded: bool = False
    frequently_forwarded: bool = False


class WhatsAppContentPayload(WhatsAppPayloadModel):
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
    original_message_id: Id


class WhatsAppEditPayload(WhatsAppRevokePayload):
    message: WhatsAppContentPayload


class WhatsAppMessagePayload(WhatsAppContentPayload):
    id: Id
    timestamp: Annotated[int, Field(ge=0)]
    phone: str | None = Field(None, alias="from")
    from_user_id: str | None = None
    group_id: str | None = None
    edit: WhatsAppEditPayload | None = None
    revoke: WhatsAppRevokePayload | None = None


class WhatsAppProfilePayload(WhatsAppPayloadModel):
    name: str = ""
    username: str = ""


class WhatsAppSenderPayload(WhatsAppPayloadModel):
    profile: WhatsAppProfilePayload = WhatsAppProfilePayload()
    wa_id: str | None = None
    user_id: str | None = None


class WhatsAppErrorPayload(WhatsAppPayloadModel):
    code: int
    title: str = ""


class WhatsAppDeliveryStatusPayload(WhatsAppPayloadModel):
    id: Id
    status: str
    recipient_type: str = "individual"
    recipient_id: str | None = None
    recipient_user_id: str | None = None
    errors: tuple[WhatsAppErrorPayload, ...] = ()


class WhatsAppGroupEventPayload(WhatsAppPayloadModel):
    group_id: Id
    type: str
    errors: tuple[Any, ...] = ()


@dataclass(frozen=True)
class WhatsAppReceivedMessage:
    """A message, with what its payload says of its two ends."""

    message: WhatsAppMessagePayload
    sender: WhatsAppSenderPayload
    our_number: str


@dataclass(frozen=True)
class WhatsAppWebhookBatch:
    messages: list[WhatsAppReceivedMessage] = field(default_factory=list)  # oldest first
    statuses: list[WhatsAppDeliveryStatusPayload] = field(default_factory=list)
    group_events: list[WhatsAppGroupEventPayload] = field(default_factory=list)


P = TypeVar("P", bound=WhatsAppPayloadModel)


def read_batch(payload: object, phone_id: str) -> WhatsAppWebhookBatch:
    """One app's webhook hears of all its numbers, and only this one is ours."""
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
    """The message's own word on who sent it stands. The contact adds the name, and any id that is missing."""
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
