"""Detects a file's type from its bytes, because the name and label that a sender gives it are often wrong."""

import contextlib
import io
import math
import re

from bot.providers.transcription import AudioRecording
from repositories.messages.attachments import AttachmentKind

PICTURE = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)
AUDIO = re.compile(
    rb"(?P<ogg>OggS\0)|(?P<flac>fLaC)|(?P<wav>RIFF....WAVE)|(?P<mp3>ID3[\2-\4]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb])"
    rb"|(?P<m4a>....ftyp)",
    re.DOTALL,
)
SOUND_TRACK, VIDEO_TRACK = (b"hdlr" + bytes(8) + handler for handler in (b"soun", b"vide"))
SLOWEST_SPEECH = 1000  # bytes a second, assumed for a file that does not state its length


def kind_of(data: bytes) -> AttachmentKind:
    """Return the kind of file. Anything unrecognised counts as a document, which only its parser can confirm."""
    if PICTURE.match(data):
        return AttachmentKind.PICTURE
    if not (audio := AUDIO.match(data)):
        return AttachmentKind.DOCUMENT
    is_sound_alone = not audio["m4a"] or (SOUND_TRACK in data and VIDEO_TRACK not in data)
    return AttachmentKind.SPEECH if is_sound_alone else AttachmentKind.UNKNOWN


def to_recording(speech: bytes) -> AudioRecording:
    """Find the format and length of the audio. It may read the whole file, so call it in a thread."""
    from tinytag import TinyTag, TinyTagException

    extension, seconds = (audio := AUDIO.match(speech)) and audio.lastgroup, None
    with contextlib.suppress(TinyTagException):
        seconds = TinyTag.get(f"recording.{extension}", io.BytesIO(speech), tags=False).duration
    return AudioRecording(str(extension), max(math.ceil(seconds or len(speech) / SLOWEST_SPEECH), 1), speech)
