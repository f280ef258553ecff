"""Has the model sum up a run of one conversation's messages in a few points, each of which cites one."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.core.model_output.reasoning import without_reasoning
from bot.core.prompt import clip, estimate_tokens
from bot.core.transcript import NOTABLE_SILENCE, TranscriptRenderer, one_line
from bot.memory.periods.outline import DATE_TOKENS, LONGEST_MESSAGE_TOKENS, PeriodSection, SummaryPoint, interleaved
from bot.memory.summaries import NoUsableSummary, ask_model, numbered
from bot.providers.model import FinishReason, LanguageModel
from locales import Texts
from repositories.memory.period_summaries import StoredPoint
from repositories.records import Message

LONGEST_POINT_TOKENS = 100
FEWEST_POINTS, MOST_POINTS, MESSAGES_FOR_A_POINT = 4, 12, 10
DEADLINE_SECONDS = 90
CITATION = re.compile(r"\s*\[#?(\d{1,4})(?:\s*[,–-]\s*#?\d+)*\]")
REFERENCE = re.compile(r"\s*\[(?:m|doc)\d+\]", re.IGNORECASE)  # copied from a message, it would pass for a later turn's
BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")


@dataclass(frozen=True)
class SummaryPrompt:
    """The request for one summary: its task, its numbered lines, and the message that each number stands for."""

    task: str
    lines: Sequence[str]
    sources: Sequence[Message | None]

    @property
    def tokens(self) -> int:
        return sum(map(estimate_tokens, self.lines))


def prompt_for_messages(messages: Sequence[Message], transcript: TranscriptRenderer, texts: Texts) -> SummaryPrompt:
    lines, before = [], None
    for message, line in zip(messages, numbered(messages, transcript, LONGEST_MESSAGE_TOKENS), strict=True):
        day = transcript.day(message.sent_at)
        if not before or message.sent_at - before.sent_at >= NOTABLE_SILENCE or day != transcript.day(before.sent_at):
            lines.append(f"({transcript.moment(message.sent_at)})")
        lines.append(line)
        before = message
    most = min(FEWEST_POINTS + len(messages) // MESSAGES_FOR_A_POINT, MOST_POINTS)
    return SummaryPrompt(f"{texts('periods.task.messages')} {texts('periods.task.form', most=most)}", lines, messages)


def prompt_for_parts(
    parts: Sequence[PeriodSection], transcript: TranscriptRenderer, texts: Texts, tokens: int
) -> SummaryPrompt:
    """Ask for one summary of several. If their points are too many, the least important of each are left out."""

    def dated(part: PeriodSection) -> list[tuple[int, SummaryPoint]]:
        points = part.points or [
            SummaryPoint(f"{transcript.label(each.author)}: {one_line(clip(each.text, LONGEST_POINT_TOKENS))}", each)
            for each in part.messages
        ]
        return [((point.source or part.messages[0]).sent_at, point) for point in points]

    ranked = interleaved([dated(part) for part in parts])
    totals = itertools.accumulate(estimate_tokens(point.text) + DATE_TOKENS for _, point in ranked)
    count = sum(total <= tokens for total in totals)
    chosen = sorted(ranked[: max(count, 1)], key=lambda each: each[0])
    return SummaryPrompt(
        f"{texts('periods.task.notes')} {texts('periods.task.form', most=MOST_POINTS)}",
        [f"[{number}] ({transcript.day(at)}) {point.text}" for number, (at, point) in enumerate(chosen, 1)],
        [point.source for _, point in chosen],
    )


async def write_summary(model: LanguageModel, prompt: SummaryPrompt, tokens: int) -> list[StoredPoint]:
    """Write a summary in one request. Raises `ModelError` or `NoUsableSummary`."""
    completion = await ask_model(model, prompt.task, prompt.lines, tokens=tokens, seconds=DEADLINE_SECONDS)
    written = without_reasoning(completion.text).splitlines()
    whole = written if completion.finish is FinishReason.COMPLETE else written[:-1]
    listed = [line for line in whole if BULLET.match(line) or CITATION.search(line)]  # without any preamble
    if not (points := [point for line in listed or whole if (point := _point(line, prompt.sources)).text]):
        raise NoUsableSummary
    return points[:MOST_POINTS]


def _point(line: str, sources: Sequence[Message | None]) -> StoredPoint:
    cited = (sources[number - 1] for number in map(int, CITATION.findall(line)) if 0 < number <= len(sources))
    text = one_line(REFERENCE.sub("", CITATION.sub("", BULLET.sub("", line))))
    return StoredPoint(clip(text, LONGEST_POINT_TOKENS), next((each.seq for each in cited if each), None))
