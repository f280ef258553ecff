"""Defines the interface of a context source, and the input that each one gets."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from bot.chat.attachments.reader import AttachedFile
from bot.chat.context.persona_sections import PersonaSections
from bot.chat.planning import Turn
from bot.core.prompt import PromptMessage
from bot.core.transcript import TranscriptRenderer
from repositories.messages.timeline import HistoryWindow
from repositories.personas.presets import Preset
from repositories.records import Message
from repositories.search.language import SearchLanguage


@dataclass
class ShownDocuments:
    """Records which documents a prompt holds whole, and the tokens that they and the others' names take."""

    whole: set[str] = field(default_factory=set)
    tokens: int = 0


@dataclass(frozen=True)
class Material:
    """Holds what a context source works from: the turn, its messages, its files, and its persona and preset."""

    turn: Turn
    now: int
    window: HistoryWindow
    earlier: tuple[Message, ...]  # the window, up to what this turn answers
    current: tuple[Message, ...]  # what it answers, with whatever was said in between
    transcript: TranscriptRenderer
    sheet: PersonaSections  # the speaking persona's card fields and macros
    language: SearchLanguage  # in which the group is searched
    attached: Sequence[AttachedFile] = ()  # the files in view, most important first
    preset: Preset | None = None
    facts_shown: set[str] = field(default_factory=set)  # by the sources that have rendered so far
    period_shown: set[int] = field(default_factory=set)  # the seqs of a period that is quoted whole
    documents_shown: ShownDocuments = field(default_factory=ShownDocuments)
    history_shown: list[Message] = field(default_factory=list)  # what is left of `earlier` once that has rendered
    solved_shown: set[int] = field(default_factory=set)  # the seqs of the solved questions that are quoted


class ContextSource(Protocol):
    """Renders one part of the prompt, such as the history or the facts, within a number of tokens."""

    @property
    def name(self) -> str:
        """The source's key. `/why` shows it as the text `commands.why.source.<name>`."""

    @property
    def share(self) -> float | None:
        """The most of the budget that it may use. None: all that the others leave."""

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]: ...
