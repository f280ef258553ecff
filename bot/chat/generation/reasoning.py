"""Stores a model's reasoning for providers that need it back, and posts it to the thought log."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bot.chat.context.history import fair_share
from bot.chat.context.source import ContextSource, Material
from bot.chat.generation.run import Outcome
from bot.chat.planning import Turn
from bot.chat.rooms import RoomService
from bot.config.model_choices import THOUGHT_LOG
from bot.core.formatting.splitting import split_message
from bot.core.log import Log
from bot.core.messages import platform_of
from bot.core.model_output.reasoning import reasoning_in
from bot.core.platform.errors import PlatformError
from bot.core.platform.protocol import Platform
from bot.core.prompt import PromptMessage, clip, estimate_tokens
from bot.core.transcript import one_line
from bot.providers.model import Completion
from bot.providers.openai_stream import REASONING
from locales import Texts
from repositories.db.database import storable
from repositories.turns.reasoning import StoredReasoning

log = Log(__name__)
KEPT_TOKENS = 1000  # of one reply's reasoning, which is paid for again in each later turn
LOGGED_TOKENS, ARGUMENT_TOKENS = 1500, 150


async def keep_reasoning(outcome: Outcome) -> None:
    turn, completions = outcome.turn, outcome.turn.model.completions
    if not (completions and outcome.draft.text and turn.model.info.needs_reasoning_back):
        return
    if turn.trace.was_filtered:  # it may hold a draft of the words that the filter took out
        return
    origin = turn.model.current.reference
    if text := "\n".join(filter(None, (each.opaque.get(REASONING) for each in completions if each.origin == origin))):
        reasoning = StoredReasoning(origin, storable(clip(turn.references.removed_from(text), KEPT_TOKENS)))
        await turn.room.store.reasoning.keep(turn.id, turn.record.questions[-1], reasoning)


@dataclass(frozen=True)
class HistoryWithReasoningSource:
    """Renders the history with each reply's stored reasoning attached. Only the model that wrote it is sent it."""

    history: ContextSource
    name = "history"
    share = None

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        rendered, turn = list(await self.history.render(material, tokens)), material.turn
        if not any(link.model.info.needs_reasoning_back for link in turn.model.links):
            return rendered
        replies = [message.seq for message in material.history_shown if material.transcript.is_own(message)]
        kept = await turn.room.store.reasoning.since(turn.room.id, min(replies)) if replies else {}
        indexes = [index for index, message in enumerate(rendered) if message.role == "assistant"]
        for index, seq in zip(indexes, replies, strict=True):
            if reasoning := kept.get(seq):
                rendered[index] = replace(rendered[index], opaque={REASONING: reasoning.text}, origin=reasoning.origin)
        return rendered


@dataclass(frozen=True)
class ThoughtLogPoster:
    """Posts a turn's reasoning and tool calls to the conversation that an admin has chosen as the thought log."""

    rooms: RoomService
    platforms: Mapping[str, Platform]

    async def __call__(self, outcome: Outcome) -> None:
        turn, texts = outcome.turn, outcome.turn.room.texts
        if not (log_id := turn.room.settings[THOUGHT_LOG]) or turn.trace.was_filtered:
            return
        lines = [line for completion in turn.model.completions for line in _lines(completion, texts)]
        if not lines or not await self._may_show(outcome, log_id):
            return
        heading = texts(
            "models.thoughts.heading", conversation=one_line(turn.room.conversation.name), model=turn.model.name
        )
        try:
            await self._post(turn, log_id, "\n".join([heading, *_within_limit(lines)]))
        except PlatformError as error:
            log.warning("thoughts_not_logged", conversation=log_id, cause=error)

    async def _post(self, turn: Turn, log_id: str, markdown: str) -> None:
        platform = self.platforms[platform_of(log_id)]
        for position, part in enumerate(split_message(platform.format(markdown), platform.traits.message_length)):
            message_id = await platform.send(log_id, part, key=f"t{position}-{turn.id}")
            # Otherwise it would be taken for a reply, and remembered, when the conversation's history is next read.
            await turn.room.store.timeline.delete(log_id, [message_id])

    async def _may_show(self, outcome: Outcome, log_id: str) -> bool:
        """Whether all who read the log can read the turn's conversation, and its access has not changed meanwhile."""
        then = outcome.turn.room
        now, target = await self.rooms.find(then.id), await self.rooms.find(log_id)
        if not now or not target or platform_of(log_id) not in self.platforms:
            return False
        if not then.group.id == now.group.id == target.group.id:
            return False
        before, after = ((each.conversation.access, each.conversation.sharing) for each in (then, now))
        readable = await now.store.conversations.readable_by(target.audience)
        return then.id == log_id or (before == after and then.id in readable)


def _lines(completion: Completion, texts: Texts) -> Iterator[str]:
    if reasoning := one_line(f"{completion.reasoning} {reasoning_in(completion.text)}"):
        yield f"> {reasoning}"
    for call in completion.tool_calls:
        yield texts("models.thoughts.call", name=call.name, arguments=one_line(clip(call.arguments, ARGUMENT_TOKENS)))


def _within_limit(lines: Sequence[str]) -> list[str]:
    longest = fair_share([estimate_tokens(line) for line in lines], LOGGED_TOKENS)
    return [clip(line, longest) for line in lines]
