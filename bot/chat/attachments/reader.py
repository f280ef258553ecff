"""Reads the files of a message, each once, and stores the results."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from cachetools import LRUCache

from bot.chat.attachments.decoder import AttachmentDecoder
from bot.chat.attachments.downloader import AttachmentDownloader
from bot.chat.attachments.formats import kind_of
from bot.chat.attachments.problems import MOST_TRIES, TEMPORARY_PROBLEMS, AttachmentProblem, UnreadableAttachment
from bot.chat.rooms import Room
from bot.core.locks import KeyedLocks
from bot.core.log import Log
from bot.core.messages import platform_of
from bot.core.platform.protocol import Platform
from bot.core.prompt import PromptImage, clip
from bot.core.transcript import one_line, plain_name
from repositories.db.database import storable
from repositories.messages.attachments import AttachmentKind, AttachmentText, file_names
from repositories.records import Member, Message

log = Log(__name__)
CACHED_PICTURES = 64  # in the whole installation, so that a follow-up question needs no download
PICTURE_CACHE_SECONDS = 600  # also how long a picture can outlast its deletion, or an erasure in another process
LINE_TOKENS = {AttachmentKind.PICTURE: 400, AttachmentKind.SPEECH: 6000, AttachmentKind.DOCUMENT: 100}


class AttachmentReadMode(Enum):
    """Says what a message's files are to be turned into."""

    WITH_IMAGES = auto()  # for a model that accepts images
    TEXT_ONLY = auto()  # pictures are described
    SPEECH_ONLY = auto()  # for a voice note that was not addressed to the bot


@dataclass(frozen=True, slots=True)
class AttachedFile:
    """Holds one file of a message, with the text or image that was read from it."""

    message: Message
    name: str
    reading: AttachmentText
    image: PromptImage | None = None


@dataclass(frozen=True, slots=True)
class _ReadRequest:
    room: Room
    asker: Member
    message: Message
    downloader: AttachmentDownloader
    mode: AttachmentReadMode
    force_retry: bool


@dataclass(frozen=True)
class AttachmentReader:
    """Downloads and decodes a message's files, stores their text, and briefly caches their pictures."""

    decoder: AttachmentDecoder
    platforms: Mapping[str, Platform]
    _locks: KeyedLocks = field(default_factory=KeyedLocks)
    _pictures: LRUCache[tuple[int, int, int], PromptImage] = field(default_factory=lambda: LRUCache(CACHED_PICTURES))

    async def read(
        self, room: Room, asker: Member, seq: int, mode: AttachmentReadMode, most: int, *, force_retry: bool = False
    ) -> Sequence[AttachedFile]:
        """Read the message's first `most` files, or none if it is gone.

        `force_retry` also tries those that have failed often.
        """
        async with self._locks.hold(str(seq)):
            if not (loaded := await room.store.attachments.load(seq)):
                return ()
            message, known = loaded
            downloader = AttachmentDownloader(room, self.platforms[platform_of(room.id)].actions, message)
            request, names = (
                _ReadRequest(room, asker, message, downloader, mode, force_retry),
                file_names(message.text)[:most],
            )
            before = [
                AttachedFile(message, plain_name(name), known.get(at, AttachmentText(at)))
                for at, name in enumerate(names)
            ]
            after = await asyncio.gather(*(self._read(request, each) for each in before))
            if not (
                changed := [new.reading for old, new in zip(before, after, strict=True) if new.reading != old.reading]
            ):
                return after
            if kept := await room.store.attachments.keep(message, changed):
                return [replace(each, message=kept) for each in after]
            for each in after:
                self._pictures.pop(_key(each), None)
            return ()

    def clear_picture_cache(self) -> None:
        self._pictures.clear()

    async def _read(self, request: _ReadRequest, file: AttachedFile) -> AttachedFile:
        if not self._needs_reading(request, file.reading):
            return file
        try:
            return await self._fetch_and_decode(request, file)
        except UnreadableAttachment as failure:
            problem = failure.problem
        except Exception:  # otherwise one odd file would fail every turn for as long as it is in view
            log.exception("attachment_crashed", conversation=request.room.id)
            problem = AttachmentProblem.SERVICE_FAILED
        if request.mode is AttachmentReadMode.SPEECH_ONLY and problem is not AttachmentProblem.NO_SPEECH:
            return file  # not recorded as a failure, because a turn has wider limits
        return replace(file, reading=replace(file.reading, problem=problem, tries=file.reading.tries + 1))

    async def _fetch_and_decode(self, request: _ReadRequest, file: AttachedFile) -> AttachedFile:
        known, image = file.reading, self._pictures.get(key := _key(file))
        data = b"" if image else await request.downloader.fetch(known.position)
        kind = AttachmentKind.PICTURE if image else kind_of(data)
        if request.mode is AttachmentReadMode.SPEECH_ONLY and kind is not AttachmentKind.SPEECH:
            return file
        if kind is AttachmentKind.PICTURE:
            image = self._cache_picture(key, image or await self.decoder.decode(data))
        reading = replace(known, kind=kind, problem="")
        if not known.text and (text := storable(await self._to_text(request, kind, data, image))):
            words = one_line(clip(text, LINE_TOKENS[kind]))
            line = request.room.texts(f"attachments.line.{kind}", name=file.name, text=words)
            reading = replace(reading, text=text, line=line)
        return replace(file, reading=reading, image=image if request.mode is AttachmentReadMode.WITH_IMAGES else None)

    def _needs_reading(self, request: _ReadRequest, known: AttachmentText) -> bool:
        is_picture = known.kind is AttachmentKind.PICTURE
        if known.problem and not (
            known.problem in TEMPORARY_PROBLEMS and (request.force_retry or known.tries < MOST_TRIES)
        ):
            return False
        if is_picture and request.mode is AttachmentReadMode.WITH_IMAGES:
            return True
        return not known.text and (not is_picture or self.decoder.can_describe(request.room))

    async def _to_text(
        self, request: _ReadRequest, kind: AttachmentKind, data: bytes, image: PromptImage | None
    ) -> str:
        """Return the file as text.

        That is empty for a picture that is shown as an image, or that no model can describe.
        """
        room = request.room
        if image:
            should_describe = request.mode is AttachmentReadMode.TEXT_ONLY and self.decoder.can_describe(room)
            return await self.decoder.describe(room, request.asker, image) if should_describe else ""
        if kind is AttachmentKind.SPEECH:
            return await self.decoder.transcribe(
                room, request.asker, data, is_unaddressed=request.mode is AttachmentReadMode.SPEECH_ONLY
            )
        if kind is AttachmentKind.DOCUMENT:
            return await self.decoder.read(data)
        raise UnreadableAttachment(AttachmentProblem.UNSUPPORTED)

    def _cache_picture(self, key: tuple[int, int, int], image: PromptImage) -> PromptImage:
        if key not in self._pictures:  # a TTLCache would hold an expired picture in memory until its next write
            asyncio.get_running_loop().call_later(PICTURE_CACHE_SECONDS, self._pictures.pop, key, None)
        self._pictures[key] = image
        return image


def _key(file: AttachedFile) -> tuple[int, int, int]:
    return file.message.seq, file.message.revision, file.reading.position
