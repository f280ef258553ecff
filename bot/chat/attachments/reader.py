"""Reads the files of a message, each once, and keeps what comes of it."""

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
PICTURE_CACHE_SECONDS = 600  # which is also how long one can outlast its deletion, or an erasure in another process
LINE_TOKENS = {AttachmentKind.PICTURE: 400, AttachmentKind.SPEECH: 6000, AttachmentKind.DOCUMENT: 100}


class ReadMode(Enum):
    SHOW = auto()  # for a model that sees
    TELL = auto()  # everything in words
    OVERHEAR = auto()  # speech alone, and nobody has asked


@dataclass(frozen=True, slots=True)
class AttachedFile:
    message: Message
    name: str
    reading: AttachmentText
    image: PromptImage | None = None


@dataclass(frozen=True, slots=True)
class _ReadRequest:
    room: Room
    asker: Member
    message: Message
    files: AttachmentDownloader
    aim: ReadMode
    insists: bool


@dataclass(frozen=True)
class AttachmentReader:
    senses: AttachmentDecoder
    platforms: Mapping[str, Platform]
    _locks: KeyedLocks = field(default_factory=KeyedLocks)
    _pictures: LRUCache[tuple[int, int, int], PromptImage] = field(default_factory=lambda: LRUCache(CACHED_PICTURES))

    async def read(
        self, room: Room, asker: Member, seq: int, aim: ReadMode, most: int, *, insists: bool = False
    ) -> Sequence[AttachedFile]:
        """Its first `most` files, or none if it is gone. With `insists`, what has failed often is tried again."""
        async with self._locks.hold(str(seq)):
            if not (loaded := await room.store.attachments.load(seq)):
                return ()
            message, known = loaded
            files = AttachmentDownloader(room, self.platforms[platform_of(room.id)].actions, message)
            errand, names = _ReadRequest(room, asker, message, files, aim, insists), file_names(message.text)[:most]
            before = [
                AttachedFile(message, plain_name(name), known.get(at, AttachmentText(at)))
                for at, name in enumerate(names)
            ]
            after = await asyncio.gather(*(self._read(errand, each) for each in before))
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

    async def _read(self, errand: _ReadRequest, file: AttachedFile) -> AttachedFile:
        if not self._is_due(errand, file.reading):
            return file
        try:
            return await self._take_in(errand, file)
        except UnreadableAttachment as failure:
            problem = failure.problem
        except Exception:  # otherwise one odd file would fail every turn for as long as it is in view
            log.exception("attachment_crashed", conversation=errand.room.id)
            problem = AttachmentProblem.SERVICE_FAILED
        if errand.aim is ReadMode.OVERHEAR and problem is not AttachmentProblem.NO_SPEECH:
            return file  # a turn has wider limits
        return replace(file, reading=replace(file.reading, problem=problem, tries=file.reading.tries + 1))

    async def _take_in(self, errand: _ReadRequest, file: AttachedFile) -> AttachedFile:
        known, image = file.reading, self._pictures.get(key := _key(file))
        data = b"" if image else await errand.files.fetch(known.position)
        kind = AttachmentKind.PICTURE if image else kind_of(data)
        if errand.aim is ReadMode.OVERHEAR and kind is not AttachmentKind.SPEECH:
            return file
        if kind is AttachmentKind.PICTURE:
            image = self._keep_at_hand(key, image or await self.senses.decode(data))
        reading = replace(known, kind=kind, problem="")
        if not known.text and (text := storable(await self._in_words(errand, kind, data, image))):
            words = one_line(clip(text, LINE_TOKENS[kind]))
            line = errand.room.texts(f"attachments.line.{kind}", name=file.name, text=words)
            reading = replace(reading, text=text, line=line)
        return replace(file, reading=reading, image=image if errand.aim is ReadMode.SHOW else None)

    def _is_due(self, errand: _ReadRequest, known: AttachmentText) -> bool:
        is_picture = known.kind is AttachmentKind.PICTURE
        if known.problem and not (known.problem in TEMPORARY_PROBLEMS and (errand.insists or known.tries < MOST_TRIES)):
            return False
        if is_picture and errand.aim is ReadMode.SHOW:
            return True
        return not known.text and (not is_picture or self.senses.can_describe(errand.room))

    async def _in_words(
        self, errand: _ReadRequest, kind: AttachmentKind, data: bytes, image: PromptImage | None
    ) -> str:
        """Nothing for a picture that is to be shown, or that no model sees."""
        room = errand.room
        if image:
            is_told = errand.aim is ReadMode.TELL and self.senses.can_describe(room)
            return await self.senses.describe(room, errand.asker, image) if is_told else ""
        if kind is AttachmentKind.SPEECH:
            return await self.senses.transcribe(room, errand.asker, data, is_overheard=errand.aim is ReadMode.OVERHEAR)
        if kind is AttachmentKind.DOCUMENT:
            return await self.senses.read(data)
        raise UnreadableAttachment(AttachmentProblem.UNSUPPORTED)

    def _keep_at_hand(self, key: tuple[int, int, int], image: PromptImage) -> PromptImage:
        if key not in self._pictures:  # a TTLCache would hold an expired picture in memory until its next write
            asyncio.get_running_loop().call_later(PICTURE_CACHE_SECONDS, self._pictures.pop, key, None)
        self._pictures[key] = image
        return image


def _key(file: AttachedFile) -> tuple[int, int, int]:
    return file.message.seq, file.message.revision, file.reading.position
