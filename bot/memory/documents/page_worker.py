"""The child process that reads one download: a line of JSON about it and then its bytes in, and JSON out."""

import codecs
import contextlib
import re

import orjson

from bot.memory.documents.extraction import INVISIBLE, PDF, PDF_HEAD, ZIP, extract
from bot.memory.documents.plain_text import MARKS, WESTERN, decode
from bot.memory.documents.worker import serve
from repositories.database import storable

HTML_TYPES = ("text/html", "application/xhtml+xml")
HTML_START = re.compile(rb"\s*<(?:!doctype\s+)?html", re.IGNORECASE)
META_CHARSET = re.compile(rb"<meta[^>]+charset=[\"']?([\w-]+)", re.IGNORECASE)
META_WITHIN = 4096


def text_of(body: bytes, url: str, media_type: str, charset: str | None, raw: bool) -> str:
    if body.startswith(ZIP) or PDF.search(body, 0, PDF_HEAD):  # servers often mislabel these
        return "\n\n".join(extract(body).pages)
    is_html = media_type in HTML_TYPES or (not media_type.startswith("text/") and HTML_START.match(body))
    if is_html and not charset and (meta := META_CHARSET.search(body, 0, META_WITHIN)):
        charset = meta[1].decode()
    text = INVISIBLE.sub("", storable(_decoded(body, charset)))
    if raw or not is_html:
        return text
    from tools.web.fetch.markdown import to_markdown  # slow to import

    return to_markdown(text, url)


def _decoded(body: bytes, charset: str | None) -> str:
    """As in a browser, a byte order mark outranks the label, and Latin-1 means its Windows superset."""
    if charset and not any(map(body.startswith, MARKS)):
        with contextlib.suppress(LookupError, ValueError):
            return body.decode(WESTERN if codecs.lookup(charset).name == "iso8859-1" else charset, "replace")
    return decode(body)[0]


def _read(data: bytes) -> dict[str, object]:
    about, _, body = data.partition(b"\n")
    return {"text": text_of(body, **orjson.loads(about))}


if __name__ == "__main__":
    serve(_read)
