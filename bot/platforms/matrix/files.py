"""Reads the name, type and data of the file in a Matrix event."""

import mimetypes
import re

from bot.core.platform.errors import PlatformError
from bot.core.transcript import one_line
from bot.core.uploads import Upload
from bot.platforms.matrix.events import STICKER, MatrixEvent, MatrixJsonObject
from bot.platforms.matrix.homeserver import MatrixHomeserverClient
from locales import Refusal

LARGEST_FILE = 50 << 20
FILE_TYPES = ("m.image", "m.file", "m.audio", "m.video")
MEDIA_TYPE = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,100}", re.ASCII)


def to_upload(event: MatrixEvent, homeserver: MatrixHomeserverClient) -> Upload | None:
    """Return the event's file, if any. Its size is only the sender's claim, so no more than that is read."""
    content, size = event.content, event.content["info"].number("size")

    async def read() -> bytes:
        try:
            return await homeserver.download(content.text("url"), min(size or LARGEST_FILE, LARGEST_FILE))
        except PlatformError:
            raise Refusal("commands.errors.file_unreadable") from None

    has_file = event.type == STICKER or content.text("msgtype") in FILE_TYPES
    return Upload(file_name(content), size, read) if has_file else None


def file_name(content: MatrixJsonObject) -> str:
    name = one_line(content.text("filename") or content.text("body")).replace("\\", "/").rpartition("/")[2][-200:]
    return (name or "file") + ("" if "." in name else mimetypes.guess_extension(_stated_type(content)) or "")


def media_type(content: MatrixJsonObject) -> str:
    return _stated_type(content) or mimetypes.guess_type(file_name(content))[0] or "application/octet-stream"


def _stated_type(content: MatrixJsonObject) -> str:
    return match[0] if (match := MEDIA_TYPE.match(content["info"].text("mimetype"))) else ""
