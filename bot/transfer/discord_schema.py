"""Declares the parts of a DiscordChatExporter file that Kith reads. What older versions did not write is optional."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainValidator
from pydantic.alias_generators import to_camel

from bot.core.clock import to_milliseconds

YEARS = range(1971, 9999)  # in any time zone, these are after the epoch and within `datetime`


def _id(given: object) -> str:
    # A float has lost the last digits of an id.
    if type(given) not in (str, int) or not (text := str(given).strip()) or not text.isprintable():
        raise ValueError("id")
    return text


def _time(given: object) -> int:
    try:
        moment = datetime.fromisoformat(str(given).strip())
    except ValueError:
        raise ValueError("time") from None
    if moment.tzinfo is None or moment.year not in YEARS:
        raise ValueError("time")
    return to_milliseconds(moment)


Id = Annotated[str, PlainValidator(_id)]
Time = Annotated[int, PlainValidator(_time)]
BLANK_IS_NONE = BeforeValidator(lambda given: given or None)


class DiscordExportModel(BaseModel):
    """Base class of the objects in an export, whose keys are in camel case."""

    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True)


class ExportedGuild(DiscordExportModel):
    """The server that the exported channel belongs to."""

    id: Id
    name: str | None = None


class ExportedChannel(DiscordExportModel):
    """The channel, thread or direct chat that the file holds."""

    id: Id
    name: str | None = None
    type: str = "GuildTextChat"
    category_id: Annotated[Id | None, BLANK_IS_NONE] = None  # of a thread: its channel


class ExportedUser(DiscordExportModel):
    """The author of a message, or someone whom it mentions."""

    id: Id
    name: str
    nickname: str | None = None
    discriminator: str | None = None
    is_bot: bool | None = None

    @property
    def display_name(self) -> str:
        return self.nickname or self.name


class ExportedName(DiscordExportModel):
    """An object of which only the name is read: a sticker, an interaction, or an embed's author."""

    name: str | None = None


class ExportedEmbedFooter(DiscordExportModel):
    """The line of text at the bottom of an embed."""

    text: str | None = None


class ExportedEmbedField(DiscordExportModel):
    """One labelled value inside an embed."""

    name: str
    value: str


class ExportedEmbed(DiscordExportModel):
    """The texts of a link preview or of a bot's rich message."""

    author: ExportedName | None = None
    title: str | None = None
    description: str | None = None
    fields: list[ExportedEmbedField] | None = None
    footer: ExportedEmbedFooter | None = None


class ExportedAttachment(DiscordExportModel):
    """A file that was sent with a message. Only its name is imported."""

    file_name: str


class ExportedMessageReference(DiscordExportModel):
    """Points at the message that another one replies to, forwards or crossposts."""

    type: str = "Default"
    message_id: Annotated[Id | None, BLANK_IS_NONE] = None
    channel_id: Annotated[Id | None, BLANK_IS_NONE] = None


class ExportedMessageBody(DiscordExportModel):
    """The content that a message and a forwarded message both have."""

    content: str | None
    embeds: list[ExportedEmbed] | None = None
    attachments: list[ExportedAttachment] | None = None
    stickers: list[ExportedName] | None = None
    components: list[dict[str, Any]] | None = None


class ExportedMessage(ExportedMessageBody):
    """One entry of the file's `messages`, with its author and its time."""

    id: Id
    type: str = "Default"
    timestamp: Time
    timestamp_edited: Annotated[Time | None, BLANK_IS_NONE] = None
    author: ExportedUser
    mentions: list[ExportedUser] | None = None
    reference: ExportedMessageReference | None = None
    forwarded_message: ExportedMessageBody | None = None
    interaction: ExportedName | None = None
