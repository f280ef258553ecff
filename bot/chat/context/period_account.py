"""Writes a period out for the model: its messages whole, or its summaries, and always which of the two it is."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.chat.context.quoting import REFERENCE_TOKENS, MessageQuoter
from bot.chat.history.period_summaries import PeriodSummary
from bot.chat.references import SourceReferences
from bot.core.prompt import clip, estimate_tokens, fitting
from bot.core.transcript import one_line, plain_name
from bot.memory.periods.outline import FEW_MESSAGES, PeriodSection, SummaryPoint, interleaved
from repositories.records import Message

HEADINGS_SHARE, NAMES_SHARE = 0.35, 0.1  # of the tokens, at most
HEADING_TOKENS, DATE_TOKENS = 35, 6
LARGEST_SAMPLE, SAMPLED_TOKENS = 32, 60  # messages of a section that has no summary, and the length of each


@dataclass(frozen=True)
class PeriodAccountRenderer:
    """Renders the messages or the summaries of a period within a number of tokens, with their references."""

    quoter: MessageQuoter

    async def quote(self, messages: Sequence[Message]) -> str:
        """Quote in order, each conversation by itself."""
        passages = defaultdict(list)
        for message in messages:
            passages[message.conversation_id].append(message)
        return await self.quoter.quote(passages.values())

    async def quoted_tokens(self, messages: Sequence[Message]) -> int:
        """What `quote` will take at most, also as an indented tool result. Asking gives no references."""
        draft = await PeriodAccountRenderer(replace(self.quoter, references=SourceReferences())).quote(messages)
        return estimate_tokens(draft) + draft.count("\n") + 1 + len(messages) // 2  # references may be longer

    async def summarised(self, summary: PeriodSummary, tokens: int) -> str:
        """Give each section a heading and as many lines as fit, and name the conversations that have no room."""
        texts, loaded = self.quoter.room.texts, summary.loaded
        everything = [section for sections in summary.sections.values() for section in sections]
        covered = sum(len(each.messages) for each in everything if each.points or _is_quoted_whole(summary, each))
        notes = [texts("periods.account.summaries", count=len(loaded.messages), covered=covered)]
        if covered < len(loaded.messages):
            notes.append(texts("periods.account.incomplete"))
        if loaded.stopped_at:
            notes.append(texts("periods.account.cut", day=self.quoter.transcript.day(loaded.stopped_at.sent_at)))
        shown, left_out = _fit_sections(summary, max(int(tokens * HEADINGS_SHARE) // HEADING_TOKENS, 1))
        if left_out:
            names = fitting([await self._name(each) for each in left_out], int(tokens * NAMES_SHARE))
            notes.append(texts("periods.account.left_out", count=len(left_out), names=", ".join(names) or "…"))
        offers = [each.points or self._sample(summary.quotable(each)) for each in shown]
        headings = [await self._heading(each, 0, len(each.messages)) for each in shown]
        left = tokens - sum(estimate_tokens(f"{line}\n  ") + 1 for line in (*notes, *headings))
        for section, offer, points in zip(shown, offers, _fit_points(shown, offers, left), strict=True):
            notes.append(await self._heading(section, len(points), len(offer)))
            notes += map(self._line, sorted(points, key=lambda each: (each.source or section.messages[-1]).position))
        return "\n".join(notes)

    async def _heading(self, section: PeriodSection, shown: int, offered: int) -> str:
        messages, transcript = section.messages, self.quoter.transcript
        if section.points:
            kind = "summary" if shown == offered else "shortened"
        else:
            kind = "whole" if shown == len(messages) else "sample"
        return self.quoter.room.texts(
            f"periods.section.{kind}",
            name=await self._name(messages[0].conversation_id),
            days=" – ".join(dict.fromkeys(transcript.day(each.sent_at) for each in (messages[0], messages[-1]))),
            count=len(messages),
            shown=shown,
        )

    async def _name(self, conversation_id: str) -> str:
        conversation = await self.quoter.room.store.conversations.get(conversation_id)
        return plain_name(conversation.name if conversation else "")

    def _sample(self, messages: Sequence[Message]) -> list[SummaryPoint]:
        """The longest message of each of some equal slices, in such an order that the first few are spread out too."""
        count, total = min(len(messages), LARGEST_SAMPLE), len(messages)
        spread = sorted(range(count), key=lambda index: f"{index:08b}"[::-1])
        slices = (messages[index * total // count : (index + 1) * total // count] for index in spread)
        longest = SAMPLED_TOKENS if total > FEW_MESSAGES else self.quoter.longest
        return [
            SummaryPoint(f"{self.quoter.transcript.speaker(each)}: {one_line(clip(each.text, longest))}", each)
            for each in (max(some, key=lambda each: len(each.text)) for some in slices)
        ]

    def _line(self, point: SummaryPoint) -> str:
        if not (source := point.source):
            return f"- {point.text}"
        return (
            f"- {self.quoter.references.for_message(source)} {self.quoter.transcript.day(source.sent_at)} {point.text}"
        )


def _is_quoted_whole(summary: PeriodSummary, section: PeriodSection) -> bool:
    return len(section.messages) <= FEW_MESSAGES and len(summary.quotable(section)) == len(section.messages)


def _fit_sections(summary: PeriodSummary, most: int) -> tuple[list[PeriodSection], list[str]]:
    """Return at most so many sections, by joining those of a conversation, and the conversations that get none."""
    ids = list(summary.sections)
    conversations = [summary.sections[each] for each in ids[:most]]
    if sum(map(len, conversations)) <= most:
        return [section for sections in conversations for section in sections], ids[most:]
    joined = [each for sections in conversations for each in _joined(sections)]
    shown = {each.messages[0].conversation_id for each in joined[: max(most, 2)]}
    return [each for each in joined if each.messages[0].conversation_id in shown], [
        key for key in ids if key not in shown
    ]


def _joined(sections: Sequence[PeriodSection]) -> list[PeriodSection]:
    """One section for all that has no summary, and one for all that has."""
    kinds = ([each for each in sections if bool(each.points) is has_points] for has_points in (False, True))
    return [
        PeriodSection(
            [message for each in some for message in each.messages], interleaved([each.points for each in some])
        )
        for some in kinds
        if some
    ]


def _fit_points(
    sections: Sequence[PeriodSection], offers: Sequence[Sequence[SummaryPoint]], tokens: int
) -> list[list[SummaryPoint]]:
    """Take a point of each section in turn. A sample gets only its first few before the summaries are whole."""
    ranked = sorted(
        (not sections[index].points and rank >= FEW_MESSAGES, rank, index)
        for index, offer in enumerate(offers)
        for rank in range(len(offer))
    )
    chosen: list[list[SummaryPoint]] = [[] for _ in sections]
    for _, rank, index in ranked:
        point = offers[index][rank]
        if (size := estimate_tokens(point.text) + REFERENCE_TOKENS + DATE_TOKENS + 1) <= tokens:
            tokens -= size
            chosen[index].append(point)
    return chosen
