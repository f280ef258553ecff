"""The parts of a webhook's payload that the bot reads. One that is malformed costs only itself."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bot.core.log import Log

log = Log(__name__)
Id = Annotated[str, Field(min_length=1)]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


class Text(Part):
    body: str


class File(Part):
    id: Id
    caption: str = ""
    filename: str = ""
    voice: bool = False


class Location(Part):
    latitude: float
    longitude: float
    name: str = ""
    address: str = ""


class CardName(Part):
    formatted_name: str = ""


class Card(Part):
    name: CardName = CardName()


class Context(Part):
    id: str | None = None
    author: str = Field("", alias="from")
    forwarded: bool = False
    frequently_forwarded: bool = False


class Content(Part):
    type: str
    context: Context = Context()
    text: Text | None = None
    image: File | None = None
    video: File | None = None
    audio: File | None = None
    document: File | None = None
    location: Location | None = None
    contacts: tuple[Card, ...] = ()

    @property
    def file(self) -> File | None:
        return self.image or self.video or self.audio or self.document


class Revoke(Part):
    original_message_id: Id


class Edit(Revoke):
    message: Content


class Message(Content):
    id: Id
    timestamp: Annotated[int, Field(ge=0)]
    phone: str | None = Field(None, alias="from")
    from_user_id: str | None = None
    group_id: str | None = None
    edit: Edit | None = None
    revoke: Revoke | None = None


class Profile(Part):
    name: str = ""
    username: str = ""


class Contact(Part):
    profile: Profile = Profile()
    wa_id: str | None = None
    user_id: str | None = None


class Problem(Part):
    code: int
    title: str = ""


class Status(Part):
    id: Id
    status: str
    recipient_type: str = "individual"
    recipient_id: str | None = None
    recipient_user_id: str | None = None
    errors: tuple[Problem, ...] = ()


class GroupEvent(Part):
    group_id: Id
    type: str
    errors: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Arrival:
    """A message, with what its payload says of its two ends."""

    message: Message
    sender: Contact
    our_number: str


@dataclass(frozen=True)
class Batch:
    arrivals: list[Arrival] = field(default_factory=list)  # oldest first
    statuses: list[Status] = field(default_factory=list)
    group_events: list[GroupEvent] = field(default_factory=list)


P = TypeVar("P", bound=Part)


def read_batch(payload: object, phone_id: str) -> Batch:
    """One app's webhook hears of all its numbers, and only this one is ours."""
    batch = Batch()
    for change in (change for entry in _listed(payload, "entry") for change in _listed(entry, "changes")):
        match change:
            case {"value": {"metadata": {"phone_number_id": addressee} as metadata} as value} if addressee == phone_id:
                contacts, our_number = list(_parsed(Contact, value, "contacts")), metadata.get("display_phone_number")
                for message in _parsed(Message, value, "messages"):
                    batch.arrivals.append(Arrival(message, _sender(message, contacts), str(our_number or "")))
                batch.statuses.extend(_parsed(Status, value, "statuses"))
                batch.group_events.extend(_parsed(GroupEvent, value, "groups"))
                for problem in _parsed(Problem, value, "errors"):
                    log.warning("webhook_reports_error", code=problem.code, cause=problem.title)
            case _:
                log.info("webhook_not_for_this_number", phone_id=phone_id)
    batch.arrivals.sort(key=lambda arrival: arrival.message.timestamp)
    return batch


def _sender(message: Message, contacts: list[Contact]) -> Contact:
    """The message's own word on who sent it stands. The contact adds the name, and any id that is missing."""
    ids = {message.phone, message.from_user_id} - {None, ""}
    contact = next((each for each in contacts if ids & {each.wa_id, each.user_id}), Contact())
    phone, user_id = message.phone or contact.wa_id, message.from_user_id or contact.user_id
    return Contact(profile=contact.profile, wa_id=phone, user_id=user_id)


def _listed(holder: object, key: str) -> list[object]:
    items = holder.get(key) if isinstance(holder, dict) else None
    return items if isinstance(items, list) else []


def _parsed(kind: type[P], holder: object, key: str) -> Iterator[P]:
    for item in _listed(holder, key):
        try:
            yield kind.model_validate(item)
        except ValidationError as error:
            log.warning("webhook_part_malformed", part=key, at=error.errors(include_input=False)[0]["loc"])
