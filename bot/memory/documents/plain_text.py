"""Reads files that are text: plain, Markdown, CSV and saved web pages."""

import codecs
import contextlib
import email
import re

from bot.memory.documents.tables import read_csv
from locales import Refusal
from tools.decoding import WESTERN, encoding_of, is_code_page, peek_text

BINARY = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
MOST_BINARY = 0.01  # of the characters
# What browsers take these labels to mean.
SUPERSETS = {"iso8859-1": WESTERN, "ascii": WESTERN, "shift_jis": "cp932", "gb2312": "gb18030", "euc_kr": "cp949"}
HEAD_BYTES = 1 << 14
PROLOGUE = r"\s*+(?:(?><!--.*?-->|<\?xml[^>]*>)\s*+)*+"
HTML_PAGE = re.compile(rf"{PROLOGUE}<(?:!doctype\s+html|html|head|body|meta|title)[\s>]", re.IGNORECASE | re.DOTALL)
HTML_FRAGMENT = re.compile(
    rf"{PROLOGUE}<(?:div|p|h[1-6]|table|[uo]l|section|article|main|span|style|script)[\s>].*>\s*",
    re.IGNORECASE | re.DOTALL,
)
MARKDOWN = re.compile(r"^(?:#{1,6} |```)", re.MULTILINE)  # which may begin and end with tags too
WEB_ARCHIVE = re.compile(rb"(?:[\w-]+:.*\n(?:[ \t].*\n)*){0,10}?Content-Type: multipart/related", re.IGNORECASE)
META_CHARSET = re.compile(rb"<meta[^>]+charset=[\"']?([\w-]+)", re.IGNORECASE)


def read_text(data: bytes) -> tuple[str, str | None]:
    """Return the text as Markdown, and the name of its encoding if that had to be guessed."""
    if WEB_ARCHIVE.match(data):
        parts = (each for each in email.message_from_bytes(data).walk() if each.get_content_type() == "text/html")
        data = next((page for each in parts if isinstance(page := each.get_payload(decode=True), bytes)), data)
    label = codec_named(meta_charset(data)) if is_html_page(data) else None
    declared = label if label and is_code_page(label) else None  # an editor keeps "utf-8" when it saves as ANSI
    encoding = encoding_of(data, declared)
    text = require_text(data.decode(encoding, "replace"))
    guess = encoding if is_code_page(encoding) and not declared else None
    if HTML_PAGE.match(text) or (HTML_FRAGMENT.fullmatch(text) and not MARKDOWN.search(text)):
        from tools.web.fetch.markdown import to_markdown  # slow to import

        return to_markdown(text, ""), guess
    return read_csv(text) or text, guess


def require_text(text: str) -> str:
    if len(BINARY.findall(text)) > len(text) * MOST_BINARY:
        raise Refusal("documents.refused.unsupported")
    return text


def is_html_page(data: bytes) -> bool:
    return bool(HTML_PAGE.match(peek_text(data[:HEAD_BYTES])))


def meta_charset(page: bytes) -> str | None:
    return meta[1].decode() if (meta := META_CHARSET.search(page, 0, HEAD_BYTES)) else None


def codec_named(label: str | None) -> str | None:
    with contextlib.suppress(LookupError, ValueError):
        name = codecs.lookup(label or "").name
        return SUPERSETS.get(name, name)
    return None
