"""What to search for on a turn's behalf."""

import re
from collections.abc import Sequence

from bot.chat.context.source import Material
from bot.core.clock import MINUTE
from bot.core.prompt import clip
from bot.memory.recall.shape import asks
from repositories.records import Message
from repositories.search_terms import query_terms

MOST_TERMS_OF_A_FOLLOW_UP = 3
EXCHANGE = 2  # messages: usually a question and its answer
FOLLOWED_WITHIN = 15 * MINUTE
FOLLOWED_UP_TOKENS = 40
REFERS_BACK = re.compile(
    r"^\W*(?:and|but|what about|how about)\b|\b(?:it|that|those|they|them|their|he|him|his|she|her)\b"
    r"|それ|その|あれ|彼|那|他|她|它",
    re.IGNORECASE,
)


def search_query(material: Material) -> str:
    """The questions, with what they follow up if they say little by themselves, as "and when was that?" does."""
    name = re.compile(rf"@?(?<!\w){re.escape(material.turn.persona.name)}(?!\w)[,:]?", re.IGNORECASE)
    asked = name.sub(" ", "\n".join(question.text for question in material.turn.record.questions))
    earlier = (name.sub(" ", clip(each.text, FOLLOWED_UP_TOKENS)) for each in _followed_up(material, asked))
    return "\n".join([asked, *earlier])


def _followed_up(material: Material, asked: str) -> Sequence[Message]:
    questions, terms = material.turn.record.questions, query_terms(asked)
    if len(terms) > MOST_TERMS_OF_A_FOLLOW_UP:
        return ()
    if parents := [parent for each in questions if (parent := material.window.replied_to.get(each.reply_to or ""))]:
        return parents[-EXCHANGE:]
    if not asks(asked) or (terms and not REFERS_BACK.search(asked)):
        return ()
    return [each for each in material.earlier[-EXCHANGE:] if questions[0].sent_at - each.sent_at <= FOLLOWED_WITHIN]
