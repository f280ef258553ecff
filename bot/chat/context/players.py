"""Tells the model which member plays which character, and how each has described theirs."""

from collections.abc import Sequence

from bot.chat.admission.access.checker import rules_of
from bot.chat.admission.access.rules import BLOCKS
from bot.chat.context.history import fair_share
from bot.chat.context.source import Material
from bot.chat.context.surroundings import WITHOUT_BRACKETS
from bot.core.prompt import PromptMessage, clip, estimate_tokens, fitting
from bot.core.prompt_slots import PositionedPromptMessage, PromptSlot
from bot.core.transcript import one_line
from repositories.groups.configuration import AccessSubjectKind
from repositories.personas.player_characters import PlayerCharacter

SMALLEST_LINE_TOKENS = 50


class PlayerCharactersSource:
    """Adds the conversation's player characters, before the history or at a preset's persona description.

    The list does not depend on who asks, so it stays in providers' caches.
    """

    name = "players"
    share = 0.15

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        cast, preset = material.turn.room.cast, material.preset
        spoken = dict.fromkeys(filter(None, map(cast.speaking, material.window.messages)))
        if not (playing := cast.playing) and not spoken:
            return []
        blocks = await rules_of(material.turn.room, BLOCKS)
        playing = [each for each in playing if not blocks.lists(AccessSubjectKind.MEMBER, each.member.id)]
        heading = material.turn.room.texts("players.prompt.heading")
        tokens -= estimate_tokens(heading)
        lines = _lines(material, playing, list(spoken))
        if sum(map(_size, lines)) > tokens:  # then those who are out of view go first, and the longest are cut
            in_view = {each.author.id for each in material.window.messages}
            lines = _lines(material, [each for each in playing if each.member.id in in_view], list(spoken))
        longest = max(fair_share([*map(_size, lines), 0], tokens), SMALLEST_LINE_TOKENS)
        lines = fitting((f"[{line if _size(line) <= longest else clip(line, longest - 4)}]" for line in lines), tokens)
        if not lines:
            return []
        text = "\n".join([heading, *lines])
        if preset and any(prompt["id"] == PromptSlot.PLAYERS for prompt in preset.prompts):
            return [PositionedPromptMessage("system", text, slot=PromptSlot.PLAYERS)]
        return [PromptMessage("user", text)]


def _lines(material: Material, playing: Sequence[PlayerCharacter], spoken: Sequence[PlayerCharacter]) -> list[str]:
    """Describe the present characters, and then say who played the former ones that are still in view."""
    texts, transcript, lines = material.turn.room.texts, material.transcript, dict[str, str]()
    for each in (*playing, *spoken):
        name, about = transcript.character_label(each), one_line(each.description).translate(WITHOUT_BRACKETS)
        kind = "former" if each not in playing else "described" if about else "named"
        line = texts(f"players.prompt.{kind}", name=name, member=transcript.label(each.member), description=about)
        lines.setdefault(name, line)
    return list(lines.values())


def _size(line: str) -> int:
    return estimate_tokens(f"[{line}]\n")
