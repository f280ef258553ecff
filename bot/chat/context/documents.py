"""Puts the group's documents into the prompt: small ones whole, and of the rest their names and best passages."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bot.chat.context.help_desk import volunteered_questions
from bot.chat.context.query import search_query
from bot.chat.context.source import Material
from bot.chat.references import SourceReferences
from bot.config.memory import MEMORY_TOOLS
from bot.core.prompt import PromptMessage, clip, estimate_tokens, fitting
from bot.core.transcript import indent, plain_name
from bot.memory.documents.search import DocumentSearch
from bot.memory.documents.uploader import fit_name
from locales import Texts
from repositories.memory.documents import Document, DocumentExcerpt, DocumentPassage

SHARE = 0.15  # of the budget, for both sources together
KEPT_FOR_EXCERPTS = 0.5  # of that share, unless every document goes in whole
MOST_STEADY_TOKENS, TINY_STEADY_TOKENS = 4000, 250  # however large the budget, since every turn pays for them
MOST_NAME_TOKENS = 600
MOST_EXCERPTS, TINY_EXCERPTS = 4, 2
SHORTEST_EXCERPT_TOKENS = 40
REFERENCE_TOKENS = 3


class KnownDocumentsSource:
    """Adds the smallest documents whole, and names the rest. It ignores the question, so that prompt caches keep it."""

    name = "known_documents"
    share = SHARE

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        turn, room = material.turn, material.turn.room
        documents = [each for each in await room.store.documents.shortest_first(room.audience) if not each.is_pending]
        if not documents:
            return []
        most = TINY_STEADY_TOKENS if turn.model.is_tiny else MOST_STEADY_TOKENS
        whole, names = await _whole(material, documents, min(tokens, most)), ""
        if len(whole) < len(documents):
            left = min(int(tokens * (1 - KEPT_FOR_EXCERPTS)), most)
            whole = await _whole(material, documents, left - estimate_tokens(_names(material, documents, left)))
            names = _names(material, documents[len(whole) :], left)
        quoted = [_quote(page, room.texts, turn.references, tokens) for pages in whole for page in pages]
        text = "\n".join([room.texts("documents.prompt.whole"), *quoted, names] if whole else [names]).strip()
        material.documents_shown.whole.update(each.id for each in documents[: len(whole)])
        material.documents_shown.tokens = estimate_tokens(text)
        return [PromptMessage("user", text)] if text else []


@dataclass(frozen=True)
class DocumentExcerptSource:
    """Adds the passages that best match the question, of the documents that `KnownDocumentsSource` had no room for."""

    search: DocumentSearch
    name = "documents"
    share = SHARE

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        turn, room, shown = material.turn, material.turn.room, material.documents_shown
        if not await room.store.documents.may_have_any():
            return []
        askers = [each.author.id for each in turn.record.questions]
        volunteered = (
            "\n".join(each.text for each in volunteered_questions(material)) if turn.record.is_volunteered else ""
        )
        excerpts = await self.search.find(
            room.store,
            room.audience,
            volunteered or search_query(material).text,
            limit=TINY_EXCERPTS if turn.model.is_tiny else MOST_EXCERPTS,
            asker_id=askers[-1],
            with_pending=len(set(askers)) == 1,
            leaving_out=shown.whole,
            may_be_a_remark=not volunteered,
        )
        left = max(tokens - shown.tokens, int(tokens * KEPT_FOR_EXCERPTS))
        rendered = render_excerpts(excerpts, room.texts, turn.references, left)
        return [PromptMessage("user", rendered)] if rendered else []


def render_excerpts(
    excerpts: Iterable[DocumentExcerpt], texts: Texts, references: SourceReferences, tokens: int
) -> str:
    """Write as many as fit, each under its reference and a note that names its source."""
    blocks = []
    for excerpt in excerpts:
        if (room := tokens - _note_tokens(excerpt, texts)) < SHORTEST_EXCERPT_TOKENS:
            break
        blocks.append(_quote(excerpt, texts, references, room))
        tokens -= estimate_tokens(blocks[-1]) + 1
    return "\n".join(blocks)


async def _whole(material: Material, documents: Sequence[Document], tokens: int) -> list[list[DocumentExcerpt]]:
    """The pages of as many of the first documents as fit."""
    room, whole = material.turn.room, []
    tokens -= estimate_tokens(room.texts("documents.prompt.whole")) + 1
    for document in documents:
        pages = _by_page(document, await room.store.documents.passages_if_short(document))
        tokens -= sum(_note_tokens(each, room.texts) + estimate_tokens(_body(each)) for each in pages)
        if not pages or tokens < 0:
            break
        whole.append(pages)
    return whole


def _by_page(document: Document, passages: Sequence[DocumentPassage]) -> list[DocumentExcerpt]:
    return [
        DocumentExcerpt(document, DocumentPassage("\n\n".join(each.text for each in on_page), page))
        for page, on_page in itertools.groupby(passages, key=lambda each: each.page)
    ]


def _names(material: Material, documents: Sequence[Document], tokens: int) -> str:
    """A note that names as many of the documents as fit, newest first, and counts the others."""
    turn, texts = material.turn, material.turn.room.texts
    key = "searchable" if turn.model.calls_tools and turn.room.settings[MEMORY_TOOLS] else "names"

    def note(names: Sequence[str]) -> str:
        others = [texts("documents.prompt.others", count=left)] if (left := len(documents) - len(names)) else []
        return texts(f"documents.prompt.{key}", names=", ".join([*names, *others]))

    room = min(tokens, MOST_NAME_TOKENS) - estimate_tokens(note([]))
    newest_first = sorted(documents, key=lambda each: -each.added_at)
    names = fitting((f"'{fit_name(each.name)}', " for each in newest_first), room)
    return note([each.removesuffix(", ") for each in names]) if room >= 0 else ""


def _quote(excerpt: DocumentExcerpt, texts: Texts, references: SourceReferences, longest: int) -> str:
    return f"{references.for_excerpt(excerpt)} {_note(excerpt, texts)}\n{clip(_body(excerpt), longest)}"


def _note(excerpt: DocumentExcerpt, texts: Texts) -> str:
    document, page = excerpt.document, excerpt.passage.page
    key = "documents.prompt.source" if page is None else "documents.prompt.paged_source"
    source = texts(key, name=fit_name(document.name), page=page, uploader=plain_name(document.uploader.name))
    return f"{source} {texts('documents.prompt.pending')}" if document.is_pending else source


def _note_tokens(excerpt: DocumentExcerpt, texts: Texts) -> int:
    return REFERENCE_TOKENS + estimate_tokens(f"{_note(excerpt, texts)}\n\n")


def _body(excerpt: DocumentExcerpt) -> str:
    """Every line is indented, so that none can pass for a speaker's or a note."""
    return f"  {indent(excerpt.passage.text)}"
