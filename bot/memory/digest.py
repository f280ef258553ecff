"""Has the model sum up a stretch of one conversation in a few points, for `/catchup`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.config.chat import zone_of
from bot.config.setting import Settings
from bot.core.model_output.reasoning import without_reasoning
from bot.core.prompt import clip, fitting
from bot.core.transcript import TranscriptRenderer, one_line
from bot.memory.message_recaps import summary_budget
from bot.memory.summaries import NoUsableSummary, ask_model, numbered
from bot.providers.model import FinishReason, LanguageModel
from locales import Texts
from repositories.records import Member, Message

LONGEST_MESSAGE_TOKENS, LONGEST_POINT_TOKENS = 200, 100
MOST_POINTS = 6
DEADLINE_SECONDS = 90
CITATION = re.compile(r"\s*\[#?(\d{1,4})(?:\s*[,–-]\s*#?\d+)*\]")
BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")


@dataclass(frozen=True)
class DigestPoint:
    """One line of a digest, with the message that it cites."""

    text: str
    source: Message | None


@dataclass(frozen=True)
class ChatDigest:
    """The points of a catch-up, and the messages that they cover."""

    points: Sequence[DigestPoint]
    covered: Sequence[Message]  # the latest, as many as the model could take


@dataclass(frozen=True)
class ChatDigestWriter:
    """Asks the model for a digest of the messages that one member has missed."""

    model: LanguageModel
    settings: Settings
    texts: Texts
    bot_name: str

    async def digest(self, messages: Sequence[Message], reader: Member) -> ChatDigest:
        """Write the digest in one request. Raises `ModelError` or `NoUsableSummary`."""
        await self.model.refresh()
        material, answer = summary_budget(self.settings, self.model)
        transcript = TranscriptRenderer(self.bot_name, zone_of(self.settings), self.texts)
        task = self.texts("recaps.catchup_task", reader=transcript.label(reader), most=MOST_POINTS)
        lines = numbered(messages, transcript, LONGEST_MESSAGE_TOKENS)
        skipped = len(lines) - max(len(fitting(reversed(lines), material)), 1)
        completion = await ask_model(self.model, task, lines[skipped:], tokens=answer, seconds=DEADLINE_SECONDS)
        written = without_reasoning(completion.text).splitlines()
        whole = written if completion.finish is FinishReason.COMPLETE else written[:-1]
        by_number = dict(enumerate(messages[skipped:], skipped + 1))
        points = [point for line in whole if (point := _point(line, by_number)).text]
        if not points:
            raise NoUsableSummary
        return ChatDigest(points[:MOST_POINTS], messages[skipped:])


def _point(line: str, by_number: dict[int, Message]) -> DigestPoint:
    cited = (by_number.get(int(number)) for number in CITATION.findall(line))
    text = one_line(CITATION.sub("", BULLET.sub("", line)))
    return DigestPoint(clip(text, LONGEST_POINT_TOKENS), next(filter(None, cited), None))
