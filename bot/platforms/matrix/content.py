"""Builds the content of the events that the bot posts. It lets no foreign HTML through, and pings nobody unasked."""

import functools
import re
from typing import Any

from markdown_it import MarkdownIt

from bot.core.platform.bridge import COPY_MARK
from tools import OutgoingFile

EventContent = dict[str, Any]
EVERYONE = re.compile(r"@(?=room\b)", re.IGNORECASE)
WORD_JOINER = "\u2060"  # invisible
LONGEST_HTML = 30_000  # bytes; a whole event may have 64 KiB
SHOWN_TYPES = {"image": "m.image", "audio": "m.audio", "video": "m.video"}


def text_content(markdown: str) -> EventContent:
    """Render Markdown as a message that pings nobody.

    Without `m.mentions`, a name in the text would ping. Servers that predate it still look for @room.
    """
    body = EVERYONE.sub(f"@{WORD_JOINER}", markdown)
    content: EventContent = {"msgtype": "m.text", "body": body, "m.mentions": {}}
    html = _renderer().render(body.removeprefix(COPY_MARK)).strip()
    if html.startswith("<p>") and html.count("<p>") == 1 and html.endswith("</p>"):
        html = html.removeprefix("<p>").removesuffix("</p>")
    if html != body and len(html.encode()) <= LONGEST_HTML:
        content |= {"format": "org.matrix.custom.html", "formatted_body": html}
    return content


def file_content(file: OutgoingFile, address: str, caption: str) -> EventContent:
    kind = SHOWN_TYPES.get(file.media_type.partition("/")[0], "m.file")
    content = text_content(caption) if caption else {"body": file.name, "m.mentions": {}}
    about = {"mimetype": file.media_type, "size": len(file.data)}
    return content | {"msgtype": kind, "filename": file.name, "url": address, "info": about}


def edit_content(event_id: str, markdown: str) -> EventContent:
    new, relation = text_content(markdown), {"rel_type": "m.replace", "event_id": event_id}
    fallback = {"msgtype": "m.text", "body": f"* {new['body']}", "m.mentions": {}}
    return fallback | {"m.new_content": new, "m.relates_to": relation}


def in_reply(content: EventContent, event_id: str | None) -> EventContent:
    return content | {"m.relates_to": {"m.in_reply_to": {"event_id": event_id}}} if event_id else content


@functools.cache
def _renderer() -> MarkdownIt:
    """Build the Markdown renderer. Images are off: every reader's client would fetch a URL of the writer's choice."""
    return MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("strikethrough").disable("image")
