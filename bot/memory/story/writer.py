"""Makes the model's requests about a story, and sets how many tokens each part of them may have."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.config.chat import CONTEXT_TOKENS, REPLY_TOKENS, zone_of
from bot.config.scenes import RECAP_PERCENT
from bot.config.setting import Settings
from bot.core.model_output.reasoning import without_reasoning
from bot.core.prompt import clip, estimate_tokens, fitting
from bot.core.transcript import TranscriptRenderer, indent, one_line
from bot.memory.summaries import NoUsableSummary, ask_model, numbered
from bot.providers.model import FinishReason, LanguageModel
from locales import Texts
from repositories.memory.story import RecapContent
from repositories.personas.player_characters import Cast
from repositories.records import Message

DEADLINE_SECONDS = 300
PROMPT_SHARE = 0.75  # of a model's whole context
MATERIAL_SHARE = 0.7  # of the prompt's budget
TEXT_SHARE = 0.85  # of the running recap's share; its heading takes the rest
WORDS_PER_TOKEN = 0.3  # well under what fits, since models overshoot
SMALLEST_RECAP_TOKENS = 60
LONGEST_MESSAGE = 0.4  # of the material


@dataclass(frozen=True, slots=True)
class RecapTokenBudget:
    """The tokens that a request's material, a scene's recap and the running recap may each have."""

    budget: int
    share: int  # that the running recap has of a prompt

    @classmethod
    def of(cls, settings: Settings, model: LanguageModel) -> "RecapTokenBudget":
        budget = settings[CONTEXT_TOKENS]
        if model.context_tokens:
            budget = min(budget, int(model.context_tokens * PROMPT_SHARE))
        return cls(budget, budget * settings[RECAP_PERCENT] // 100)

    @property
    def material(self) -> int:
        return int(self.budget * MATERIAL_SHARE)

    @property
    def running(self) -> int:
        return int(self.share * TEXT_SHARE)

    @property
    def scene(self) -> int:
        return max(self.running // 3, SMALLEST_RECAP_TOKENS)


@dataclass(frozen=True)
class StoryRecapWriter:
    """Asks the model to recap, to merge recaps or to find a break. Raises `ModelError` or `NoUsableSummary`."""

    model: LanguageModel
    settings: Settings
    texts: Texts
    bot_name: str
    cast: Cast

    @property
    def sizes(self) -> RecapTokenBudget:
        return RecapTokenBudget.of(self.settings, self.model)

    def readable(self, messages: Sequence[Message]) -> Sequence[Message]:
        """As many of the first messages as one request can hold."""
        return messages[: len(fitting(self._lines(messages), self.sizes.material)) or 1]

    async def recap(self, messages: Sequence[Message]) -> RecapContent:
        return await self._write("passage", self._lines(messages), self.sizes.scene)

    def mergeable(self, so_far: Sequence[str], texts: Sequence[str]) -> int:
        """How many of the first texts one request can hold, after those so far."""
        return len(fitting(texts, self.sizes.material - sum(map(estimate_tokens, so_far)))) or 1

    async def merge(self, texts: Sequence[str], tokens: int) -> RecapContent:
        """Join the texts if they fit, which takes no model and loses nothing. Otherwise condense them."""
        joined = "\n".join(texts)
        return RecapContent(joined) if estimate_tokens(joined) <= tokens else await self.condense(texts, tokens)

    async def condense(self, texts: Sequence[str], tokens: int) -> RecapContent:
        return await self._write("merge", [f"- {indent(text)}" for text in texts], tokens)

    async def find_break(self, messages: Sequence[Message], earliest: int) -> int | None:
        """The index of the message that begins a new scene, which is `earliest` or later.

        An answer that names none counts as "no break", or the same messages would be paid for at every turn.
        """
        task = self.texts("story.task.break", earliest=earliest + 1)
        try:
            number = re.search(r"\d{1,6}", await self._ask(task, self._lines(messages)))
        except NoUsableSummary:
            return None
        index = int(number[0]) - 1 if number else -1
        return index if earliest <= index < len(messages) else None

    def _lines(self, messages: Sequence[Message]) -> list[str]:
        transcript = TranscriptRenderer(self.bot_name, zone_of(self.settings), self.texts, cast=self.cast)
        return numbered(messages, transcript, int(self.sizes.material * LONGEST_MESSAGE))

    async def _write(self, kind: str, lines: Sequence[str], tokens: int) -> RecapContent:
        task = self.texts(f"story.task.{kind}", words=int(tokens * WORDS_PER_TOKEN))
        return RecapContent(clip(one_line(await self._ask(task, lines)), tokens), self.model.name, task)

    async def _ask(self, task: str, lines: Sequence[str]) -> str:
        room = max(self.settings[REPLY_TOKENS], self.sizes.running)
        if self.model.context_tokens:
            room = min(room, self.model.context_tokens - self.sizes.budget)
        answer = await ask_model(self.model, task, lines, tokens=room, seconds=DEADLINE_SECONDS)
        if not (text := without_reasoning(answer.text).strip()) or answer.finish is FinishReason.FILTERED:
            raise NoUsableSummary
        return text
