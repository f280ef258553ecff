"""Puts the solved questions that the bot spoke up for into the prompt, and tells the model how a help desk answers."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from bot.chat.context.quoting import MessageQuoter
from bot.chat.context.silence import way_to_stay_silent
from bot.chat.context.source import Material
from bot.chat.history.verifier import StoredMessageVerifier
from bot.chat.personas.witnessed import witnessed
from bot.chat.volunteering.knowledge import KnowledgeSearch, Question
from bot.chat.volunteering.solved import SolvedQuestion
from bot.core.prompt import PromptMessage, estimate_tokens
from repositories.records import HELP_DESK, OPEN_QUESTION, Message

MOST_QUESTIONS = 3  # of one turn
LONGEST_MESSAGE_TOKENS = 600  # a solution's steps must not be cut short


def volunteered_questions(material: Material) -> list[Question]:
    """The questions that the turn answers because a search found something for them."""
    found = [each for each in material.turn.record.questions if each.rule in (HELP_DESK, OPEN_QUESTION)]
    return [Question.ending_in(each, material.window.messages) for each in found[-MOST_QUESTIONS:]]


@dataclass(frozen=True)
class SolvedQuestionsSource:
    """Adds earlier questions with their solutions, which recall may miss: a solution seldom repeats the question."""

    knowledge: KnowledgeSearch
    verifier: StoredMessageVerifier
    name = "solved"
    share = 0.3

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        turn, room = material.turn, material.turn.room
        found = [await self.knowledge.solved(room, each) for each in volunteered_questions(material)]
        if not any(found):
            return []
        closest_first = {each.question[0].seq: each for rank in itertools.zip_longest(*found) for each in rank if each}
        opening, closing = room.texts("prompt.help_desk.solved"), room.texts("prompt.help_desk.solved_end")
        tokens -= estimate_tokens(f"{opening}\n\n{closing}")
        quoter = MessageQuoter(room, material.transcript, turn.references, min(LONGEST_MESSAGE_TOKENS, tokens // 5))
        passages = []
        for left, solved in zip(range(len(closest_first), 0, -1), closest_first.values(), strict=True):
            if passage := await self._fitting(quoter, solved, tokens if left == 1 else tokens * 2 // 3):
                passages.append(passage)
                material.solved_shown.update(each.seq for each in passage)
                tokens -= await quoter.tokens([passage])
        return [PromptMessage("user", f"{opening}\n{await quoter.quote(passages)}\n{closing}")] if passages else []

    async def _fitting(self, quoter: MessageQuoter, solved: SolvedQuestion, tokens: int) -> list[Message]:
        """The question with as much of its solution as fits, in order. Nothing, if none of the solution does."""
        wanted = await witnessed(quoter.room, [*solved.question, *solved.solution])
        kept: list[Message] = []
        for message in await self.verifier.verified(quoter.room, wanted):
            if await quoter.tokens([longer := sorted([*kept, message], key=lambda each: each.position)]) > tokens:
                break
            kept = longer
        return kept if len(kept) > len(solved.question) else []


class HelpDeskInstructionSource:
    """Tells the model to keep to the sources, in a turn that answers only a help desk's questions."""

    name = "help_desk"
    share = 0.31  # it is short, and must get its room before the sources do

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        turn, texts = material.turn, material.turn.room.texts
        if not turn.record.is_for_help_desk:
            return []
        otherwise = texts(f"prompt.help_desk.{way_to_stay_silent(turn) or 'say_so'}")
        return [PromptMessage("user", texts("prompt.help_desk.how", otherwise=otherwise))]
