"""Finds the encoding of a text, for every reader of files."""

import io
import math
import re
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

UTF8, WESTERN = "utf_8_sig", "cp1252"
UNICODE = ("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be")
WIDE = ("utf_16", "utf_32")
CODE_PAGES = (*(f"cp{page}" for page in (*range(1250, 1258), 874, 932, 949, 950)), "gb18030")
SAMPLE_BYTES = 1 << 14
SEPARATOR = re.compile(r'[ \n",]')
UNFINISHED = re.compile(rb"[\x80-\xff]\Z|[\xd8-\xdb].\Z", re.DOTALL)  # may be part of a character


def encoding_of(data: bytes, declared: str | None = None) -> str:
    """Guess the name of a text's codec.

    One that its source has `declared` takes the place of the Windows code pages.
    """
    from charset_normalizer import from_bytes

    candidates = [*UNICODE, *([declared] if declared else CODE_PAGES)]
    # Its usual threshold rejects sound text that looks odd, such as Finnish or a token.
    matches = from_bytes(data, steps=16, threshold=math.inf, cp_isolation=candidates, preemptive_behaviour=False)
    best = min(filter(_is_plausible, matches), key=_rank, default=None)
    names = best.could_be_from_charset if best else [declared or UTF8]  # all of them give the same text
    return UTF8 if names[0] in ("utf_8", "utf-8") else WESTERN if WESTERN in names else names[0]


def encoding_of_file(file: IO[bytes]) -> str:
    """Guess a file's encoding from its first part that is not ASCII, and rewind it.

    The file may be of any size, or cut off.
    """
    file.seek(0)
    sample = file.read(SAMPLE_BYTES)
    while sample.isascii() and (following := file.read(SAMPLE_BYTES)):
        sample = following
    sample += file.read(SAMPLE_BYTES)
    file.seek(0)
    end = len(sample)
    while end > 0 and UNFINISHED.search(sample, max(end - 2, 0), end):
        end -= 4  # which keeps UTF-16 and UTF-32 aligned
    return encoding_of(sample[: max(end, 0)] + b" " * (end % 2))


def decode(data: bytes) -> str:
    """Decode a text of unknown encoding. Raises `UnicodeDecodeError` if none fits."""
    return data.decode(encoding_of(data))


def peek_text(head: bytes) -> str:
    """The start of a file as text, good enough to tell its format by."""
    return head.decode(encoding_of_file(io.BytesIO(head)), "replace")


def is_code_page(encoding: str) -> bool:
    """Whether the encoding is a code page, which unlike Unicode can only be guessed."""
    return not encoding.startswith("utf")


def _is_plausible(match: "CharsetMatch") -> bool:
    """Rule out UTF-16 and UTF-32 for a text that would have no spaces. Almost any bytes are valid UTF-16."""
    return match.bom or not match.encoding.startswith(WIDE) or bool(SEPARATOR.search(str(match), 0, 100))


def _rank(match: "CharsetMatch") -> tuple[bool, bool, float]:
    """Order the guesses.

    The library's own order takes some valid UTF-8 for a code page, and breaks ties in favour of cp1250.
    """
    doubt = match.chaos - match.coherence / 10 - 0.02 * (WESTERN in match.could_be_from_charset)
    return not match.encoding.startswith(WIDE), is_code_page(match.encoding), doubt
