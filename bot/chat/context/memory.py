"""Puts the group's facts, notes and working memory into the prompt."""

from collections.abc import Sequence

from bot.chat.context.source import Material
from bot.chat.personas.witnessed import known_facts
from bot.core.prompt import PromptMessage, estimate_tokens, fitting
from bot.core.transcript import indent, one_line, plain_name
from bot.memory.facts import describe, most_relevant
from repositories.memory.facts import Fact
from repositories.memory.lists import as_lines, list_entries
from repositories.memory.notes import dump_notes


class KnownFactsSource:
    """Adds all the facts, or the newest that fit. It ignores the question, so that prompt caches keep it."""

    name = "facts"
    share = 0.15

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        room = material.turn.room
        newest_first = (await known_facts(room))[::-1]
        lines = _describe(material, newest_first, tokens)
        material.facts_shown.update(fact.id for fact in newest_first[: len(lines)])
        return [PromptMessage("user", _headed(material, lines[::-1]))] if lines else []


class RelevantFactsSource:
    """Adds the facts that bear on the question, of those that `KnownFactsSource` had no room for."""

    name = "relevant_facts"
    share = 0.08

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        room, questions = material.turn.room, material.turn.record.questions
        rest = [fact for fact in await known_facts(room) if fact.id not in material.facts_shown]
        if not rest:
            return []
        query = " ".join(question.text for question in questions)
        aliases = await room.store.aliases.index(room.audience, material.language)
        relevant = most_relevant(rest, query, material.language, questions[-1].author, aliases)
        lines = _describe(material, relevant, tokens)
        return [PromptMessage("user", _headed(material, lines))] if lines else []


class GroupNotesSource:
    """Adds the group's notes. They are never cut, because their length is limited when they are written."""

    name = "notes"
    share = 0.2

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        room = material.turn.room
        lines = [
            room.texts("memory.prompt.notes_of", name=plain_name(author.name), notes=indent(dump_notes(notes)))
            for author, notes in (await room.store.notes.by_author(room.audience)).items()
        ]
        for key, note in (await room.store.notes.entries(room.audience)).items():
            if (entries := list_entries(note.value)) is not None:
                names = ", ".join(plain_name(each.name) for each in note.authors)
                lines += [room.texts("memory.prompt.list", name=one_line(key), authors=names), *as_lines(entries, "  ")]
        return [PromptMessage("user", "\n".join([room.texts("memory.prompt.notes"), *lines]))] if lines else []


class WorkingMemorySource:
    """Adds the conversation's working memory, uncut. It comes late in the prompt, because it changes often."""

    name = "working_memory"
    share = 0.2

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        room = material.turn.room
        parts = await room.store.working_memory.load(room.audience)
        lines = [f"- {one_line(part)}: {indent(value)}" for part, value in parts.items()]
        return [PromptMessage("user", "\n".join([room.texts("memory.prompt.working_memory"), *lines]))] if parts else []


def _describe(material: Material, facts: Sequence[Fact], tokens: int) -> list[str]:
    room = material.turn.room
    room_left = tokens - estimate_tokens(_headed(material, []))
    return fitting((describe(fact, room.texts, room.zone) for fact in facts), room_left)


def _headed(material: Material, lines: Sequence[str]) -> str:
    return "\n".join([material.turn.room.texts("memory.prompt.facts"), *lines])
