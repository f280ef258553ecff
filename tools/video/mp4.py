"""Recognises an MP4 file, and blanks its metadata."""

from collections.abc import Iterator

HEADER = 8  # a box begins with its size and its type


def is_mp4(data: bytes) -> bool:
    return data[4:HEADER] == b"ftyp"


def without_metadata(data: bytes) -> bytes:
    """Blank the tags, in which ComfyUI writes the whole graph, with any path or key that a node holds.

    They become padding of the same size, because the file's index counts bytes from its start.
    """
    blanked = bytearray(data)
    for kind, start, end in _boxes(data, 0, len(data)):
        for inner, at, until in _boxes(data, start + HEADER, end) if kind == b"moov" else ():
            if inner in (b"udta", b"meta"):
                blanked[at:until] = (until - at).to_bytes(4) + b"free" + bytes(until - at - HEADER)
    return bytes(blanked)


def _boxes(data: bytes, start: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    while start + HEADER <= end:
        size = int.from_bytes(data[start : start + 4]) or end - start
        if size == 1:  # the real size follows the type
            size = int.from_bytes(data[start + HEADER : start + 2 * HEADER])
        if not HEADER <= size <= end - start:
            return
        yield data[start + 4 : start + HEADER], start, start + size
        start += size
