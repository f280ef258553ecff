"""Tells the model what else the people in the conversation are called."""

from collections.abc import Sequence

from bot.chat.context.source import Material
from bot.core.prompt import PromptMessage, estimate_tokens, fitting
from bot.core.transcript import plain_name
from repositories.groups.aliases import MemberAliases
from repositories.records import Message

RECENT_MESSAGES = 4  # before those being answered: a follow-up says "he", and the name came just before


class MemberAliasesSource:
    """Adds the aliases of those who speak or are mentioned in the latest messages, or in the recalled ones.

    It comes late in the prompt, because they change from turn to turn. Its small share has it render after recall.
    """

    name = "aliases"
    share = 0.04

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        room = material.turn.room
        index = await room.store.aliases.index(room.audience, material.language)
        if not index.members:
            return []
        present, said = dict[MemberAliases, None](), set[str]()
        for message in _in_view(material):
            said.update(terms := index.terms(message.text))
            present |= dict.fromkeys(filter(None, (*index.mentioned(terms), index.members.get(message.author.id))))
        lines = []
        for each in present:
            # Someone may have left a name behind for a reason, so it comes up only where it has been used.
            used = [name for name in each.former_names if (terms := index.terms(name)) and said.issuperset(terms)]
            if aliases := ", ".join(map(plain_name, dict.fromkeys([*each.nicknames, *used]))):
                name = material.transcript.label(each.member)
                lines.append(room.texts("memory.prompt.also_called", name=name, aliases=aliases))
        heading = room.texts("memory.prompt.aliases")
        lines = fitting(lines, tokens - estimate_tokens(heading))
        return [PromptMessage("user", "\n".join([heading, *lines]))] if lines else []


def _in_view(material: Material) -> list[Message]:
    """The messages that the reply is most likely to draw on, the likeliest first."""
    quoted = [parent for each in material.current if (parent := material.window.replied_to.get(each.reply_to or ""))]
    recent = material.earlier[-RECENT_MESSAGES:]
    return [*reversed(material.current), *quoted, *reversed(recent), *material.turn.references.messages]
