"""Tells the model who the persona is, how it talks, and what feedback members have given it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.chat.context.source import Material
from bot.config.chat import INSTRUCTIONS
from bot.core.macros.expander import MacroExpander
from bot.core.prompt import PromptMessage, clip, estimate_tokens, fitting
from bot.core.prompt_slots import PositionedPromptMessage, PromptSlot
from bot.core.transcript import indent, plain_name
from repositories.personas.feedback import MOST_OF_A_PERSONA


class PersonaPromptSource:
    """Adds the persona's prompt and attributes as one system message."""

    name = "persona"
    share = 0.3

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        persona = material.turn.persona
        text = "\n".join([persona.prompt, *(f"- {indent(each)}" for each in persona.attributes)]).strip()
        return [PromptMessage("system", clip(_macros(material).expand(text), tokens))] if text else []


class GroupInstructionsSource:
    """Adds the setting `instructions`, unless it is in the prompt already as the bot's own description."""

    name = "instructions"
    share = 0.25

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        turn, preset = material.turn, material.preset
        has_description = not preset or any(prompt["id"] == PromptSlot.DESCRIPTION for prompt in preset.prompts)
        if not (text := turn.room.settings[INSTRUCTIONS]) or (has_description and not turn.author.persona_id):
            return []
        text = turn.room.texts("prompt.instructions", name=turn.persona.name, text=_macros(material).expand(text))
        return [PromptMessage("system", clip(text, tokens))]


class SampleDialogueSource:
    """Adds as many of the persona's sample dialogues as fit whole."""

    name = "sample_dialogues"
    share = 0.1

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        turn = material.turn
        if not turn.persona.sample_dialogues:
            return []
        macros, texts = _macros(material), turn.room.texts
        samples = (texts("prompt.sample", text=indent(macros.expand(each))) for each in turn.persona.sample_dialogues)
        return _listed(texts("prompt.samples"), list(samples), tokens)


class PersonaFeedbackSource:
    """Adds the newest rewards and corrections that members have given the persona."""

    name = "conditioning"
    share = 0.06

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        room, persona = material.turn.room, material.turn.persona
        lines = [
            room.texts(f"prompt.lesson.{each.kind}", name=plain_name(each.giver.name), reason=indent(each.reason))
            for each in await room.store.persona_feedback.shown(room.audience)
            if each.persona_id == persona.id
        ]
        return _listed(room.texts("prompt.lessons"), lines[:MOST_OF_A_PERSONA], tokens) if lines else []


class ClosingInstructionsSource:
    """Adds what comes late: the card's note, the persona's last instructions and cue, and the askers' languages."""

    name = "closing"
    share = 0.1

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        turn, notes = material.turn, []
        if turn.persona.post_history:
            text = clip(_macros(material).expand(turn.persona.post_history), tokens)
            notes.append(turn.room.texts("prompt.closing", text=indent(text)))
        if turn.record.follows_on:
            notes.append(turn.room.texts("prompt.cue", name=turn.persona.name))
        notes += _chosen_languages(material)
        left = tokens - sum(map(estimate_tokens, notes))
        return [*_cards_note(material, left), *(PromptMessage("user", note) for note in notes)]


def _chosen_languages(material: Material) -> Iterator[str]:
    """Yield a note for each asker who chose a language.

    In the system prompt, these would spoil providers' prompt caches.
    """
    room, questions = material.turn.room, material.turn.record.questions
    for asker in {question.author.id: question.author for question in questions}.values():
        if own := room.chosen_texts.get(asker.id):
            name = material.transcript.label(asker)
            yield room.texts("language.prompt", name=name, language=own.name, tag=own.language)


def _cards_note(material: Material, tokens: int) -> list[PositionedPromptMessage]:
    if tokens <= 0 or not (note := material.sheet.note):
        return []
    return [
        PositionedPromptMessage(
            note.role, clip(_macros(material).expand(note.prompt).strip(), tokens), depth=note.depth
        )
    ]


def _macros(material: Material) -> MacroExpander:
    """Return the macros with one seed for the conversation, so that `{{random}}` does not spoil prompt caches."""
    return replace(material.sheet.macros, seed=material.turn.room.id)


def _listed(heading: str, lines: Sequence[str], tokens: int) -> list[PromptMessage]:
    fitted = fitting(lines, tokens - estimate_tokens(heading))
    return [PromptMessage("system", "\n".join([heading, *fitted]))] if fitted else []
