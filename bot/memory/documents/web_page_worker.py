"""Runs as a child process that reads one download: a line of JSON about it and its bytes in, and JSON out."""

import orjson

from bot.memory.documents.extraction import INVISIBLE, PDF, PDF_HEAD, ZIP, extract
from bot.memory.documents.plain_text import codec_named, is_html_page, meta_charset, require_text
from bot.memory.documents.worker import serve
from repositories.db.database import storable
from tools.decoding import encoding_of

HTML_TYPES = ("text/html", "application/xhtml+xml")


def text_of(body: bytes, url: str, media_type: str, charset: str | None, raw: bool) -> str:
    if body.startswith(ZIP) or PDF.search(body, 0, PDF_HEAD):  # servers often mislabel these
        return "\n\n".join(extract(body).pages)
    is_html = media_type in HTML_TYPES or (not media_type.startswith("text/") and is_html_page(body))
    label = charset or (meta_charset(body) if is_html else None)
    encoding = encoding_of(body, codec_named(label))
    text = INVISIBLE.sub("", storable(require_text(body.decode(encoding, "replace"))))
    if raw or not is_html:
        return text
    from tools.web.fetch.markdown import to_markdown  # slow to import

    return to_markdown(text, url)


def _read(data: bytes) -> dict[str, object]:
    about, _, body = data.partition(b"\n")
    return {"text": text_of(body, **orjson.loads(about))}


if __name__ == "__main__":
    serve(_read)
