"""Reads and writes a PNG's text chunks. The picture is not decoded, since it may be broken where the card is sound."""

import struct
import zlib
from collections.abc import Iterator, Mapping

from locales import Refusal

MAGIC = b"\x89PNG\r\n\x1a\n"
HEADER = struct.Struct(">I4s")
CHECKSUM_BYTES = 4
END = b"\0\0\0\0IEND\xaeB`\x82"
LONGEST_TEXT = 32 << 20
MOST_CHUNKS = 100_000


def read_texts(data: bytes, keywords: tuple[str, ...]) -> dict[str, bytes]:
    """Return the texts by keyword, in lower case. Of several with the same keyword, the last counts."""
    found = {}
    for kind, body, checksum in _chunks(data):
        keyword, _, rest = body.partition(b"\0") if kind in (b"tEXt", b"zTXt", b"iTXt") else (b"", b"", b"")
        if (name := keyword.decode("latin-1").lower()) in keywords:
            if zlib.crc32(kind + body) != checksum:
                raise Refusal("tavern.png.damaged")
            found[name] = kind, rest
    return {name: _text(*chunk) for name, chunk in found.items()}


def with_texts(picture: bytes, texts: Mapping[str, bytes]) -> bytes:
    bodies = (b"tEXt" + keyword.encode() + b"\0" + text for keyword, text in texts.items())
    chunks = (struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body)) for body in bodies)
    return picture.removesuffix(END) + b"".join(chunks) + END


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes, int]]:
    at = len(MAGIC)
    for _ in range(MOST_CHUNKS):
        if at + HEADER.size > len(data):
            break
        length, kind = HEADER.unpack_from(data, at)
        if kind == b"IEND":
            return
        start, at = at + HEADER.size, at + HEADER.size + length + CHECKSUM_BYTES
        yield kind, data[start : start + length], int.from_bytes(data[start + length : at])
    raise Refusal("tavern.png.damaged")


def _text(kind: bytes, rest: bytes) -> bytes:
    if kind == b"tEXt":
        return rest
    text = rest[1:] if kind == b"zTXt" else rest[2:].split(b"\0", 2)[-1]  # after the language and a translated keyword
    if kind == b"iTXt" and rest[:1] == b"\0":
        return text
    try:
        return zlib.decompressobj().decompress(text, LONGEST_TEXT)
    except zlib.error:
        raise Refusal("tavern.png.damaged") from None
