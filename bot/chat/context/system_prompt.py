"""Tells the model where it is, how to behave there, which emoji it has, and what time it is."""

from collections.abc import Sequence

from bot.chat.context.source import Material
from bot.chat.personas.sending import emoji_in
from bot.chat.planning import Turn
from bot.config.chat import TIME_ZONE
from bot.core.messages import network_of
from bot.core.prompt import PromptMessage, clip, estimate_tokens, fitting
from bot.core.transcript import one_line


class SystemPromptSource:
    """Opens the prompt with the platform, the conversation's name and the rules of conduct."""

    name = "system"
    share = 0.25

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        turn, texts = material.turn, material.turn.room.texts
        name, lines = turn.persona.name, _place(turn)
        if turn.model.is_tiny:
            lines.append(texts("prompt.plain_conduct", name=name, today=material.transcript.day(material.now)))
        elif turn.author.persona_id:
            lines.append(texts("prompt.in_character", name=name))
        else:
            lines += [texts("prompt.conduct", name=name), *_limits(turn)]
        return [PromptMessage("system", clip(" ".join(lines), tokens))]


def _place(turn: Turn) -> list[str]:
    texts, conversation = turn.room.texts, turn.room.conversation
    names = {"home": one_line(conversation.home_name), "conversation": one_line(conversation.name)}
    kind = "direct" if conversation.is_direct else "shared"
    network = network_of(turn.platform.name)
    network = network if f"prompt.opening.{network}.{kind}" in texts.templates else "other"  # a plugin's
    if conversation.parent_id and f"prompt.opening.{network}.thread" in texts.templates:
        kind = "thread"
    linked = [] if turn.room.is_home else [texts("prompt.linked", group=one_line(turn.room.group.name))]
    return [texts(f"prompt.opening.{network}.{kind}", **names), *linked]


def _limits(turn: Turn) -> list[str]:
    """What the bot does not know and cannot do. A persona is not told, since making things up is its job."""
    room, texts = turn.room, turn.room.texts
    lines = [texts("prompt.no_guessing"), texts("prompt.commands.mention", prefix=turn.platform.traits.command_prefix)]
    personal = f"prompt.opening.{network_of(turn.platform.name)}.personal"
    if room.conversation.is_direct and room.is_home and personal in texts.templates:
        lines.append(texts(personal))
    return lines


class ServerEmojiSource:
    """Lists the server's custom emoji that the model may use, unless the model is tiny."""

    name = "emoji"
    share = 0.04

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        turn = material.turn
        if turn.model.is_tiny or not (emoji := emoji_in(turn.room, turn.platform)):
            return []
        heading = turn.room.texts("prompt.emoji")
        names = fitting((f":{name}:" for name in sorted(emoji)), tokens - estimate_tokens(heading))
        return [PromptMessage("system", " ".join([heading, *names]))] if names else []


class CurrentTimeSource:
    """Adds the date and time in the group's time zone, unless the model is tiny."""

    name = "time"
    share = 0.05

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        room = material.turn.room
        note = room.texts("prompt.now", moment=material.transcript.moment(material.now), zone=room.settings[TIME_ZONE])
        return [] if material.turn.model.is_tiny else [PromptMessage("user", note)]
