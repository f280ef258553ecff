"""Makes a first pass over a chat file, for what has to be known before its first message can be stored."""

import reprlib
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import BinaryIO

from bot.transfer.reader import ImportNotice
from bot.transfer.sillytavern_chat.extras import KITH, as_object
from bot.transfer.sillytavern_chat.lines import ChatFileLine, Json, read_lines
from bot.transfer.sillytavern_chat.times import ChatFileTimestamp, MessageTimestamps, parse_time
from locales import Refusal
from repositories.memory.story import digest

LONGEST_ID = 200


@dataclass(frozen=True)
class ChatFileOutline:
    """What a first pass finds in a chat file: its id, header and main character, and each message's id and time."""

    id: str
    header: Json | None  # old group chats have none
    character: str | None  # whose part the bot takes
    ids: Sequence[str]
    times: Sequence[int]
    header_index: int  # the message that keeps the header: the user's first, so that it is erased with them
    notices: Sequence[ImportNotice]


def message_lines(file: BinaryIO) -> Iterator[ChatFileLine]:
    return (line for index, line in enumerate(read_lines(file)) if index or not line.is_header)


def read_outline(file: BinaryIO, zone: tzinfo) -> ChatFileOutline:
    """Outline a chat file. It takes lines of any shape, since they are validated when their messages are read."""
    first = next(read_lines(file))
    header = first.fields if first.is_header else None
    story, header_index = "", None
    timestamps, seen, characters = MessageTimestamps(), dict[str, int](), dict[str, None]()
    for index, line in enumerate(message_lines(file)):
        fields = line.fields
        story = story or _story_id(header or {}, fields)
        key = _message_id(story, fields)
        while key in seen:
            seen[key] += 1
            key = f"{key}.{seen[key]}"
        seen[key] = 1
        timestamps.add(_sent_at(line, zone))
        if fields.get("is_user"):
            header_index = index if header_index is None else header_index
        elif as_object(fields.get("extra")).get("type") not in ("narrator", "comment"):
            characters[str(fields.get("name"))] = None
    named = str((header or {}).get("character_name"))
    created = parse_time((header or {}).get("create_date"), zone)
    times = timestamps.in_order(created.at if created else 1)
    notices = [ImportNotice("sillytavern.local", {"zone": zone})] * any(timestamps.are_local)
    if moved := sum(written != at for written, at in zip(timestamps.written, times, strict=True)):
        notices.append(ImportNotice("sillytavern.retimed", {"count": moved}))
    character = named if named in characters else next(iter(characters), None)
    return ChatFileOutline(story, header, character, list(seen), times, header_index or 0, notices)


def _sent_at(line: ChatFileLine, zone: tzinfo) -> ChatFileTimestamp | None:
    written = line.fields.get("send_date")
    if not (timestamp := parse_time(written, zone)) and written:
        raise Refusal("transfer.field.time", path=f"{line.where}: send_date", value=reprlib.repr(written))
    return timestamp


def _story_id(header: Json, fields: Json) -> str:
    """Derive the chat's id.

    A branch begins as its main chat does, so its id also has `main_chat` and `integrity`. Other chats may get their
    `integrity` late, so `create_date` is preferred.
    """
    metadata = as_object(header.get("chat_metadata"))
    began = header.get("create_date") or metadata.get("integrity") or fields.get("mes")
    branch = [metadata["main_chat"], metadata.get("integrity")] if metadata.get("main_chat") else []
    return digest(began, _message_id("", fields), *branch)


def _message_id(story: str, fields: Json) -> str:
    """Derive a message id that outlasts an edit, a swipe, and the deletion of other messages."""
    own = as_object(as_object(fields.get("extra")).get(KITH)).get("id")
    if isinstance(own, str) and own.isprintable() and 0 < len(own) <= LONGEST_ID:
        return own
    infos = fields.get("swipe_info")
    sent = (as_object(infos[0]).get("send_date") if infos and isinstance(infos, list) else 0) or fields.get("send_date")
    # The ids of one day begin alike. Scattered all over their index, they would take far longer to store.
    return f"st-{zlib.crc32(str(sent)[:10].encode()):x}-{digest(story, fields.get('name'), sent)}"
