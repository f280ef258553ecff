"""Puts a period into the prompt when the question asks what went on in it."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.chat.context.filters import conversations_named
from bot.chat.context.period_account import PeriodAccountRenderer
from bot.chat.context.query import asked_text
from bot.chat.context.quoting import MessageQuoter
from bot.chat.context.source import Material
from bot.chat.history.period_summaries import PeriodSummaryService
from bot.chat.personas.witnessed import hears_other_conversations
from bot.config.recall import RECALLED_MESSAGES
from bot.core.clock import MINUTE
from bot.core.prompt import PromptMessage, estimate_tokens
from bot.memory.periods.question import PeriodQuestion, period_question
from locales import Refusal
from repositories.messages.audience_filtered import HistoryRange

MOST_TOKENS = 4000  # about 10,000 characters, with their references and dates
SUMMARY_TOKENS = 2500
FEWEST_TOKENS = 200
SHORTEST_LINE_TOKENS = 5
THIS_VISIT = 10 * MINUTE  # a greeting just before "what did I miss?" does not end an absence


def asked_period(material: Material) -> PeriodQuestion | None:
    return period_question(asked_text(material), material.language, material.now, material.turn.room.zone)


def is_only_about_a_period(material: Material) -> bool:
    """Whether `PeriodSource` has the whole answer, so that a search would only add a sample of the same messages."""
    question = asked_period(material)
    return question is not None and not question.has_topic


@dataclass(frozen=True)
class PeriodSource:
    """Adds all the messages of the period that a question is about, or summaries if they are too many."""

    summaries: PeriodSummaryService
    name = "period"
    share = 0.25

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        room, transcript = material.turn.room, material.transcript
        if tokens < FEWEST_TOKENS or not room.settings[RECALLED_MESSAGES] or not (question := asked_period(material)):
            return []
        end = min(question.period.end, material.turn.record.questions[0].sent_at)
        start = await _start(material, question, end)
        opening = room.texts("periods.opening", first=transcript.moment(start), last=transcript.moment(end - 1))
        closing = room.texts("periods.closing")
        if material.turn.author.persona_id:  # to a character, "last night" may be ten messages ago
            closing += "\n" + room.texts("periods.in_a_story")
        try:
            wanted = HistoryRange.of_times(room.audience, start, end, await _conversation_ids(material, question))
        except Refusal as refusal:
            return [PromptMessage("user", f"[{refusal.explain(room.texts)}]")]
        left = min(tokens, MOST_TOKENS) - estimate_tokens(f"{opening}\n\n{closing}")
        return [PromptMessage("user", f"{opening}\n{await self._account(material, wanted, left)}\n{closing}")]

    async def _account(self, material: Material, wanted: HistoryRange, tokens: int) -> str:
        turn, room = material.turn, material.turn.room
        renderer = PeriodAccountRenderer(MessageQuoter(room, material.transcript, turn.references, tokens // 4))
        loaded = await self.summaries.loader.load(room, wanted, tokens // SHORTEST_LINE_TOKENS, latest=True)
        if loaded.is_whole:
            note = room.texts(f"periods.account.{'whole' if loaded.messages else 'empty'}", count=len(loaded.messages))
            if estimate_tokens(note) + await renderer.quoted_tokens(loaded.messages) <= tokens:
                material.period_shown.update(each.seq for each in loaded.messages)
                return f"{note}\n{await renderer.quote(loaded.messages)}".rstrip()
        summary = await self.summaries.summarise(room, wanted, turn.record.questions[-1].author, turn.id)
        return await renderer.summarised(summary, min(tokens, SUMMARY_TOKENS))


async def _start(material: Material, question: PeriodQuestion, end: int) -> int:
    if question.is_since_last_visit:
        room, asker = material.turn.room, material.turn.record.questions[-1].author
        if last_spoke := await room.store.missed_messages.last_spoke(asker, end - THIS_VISIT, room.audience):
            return last_spoke + 1
    return question.period.start


async def _conversation_ids(material: Material, question: PeriodQuestion) -> list[str] | None:
    room = material.turn.room
    if question.channels:
        return [each.id for name in question.channels for each in await conversations_named(room, name)]
    return [room.id] if question.is_about_here or not hears_other_conversations(room) else None
