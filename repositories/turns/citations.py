"""Defines how a reply's sources are stored: beside its text, and by their ids alone.

So no later prompt or search meets a reference or a link, and a source that is erased leaves no name behind.
"""

from collections.abc import Iterable
from typing import NamedTuple

import orjson


class Citation(NamedTuple):
    """Says which message, or else which document, a reply cites at an offset in its text."""

    offset: int
    conversation_id: str = ""
    platform_id: str = ""
    document_id: str = ""
    page: int = 0  # 0 if the document has no pages


def dump_citations(citations: Iterable[Citation]) -> str:
    return orjson.dumps([tuple(each) for each in citations]).decode()


def load_citations(stored: str) -> tuple[Citation, ...]:
    return tuple(Citation(*each) for each in orjson.loads(stored))
