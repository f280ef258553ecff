"""Gives an exported message the text and the extras that it would have had live."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from bot.core.messages import MessageExtra, MessageExtraKind
from bot.transfer.telegram.schema import ExportedMessage, ExportedPoll

PHOTO, UNNAMED_FILE = "photo.jpg", "file"
FILE_NAMES = {"voice_message": "voice.ogg", "video_message": "video.mp4"}  # these never have a name of their own
FALLBACK_NAMES = {"video_file": "video.mp4", "animation": "animation.mp4", "audio_file": "audio"}


def content_of(message: ExportedMessage) -> tuple[str, tuple[MessageExtra, ...]]:
    text, extras = (message.text or message.rich_message).strip(), tuple(_extras(message))
    if not message.forwarded_from:
        return text, extras
    return "", (MessageExtra(MessageExtraKind.FORWARD, f"{message.forwarded_from}: {text}"), *extras)


def _extras(message: ExportedMessage) -> Iterator[MessageExtra]:
    if message.photo:
        yield MessageExtra(MessageExtraKind.ATTACHMENT, PHOTO)
    if message.media_type == "sticker":
        yield MessageExtra(MessageExtraKind.STICKER, message.sticker_emoji)
    elif message.file:
        yield MessageExtra(MessageExtraKind.ATTACHMENT, _file_name(message))
    if message.poll:
        yield _poll(message.poll)
    if checklist := message.todo_list:
        tasks = (each.text for each in checklist.answers)
        yield MessageExtra(MessageExtraKind.EMBED, "\n".join([checklist.title, *tasks]))
    if point := message.location_information:
        place = (message.place_name, message.address, f"geo:{point.latitude:.5f},{point.longitude:.5f}")
        yield MessageExtra(MessageExtraKind.LOCATION, "\n".join(filter(None, place)))
    if contact := message.contact_information:
        yield MessageExtra(MessageExtraKind.CONTACT, f"{contact.first_name} {contact.last_name}")
    if message.game_title:
        yield MessageExtra(MessageExtraKind.EMBED, message.game_title)


def _file_name(message: ExportedMessage) -> str:
    saved_as = "" if message.file.startswith("(") else PurePosixPath(message.file).name
    fallback = FALLBACK_NAMES.get(message.media_type, UNNAMED_FILE)
    return FILE_NAMES.get(message.media_type) or message.file_name or saved_as or fallback


def _poll(poll: ExportedPoll) -> MessageExtra:
    """Describe a poll with its counts, if it has any: the bot will not hear of those votes otherwise."""
    has_counts = poll.closed or any(each.voters for each in poll.answers)
    options = " / ".join(f"{each.text}: {each.voters}" if has_counts else each.text for each in poll.answers)
    kind = MessageExtraKind.CLOSED_POLL if poll.closed else MessageExtraKind.POLL
    return MessageExtra(kind, " ".join(f"{poll.question} ({options})".split()))
