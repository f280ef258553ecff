"""Tells the model of the reactions and votes on the messages in view."""

from collections.abc import Sequence

from bot.chat.context.source import Material
from bot.core.prompt import PromptMessage, clip, fitting
from bot.core.transcript import one_line
from repositories.messages.reactions import Tally
from repositories.records import Message

QUOTE_TOKENS, MOST_MESSAGES, MOST_EMOJI = 20, 15, 6


class ReactionsSource:
    """Lists the counts apart from the history, which would otherwise change with every reaction."""

    name = "reactions"
    share = 0.08

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        in_view = (*material.window.replied_to.values(), *material.earlier, *material.current)
        if not (marked := {each.seq: each for each in in_view if each.has_reactions}):
            return []
        room = material.turn.room
        tallies = await room.store.reactions.tallies(marked)
        asked_about = {each.reply_to for each in material.turn.record.questions}
        by_importance = sorted(
            (marked[seq] for seq in tallies),
            key=lambda each: (each.platform_id in asked_about, bool(tallies[each.seq].votes), each.position),
            reverse=True,
        )
        entries = [_entry(material, each, tallies[each.seq]) for each in by_importance[:MOST_MESSAGES]]
        lines = fitting([room.texts("polls.prompt.heading"), *entries], tokens)
        return [PromptMessage("user", "\n".join(lines))] if len(lines) > 1 else []


def _entry(material: Material, message: Message, tally: Tally) -> str:
    texts = material.turn.room.texts
    counts = [texts("polls.prompt.votes", votes=tally.votes)] if tally.votes else []
    counts += [f"{emoji} ×{total}" for emoji, total in tally.emoji.most_common(MOST_EMOJI)]
    name, quote = material.transcript.speaker(message), clip(message.text, QUOTE_TOKENS)
    return f"  {one_line(texts('polls.prompt.entry', name=name, quote=quote, counts=', '.join(counts)))}"
