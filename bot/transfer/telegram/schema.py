"""Declares the parts of an exported message that Kith reads, as Telegram Desktop has written them since 2018."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from bot.core.lenient_model import LenientModel, without_blanks
from bot.transfer.telegram.ids import bot_api_id

DELETED_ACCOUNT = "Deleted Account"  # as Telegram shows one. The file has null
PEER = re.compile(r"(user|chat|channel)?(-?[0-9]{1,19})")
OLD_KIND_BIT = 32  # until 2021 a peer was one number, with its kind above this bit
OLD_KINDS = {1: "user", 2: "channel"}
YEARS = range(1971, 9000)  # well within `datetime`, in any zone and with any lifetime added
DEEPEST_TEXT = 50


def _plain(given: object, depth: int = 0) -> str:
    """Join a text, which is a string, an entity or a list of either. A link keeps its address."""
    if isinstance(given, str | int | float) or given is None:
        return "" if given is None else str(given)
    if depth > DEEPEST_TEXT or not isinstance(given, list | dict):
        raise ValueError
    if isinstance(given, list):
        return "".join(_plain(each, depth + 1) for each in given)
    label, address = _plain(given.get("text"), depth + 1), given.get("href")
    return f"{label} ({address})" if isinstance(address, str) and address != label else label


def _paragraphs(given: object, depth: int = 0) -> str:
    """Join the texts in a rich message's blocks, lists and tables, one to a line."""
    if depth > DEEPEST_TEXT:
        raise ValueError
    parts = given.items() if isinstance(given, dict) else enumerate(given) if isinstance(given, list) else ()
    lines = (_plain(each) if key in ("text", "title") else _paragraphs(each, depth + 1) for key, each in parts)
    return "\n".join(filter(None, lines))


def peer_id(given: object) -> int:
    """Read `user123` or `channel123` as the Bot API's id. A number alone is a user's."""
    if not (peer := PEER.fullmatch(str(given).strip())):
        raise ValueError
    return bot_api_id(peer[1] or "user", int(peer[2]))


def has_old_ids(message: dict[str, Any]) -> bool:
    """Whether it has a sender's id in the form of before 2021, which a newer user's id can look like."""
    sender = message.get("from_id", message.get("actor_id"))
    return "date_unixtime" not in message and isinstance(sender, int) and sender >> OLD_KIND_BIT in OLD_KINDS


def sender_of(message: dict[str, Any]) -> Any:
    """Return who wrote or did it, in today's form."""
    sender = message.get("from_id", message.get("actor_id"))
    if isinstance(sender, int) and has_old_ids(message):
        kind, number = divmod(sender, 1 << OLD_KIND_BIT)
        return f"{OLD_KINDS[kind]}{number}"
    return sender


def _in_range(moment: datetime) -> datetime:
    if moment.year not in YEARS:
        raise ValueError
    return moment


def _from_seconds(given: object) -> datetime:
    try:
        return _in_range(datetime.fromtimestamp(int(str(given)), UTC))
    except (OverflowError, OSError):
        raise ValueError from None


Text = Annotated[str, PlainValidator(lambda given: _plain(given))]
Peer = Annotated[int, PlainValidator(peer_id)]
LocalTime = Annotated[datetime, BeforeValidator(str), AfterValidator(_in_range)]
UnixTime = Annotated[datetime, PlainValidator(_from_seconds)]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Number = Annotated[int, Field(gt=-(2**63), lt=2**63)]


class ExportedAnswer(LenientModel):
    """An option of a poll, or an item of a checklist."""

    text: Text = ""
    voters: Count = 0


class ExportedPoll(LenientModel):
    """A poll or a quiz, with its votes at the time of the export."""

    question: Text = ""
    closed: bool = False
    answers: tuple[ExportedAnswer, ...] = ()


class ExportedChecklist(LenientModel):
    """A list of tasks."""

    title: Text = ""
    answers: tuple[ExportedAnswer, ...] = ()


class ExportedPoint(LenientModel):
    """A place on the map."""

    latitude: float
    longitude: float


class ExportedContact(LenientModel):
    """A shared contact. Its number is not read: that person is not in the chat to object."""

    first_name: Text = ""
    last_name: Text = ""


class ExportedReactor(LenientModel):
    """One of the latest people to have given a reaction."""

    from_id: Peer | None = None


class ExportedReaction(LenientModel):
    """One emoji on a message. Custom and paid reactions have none."""

    emoji: Text = ""
    count: Count = 0
    recent: tuple[ExportedReactor, ...] = ()


class ExportedMessage(LenientModel):
    """An entry of a chat: a message, one of Telegram's notices, or something that the exporter did not support."""

    id: Number
    type: str = "message"
    date: LocalTime | None = None  # on the exporting computer's clock
    date_unixtime: UnixTime | None = None  # since 2022
    edited: LocalTime | None = None
    edited_unixtime: UnixTime | None = None
    sender_name: Text = Field(DELETED_ACCOUNT, alias="from")
    from_id: Peer | None = None
    action: str = ""
    title: Text = ""  # of a new topic, or of a song
    period: Count = 0  # of a notice that messages are now deleted after so many seconds
    text: Text = ""
    rich_message: Annotated[str, PlainValidator(lambda given: _paragraphs(given))] = ""
    reply_to_message_id: Number | None = None
    reply_to_peer_id: Peer | None = None  # if that message is in another chat
    forwarded_from: Text = ""
    photo: str = ""
    file: str = ""  # its path in the folder, or in brackets why it is missing
    file_name: Text = ""
    media_type: str = ""
    sticker_emoji: Text = ""
    poll: ExportedPoll | None = None
    todo_list: ExportedChecklist | None = None
    location_information: ExportedPoint | None = None
    place_name: Text = ""
    address: Text = ""
    contact_information: ExportedContact | None = None
    game_title: Text = ""
    reactions: tuple[ExportedReaction, ...] = ()

    @classmethod
    def prepare(cls, given: dict[str, Any]) -> dict[str, Any]:
        fields = given | {"from_id": sender_of(given)}
        if "forwarded_from" in given:
            fields["forwarded_from"] = given["forwarded_from"] or DELETED_ACCOUNT
        if str(given.get("edited")).startswith(("1970", "1969")):  # early versions wrote this for "never"
            del fields["edited"]
        return without_blanks(fields)
