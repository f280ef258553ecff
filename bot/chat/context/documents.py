"""The source that quotes the group's documents."""

import re
from collections.abc import Sequence

from bot.chat.context.source import Material
from bot.core.prompt import PromptMessage, clip
from bot.memory.documents.search import find_excerpts, render_excerpts
from repositories.audience import Audience

MOST_EXCERPTS = 4
FOLLOWED_UP_TOKENS = 60


class DocumentExcerpts:
    name = "documents"
    share = 0.15

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        room = material.turn.room
        excerpts = await find_excerpts(room.store.documents, _query(material), Audience(room.id), MOST_EXCERPTS)
        rendered = render_excerpts(excerpts, room.texts, tokens)
        return [PromptMessage("user", rendered)] if rendered else []


def _query(material: Material) -> str:
    """The questions, after what they reply to: "and on Sundays?" says little by itself."""
    questions = material.turn.record.questions
    parents = filter(None, (material.window.replied_to.get(each.reply_to or "") for each in questions))
    text = "\n".join([*(clip(each.text, FOLLOWED_UP_TOKENS) for each in parents), *(each.text for each in questions)])
    return re.sub(rf"(?<!\w){re.escape(material.turn.persona.name)}(?!\w)", " ", text, flags=re.IGNORECASE)
