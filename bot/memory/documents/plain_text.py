"""Text and Markdown, in whichever encoding they were saved."""

import codecs
import contextlib
import re

from charset_normalizer import from_bytes

from locales import Refusal

MARKS = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",  # first, because it begins like the next
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
    (codecs.BOM_UTF8,): "utf-8-sig",
}
WESTERN = "cp1252"
WINDOWS_CODE_PAGES = [f"cp{page}" for page in (1252, 1250, 1251, 1253, 1254, 1255, 1256, 1257, 874, 932, 949, 950)]
BINARY = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
MOST_BINARY = 0.01  # of the characters


def decode(data: bytes) -> tuple[str, str | None]:
    """The text, and the name of its encoding if that had to be guessed."""
    text, guess = _decode(data)
    if len(BINARY.findall(text)) > len(text) * MOST_BINARY:
        raise Refusal("documents.refused.unsupported")
    return text, guess


def _decode(data: bytes) -> tuple[str, str | None]:
    marked = next((encoding for marks, encoding in MARKS.items() if data.startswith(marks)), None)
    if encoding := marked or _unmarked_utf16(data):
        try:
            return data.decode(encoding), None
        except UnicodeDecodeError:
            raise Refusal("documents.refused.broken" if marked else "documents.refused.unsupported") from None
    with contextlib.suppress(UnicodeDecodeError):
        return data.decode(), None
    guess = _code_page(data)
    return data.decode(guess, "replace"), guess


def _unmarked_utf16(data: bytes) -> str | None:
    """Spaces and Latin letters have a zero byte each, and always on the same side."""
    even, odd = data[::2].count(0), data[1::2].count(0)
    if abs(even - odd) <= len(data) / 20:
        return None
    return "utf-16-be" if even > odd else "utf-16-le"


def _code_page(data: bytes) -> str:
    """A few accents say little, so the commonest code page wins unless another fits clearly better."""
    fits = from_bytes(data, cp_isolation=[*WINDOWS_CODE_PAGES, "gb18030"])
    if not (best := fits.best()):
        return WESTERN
    western = next((fit for fit in fits if WESTERN in fit.could_be_from_charset), None)
    return (
        WESTERN
        if western and western.chaos <= best.chaos and western.coherence >= best.coherence - 0.1
        else best.encoding
    )
