"""Quotes the group's documents in the prompt."""

from collections.abc import Sequence

from bot.chat.context.query import search_query
from bot.chat.context.source import Material
from bot.core.prompt import PromptMessage
from bot.memory.documents.search import find_excerpts, render_excerpts

MOST_EXCERPTS = 4


class DocumentExcerptSource:
    """Adds the passages of uploaded documents that best match the question."""

    name = "documents"
    share = 0.15

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        room = material.turn.room
        if not await room.store.documents.may_have_any():
            return []
        query, askers = search_query(material).text, {each.author for each in material.turn.record.questions}
        asker = askers.pop() if len(askers) == 1 else None
        excerpts = await find_excerpts(room.store.documents, query, room.audience, MOST_EXCERPTS, asker)
        rendered = render_excerpts(excerpts, room.texts, tokens)
        return [PromptMessage("user", rendered)] if rendered else []
