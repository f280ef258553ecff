"""The sources that say where the bot is, who it is, and what time it is."""

from collections.abc import Sequence

from bot.chat.context.source import Material
from bot.config.chat import TIME_ZONE
from bot.core.messages import network_of
from bot.core.prompt import PromptMessage, clip
from bot.core.transcript import one_line


class SystemPrompt:
    name = "system"
    share = 0.25

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        turn = material.turn
        texts, conversation = turn.room.texts, turn.room.conversation
        names = {"home": one_line(conversation.home_name), "conversation": one_line(conversation.name)}
        kind = "direct" if conversation.is_direct else "shared"
        lines = [texts(f"prompt.opening.{network_of(turn.platform.name)}.{kind}", **names)]
        if not turn.room.is_home:
            lines.append(texts("prompt.linked", group=one_line(turn.room.group.name)))
        if turn.model.is_tiny:
            lines.append(
                texts("prompt.plain_conduct", name=turn.persona.name, today=material.transcript.day(material.now))
            )
        else:
            lines.append(texts("prompt.conduct", name=turn.persona.name))
        return [PromptMessage("system", clip(" ".join(lines), tokens))]


class PersonaInstructions:
    name = "persona"
    share = 0.2

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        instructions = material.turn.persona.instructions
        return [PromptMessage("system", clip(instructions, tokens))] if instructions else []


class CurrentTime:
    name = "time"
    share = 0.05

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        room = material.turn.room
        note = room.texts("prompt.now", moment=material.transcript.moment(material.now), zone=room.settings[TIME_ZONE])
        return [] if material.turn.model.is_tiny else [PromptMessage("user", note)]
