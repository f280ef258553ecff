"""Tells the model where it is, how to behave there, which emoji it has, and what time it is."""

from collections.abc import Sequence

from bot.chat.context.source import Material
from bot.chat.personas.sending import emoji_in
from bot.config.chat import TIME_ZONE
from bot.core.messages import network_of
from bot.core.prompt import PromptMessage, clip, estimate_tokens, fitting
from bot.core.transcript import one_line


class SystemPromptSource:
    """Opens the prompt with the platform, the conversation's name and the rules of conduct."""

    name = "system"
    share = 0.25

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        turn = material.turn
        texts, conversation = turn.room.texts, turn.room.conversation
        names = {"home": one_line(conversation.home_name), "conversation": one_line(conversation.name)}
        kind = "direct" if conversation.is_direct else "shared"
        network = network_of(turn.platform.name)
        kind = "thread" if conversation.parent_id and f"prompt.opening.{network}.thread" in texts.templates else kind
        network = network if f"prompt.opening.{network}.{kind}" in texts.templates else "other"  # a plugin's
        lines = [texts(f"prompt.opening.{network}.{kind}", **names)]
        if not turn.room.is_home:
            lines.append(texts("prompt.linked", group=one_line(turn.room.group.name)))
        if turn.model.is_tiny:
            lines.append(
                texts("prompt.plain_conduct", name=turn.persona.name, today=material.transcript.day(material.now))
            )
        else:
            conduct = "prompt.in_character" if turn.author.persona_id else "prompt.conduct"
            lines.append(texts(conduct, name=turn.persona.name))
            if not turn.author.persona_id:
                lines.append(texts("prompt.commands.mention", prefix=turn.platform.traits.command_prefix))
        return [PromptMessage("system", clip(" ".join(lines), tokens))]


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
