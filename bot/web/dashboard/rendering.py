"""Turns a view into HTML. Every value is escaped, unless it is Markdown, whose HTML is escaped in turn."""

import hashlib
import re
import secrets
from collections.abc import Mapping
from datetime import UTC, tzinfo
from http import HTTPStatus
from pathlib import Path

from aiohttp import web
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markupsafe import Markup

from bot.core.clock import to_datetime
from bot.web.dashboard.forms import digest
from locales import Texts
from repositories.db.database import storable

ROOT = "/dashboard"
FOLDER = Path(__file__).parent
HEADING_AFTER_ITEM = re.compile(r"^(- .*\n)(?=\*\*)", re.MULTILINE)  # in a chat it ends the list; in Markdown, not
MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


class PageRenderer:
    """Renders the dashboard's Jinja templates, and serves its static files."""

    def __init__(self) -> None:
        self._static = {file.name: file.read_bytes() for file in sorted((FOLDER / "static").iterdir())}
        # No links and no pictures: what a model or a member wrote must not lead an admin anywhere under another name.
        self._markdown = MarkdownIt("js-default", {"breaks": True}).disable(["link", "image", "autolink", "reference"])
        self._markdown.core.ruler.push("align_by_class", _align_by_class)
        self._templates = Environment(
            loader=FileSystemLoader(FOLDER / "templates"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.filters |= {"markdown": self._to_html, "inline": self._to_inline_html}
        self._templates.filters["digest"] = digest
        self._templates.globals["unique"] = secrets.token_hex
        version = hashlib.sha256(b"".join(self._static.values())).hexdigest()[:8]
        self._templates.globals |= {"root": ROOT, "static": lambda name: f"{ROOT}/static/{name}?{version}"}

    def html(
        self,
        template: str,
        texts: Texts,
        values: Mapping[str, object],
        status: HTTPStatus = HTTPStatus.OK,
        zone: tzinfo = UTC,
    ) -> web.Response:
        def words(key: str, /, **filled: object) -> str:
            return texts(f"dashboard.{key}", **filled)

        def moment(milliseconds: int) -> str:
            return words("moment", at=to_datetime(milliseconds, zone))

        page = self._templates.get_template(f"{template}.html").render(values, t=words, texts=texts, moment=moment)
        return web.Response(text=storable(page), status=status, content_type="text/html")

    async def static_file(self, request: web.Request) -> web.Response:
        if (body := self._static.get(name := request.match_info["name"])) is None:
            raise web.HTTPNotFound
        headers = {"Cache-Control": "max-age=31536000, immutable", "X-Content-Type-Options": "nosniff"}
        return web.Response(body=body, content_type=MEDIA_TYPES[Path(name).suffix], charset="utf-8", headers=headers)

    def _to_html(self, markdown: str) -> Markup:
        return Markup(self._markdown.render(HEADING_AFTER_ITEM.sub(r"\1\n", markdown)))

    def _to_inline_html(self, markdown: str) -> Markup:
        return Markup(self._markdown.renderInline(markdown))


def _align_by_class(state: StateCore) -> None:
    """Replace the inline styles that align a table's columns, which the content security policy forbids."""
    for token in state.tokens:
        if style := token.attrs.pop("style", None):
            token.attrs["class"] = str(style).replace("text-align:", "align-")
