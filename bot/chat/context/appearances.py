"""Tells the model how the people in the conversation look, so that it can draw them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.chat.context.source import Material
from bot.chat.generation.tool_context import TurnContextFactory
from bot.core.prompt import PromptMessage, fitting
from bot.core.transcript import one_line
from bot.core.word_matching import find_words, spellings
from locales import Texts
from repositories.personas.image_tags import MemberImageTags
from repositories.records import Message
from tools.availability import why_unavailable
from tools.tool import Tool

NEGATIVE_TAG = re.compile(r"(?:^|,)\s*-([^\W\d][^,]*)")  # such as "-glasses"; "-1::hat::" is a weight at NovelAI


@dataclass(frozen=True)
class PhysicalAppearanceSource:
    """Adds the image tags of the persona and of members who speak or are named, if a picture or video can be made.

    It comes late in the prompt, because who is named changes from turn to turn.
    """

    tools: Sequence[Tool]  # those for pictures and videos that have a back end
    context_factory: TurnContextFactory
    name = "appearances"
    share = 0.1

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        turn, room = material.turn, material.turn.room
        if not self.tools:
            return []
        present = _present(list((await room.store.image_tags.shown(room.audience)).values()), material)
        if not (present or turn.persona.image_tags):
            return []
        context = await self.context_factory.make(turn, turn.record.questions[-1].author)
        if all(why_unavailable(tool, context) or not tool.assemble(context) for tool in self.tools):
            return []
        looks = [(turn.persona.name, turn.persona.image_tags)]
        looks += [(material.transcript.label(member), tags) for member, tags in present]
        lines = fitting((_describe(room.texts, name, one_line(tags)) for name, tags in looks if tags), tokens)
        return [PromptMessage("user", "\n".join(lines))] if lines else []


def _describe(texts: Texts, name: str, tags: str) -> str:
    if not (unwanted := NEGATIVE_TAG.findall(tags)):
        return texts("media.appearance", name=name, tags=tags)
    wanted = NEGATIVE_TAG.sub("", tags).strip(", ")
    return texts("media.appearance_with_negatives", name=name, tags=wanted, negative=", ".join(unwanted))


def _present(known: Sequence[MemberImageTags], material: Material) -> list[MemberImageTags]:
    """Return those who speak or are mentioned. Those in the messages being answered come first, in case not all fit."""
    quoted = [parent for each in material.current if (parent := material.window.replied_to.get(each.reply_to or ""))]
    now = _appearing_in([*material.current, *quoted], known)
    return list(dict.fromkeys([*now, *_appearing_in(material.earlier, known)]))


def _appearing_in(messages: Sequence[Message], known: Sequence[MemberImageTags]) -> list[MemberImageTags]:
    if not known:
        return []
    speakers, text = {each.author.id for each in messages}, "\n".join(each.text for each in messages)
    names = {each.member.id: spellings(each.member.name) for each in known}
    said = {each.word for each in find_words(text, (word for words in names.values() for word in words))}
    return [each for each in known if each.member.id in speakers or said.intersection(names[each.member.id])]
