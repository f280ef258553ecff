"""Converts HTML to Markdown. A hostile page can keep this busy for ever, so it runs only in a child process.

It drops only what a page itself marks as not its content. Guessing at the main article would lose listings and tables.
"""

import contextlib
import re
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from markdownify import ATX, MarkdownConverter

from tools.superscripts import subscript, superscript

NOT_CONTENT = (
    "head, script, style, template, noscript, svg, iframe, select, dialog, nav, body > footer, "
    "[role=navigation], [role=banner], [role=contentinfo], [role=search], [hidden]:not([hidden=until-found])"
)


def to_markdown(html: str, url: str) -> str:
    """Return the page's title and content, or nothing if it has no content."""
    page = BeautifulSoup(html, "lxml")
    title = " ".join(tag.get_text().split()) if (tag := page.select_one("head > title")) else ""
    base = _resolved(url, str(tag["href"])) if (tag := page.select_one("base[href]")) else None
    for tag in page.select(NOT_CONTENT):
        tag.extract()
    content = next((main for main in page.select("main, [role=main]") if main.get_text(strip=True)), page)
    _simplify(content, base or url)
    _spell_out_formatting(content)
    _unfold_layout_tables(content)
    text = re.sub(r"\n\s*\n", "\n\n", _converted(content)).strip()
    return f"# {title}\n\n{text}" if text and title not in text.partition("\n")[0] else text


def _simplify(content: Tag, base: str) -> None:
    """Keep only the links that can be followed, and a picture's words. Every character costs room in the prompt."""
    for image in content.select("img"):
        image.replace_with(str(image.get("alt", "")))
    for link in content.select("a"):
        written = str(link.get("href", "#")).strip()
        target = None if written.startswith("#") else _resolved(base, written)
        link.attrs = {"href": target} if target else {}


def _spell_out_formatting(content: Tag) -> None:
    """Mark raised, lowered and struck-out text, or 10³ would become 103 and an old price run into the new one."""
    for tag in content.select("sup, sub"):
        tag.replace_with((superscript if tag.name == "sup" else subscript)(tag.get_text()))
    for tag in content.select("strike, span[style*=line-through]"):
        tag.name = "s"


def _unfold_layout_tables(content: Tag) -> None:
    """Turn tables that lay a page out into plain blocks. As a Markdown table, the whole page would be one row."""
    for table in content.select("table:has(table), table[role=presentation]"):
        for part in [table, *table.select(":scope > *, :scope > * > tr, :scope > tr > *, :scope > * > tr > *")]:
            if part.name in ("table", "thead", "tbody", "tfoot", "tr", "th", "td"):
                part.name = "div"


def _converted(content: Tag) -> str:
    converter = MarkdownConverter(
        heading_style=ATX, bullets="-", escape_asterisks=False, escape_underscores=False, table_infer_header=True
    )
    try:
        return converter.convert_soup(content)
    except RecursionError:  # tags that are never closed nest ever deeper
        return content.get_text(" ")


def _resolved(base: str, link: str) -> str | None:
    with contextlib.suppress(ValueError):
        if (whole := urljoin(base, link)).startswith(("http://", "https://", "mailto:")):
            return whole
    return None
