"""Shares the token budget out among the sources, and joins what they render into one prompt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bot.chat.attachments.reader import AttachedFile
from bot.chat.attachments.turn_loader import TurnAttachmentLoader
from bot.chat.context.history import split_window
from bot.chat.context.ordering import arrange
from bot.chat.context.persona_sections import load_persona_sections
from bot.chat.context.source import ContextSource, Material
from bot.chat.history.verifier import StoredMessageVerifier
from bot.chat.personas.witnessed import witnessed
from bot.chat.planning import Turn
from bot.chat.presets import active_preset, sampling_params
from bot.config.chat import CONTEXT_TOKENS, HISTORY_MESSAGES
from bot.config.setting import SettingOrigin, Settings
from bot.core.clock import MINUTE, Clock
from bot.core.model_output.reply_filter import Speakers
from bot.core.prompt import PromptMessage, estimate_tokens, merge_runs
from bot.core.transcript import TranscriptRenderer
from repositories.messages.timeline import HistoryWindow
from repositories.records import AuthorKind, Message

LARGEST_REPLY = 0.25  # of a model's whole context
LARGEST_TOOLS = 1 / 3  # of a model's whole context, for the tools' schemas
RESERVED_FOR_HISTORY = 0.25  # of the budget, whatever the other sources would like
RESULTS_SHARE = 0.25  # what the tool results of one round may add to the prompt's budget
RESULTS_MARGIN = 1.8  # on their estimate, since the digits of dates and references take about a token each
KEPT_WHOLE = ("persona", "instructions", "preset", "earlier_version")  # may exceed their share by the spare tokens
LOOKING_BACK = ("period", "recalled")  # these use the spare tokens first, so that they do not push the history out
SPARE_TOKENS = 16_000
LONGEST_STAY = 30 * MINUTE  # how long someone who cannot read the history is assumed to have been present


@dataclass(frozen=True, slots=True)
class TokenBudget:
    """Says how many tokens a request may spend on its prompt, its tool schemas and the reply."""

    prompt: int
    reply: int
    tools: int = 0  # for their schemas
    capacity: int | None = None  # of the model that it was made for
    spare: int = 0  # beyond `prompt`

    @property
    def results(self) -> int:
        return int(self.prompt * RESULTS_SHARE)


SMALLEST_BUDGET = TokenBudget(prompt=500, reply=50)


@dataclass(frozen=True)
class PromptContext:
    """Holds a turn's finished prompt, with the budget that it was built for and the tokens that each source used."""

    turn: Turn
    budget: TokenBudget
    messages: tuple[PromptMessage, ...]
    tokens: Mapping[str, int]  # by source
    speakers: Speakers
    attached: Sequence[AttachedFile]


@dataclass(frozen=True)
class ContextBuilder:
    """Loads a turn's history and files, and has each context source render its part of the prompt."""

    sources: Sequence[ContextSource]  # in the order of the prompt: what changes least comes first
    files: TurnAttachmentLoader
    verifier: StoredMessageVerifier
    clock: Clock

    async def build(self, turn: Turn, tool_tokens: int = 0) -> PromptContext:
        reply = (await sampling_params(turn.room)).reply_tokens
        return await self._build(turn, full_budget(turn.room.settings, reply, turn.model.context_tokens, tool_tokens))

    async def shrink(self, context: PromptContext) -> PromptContext:
        """Rebuild the prompt at a smaller size, without asking a model. The tools are the last to be cut."""
        turn, budget, capacity = context.turn, context.budget, context.turn.model.context_tokens
        if capacity and capacity != budget.capacity:  # a refusal has told its size, or another model has taken over
            return await self.build(turn, min(budget.tools, int(capacity * LARGEST_TOOLS)))
        prompt = max(sum(context.tokens.values()) // 2, SMALLEST_BUDGET.prompt)
        reply = max(budget.reply // 2, SMALLEST_BUDGET.reply)
        tools = budget.tools // 2 if budget.tools > prompt + reply else budget.tools
        return await self._build(turn, TokenBudget(prompt, reply, tools, capacity))

    async def _build(self, turn: Turn, budget: TokenBudget) -> PromptContext:
        material = replace(await self._gather(turn), preset=await active_preset(turn.room))
        rendered: dict[str, Sequence[PromptMessage]] = {source.name: () for source in self.sources}
        tokens, overdrawn = dict.fromkeys(rendered, 0), 0
        for source in sorted(self.sources, key=_priority):
            left = budget.prompt + overdrawn - sum(tokens.values())
            if source.share is not None:
                left = min(int(budget.prompt * source.share), left - int(budget.prompt * RESERVED_FOR_HISTORY))
            left, spare = max(left, 0), budget.spare - overdrawn if source.name in KEPT_WHOLE + LOOKING_BACK else 0
            rendered[source.name] = await source.render(material, left + spare)
            tokens[source.name] = sum(estimate_tokens(message.text) for message in rendered[source.name])
            overdrawn += min(max(tokens[source.name] - (0 if source.name in LOOKING_BACK else left), 0), spare)
        turn.trace.record_prompt(rendered)
        messages = merge_runs(arrange(rendered, material))
        return PromptContext(turn, budget, messages, tokens, _speakers(material), material.attached)

    async def _gather(self, turn: Turn) -> Material:
        room = turn.room
        limit = room.settings[HISTORY_MESSAGES] + 1  # one more, to tell that the window is overfull
        window = await room.store.timeline.window(room.id, turn.record, limit)
        if await self.verifier.check(room, [*window.messages, *window.replied_to.values()]):
            window = await room.store.timeline.window(room.id, turn.record, limit)
        window = window if room.shows_history else _since_arrival(window, turn.record.questions)
        window = replace(window, messages=tuple(await witnessed(room, window.messages)))
        turn, window, attached = await self.files.read(turn, window)
        transcript = TranscriptRenderer(
            turn.persona.name,
            room.zone,
            room.texts,
            marks_time=not turn.model.is_tiny,
            persona_id=turn.author.persona_id,
            cast=room.cast,
        )
        for persona in room.personas:  # so that the model cannot write lines for one that has yet to speak
            transcript.label(persona.author)
        for message in window.messages:  # so that namesakes keep their labels from turn to turn
            transcript.label(message.author)
        for character in room.cast.playing:  # last, so that none can take the label of a persona or a member
            transcript.character_label(character)
        now, (earlier, current) = self.clock(), split_window(window, turn.record)
        persona_sections = await load_persona_sections(turn, (*earlier, *current), transcript, now)
        language = await room.store.index.language()
        return Material(turn, now, window, earlier, current, transcript, persona_sections, language, attached)


def _speakers(material: Material) -> Speakers:
    """Whoever has a character is a player, and to a persona so is everyone else."""
    turn, transcript = material.turn, material.transcript
    players = {transcript.character_label(each) for each in turn.room.cast.playing}
    if turn.author.persona_id:
        messages = (*material.earlier, *material.current)
        players.update(transcript.speaker(each) for each in messages if each.author.kind is AuthorKind.PERSON)
    return Speakers(transcript.speakers, frozenset(players))


def _priority(source: ContextSource) -> float:
    """Sort larger shares first, and the sources that take the rest last."""
    return -(source.share or 0)


def reply_allowance(wanted: int, capacity: int | None) -> int:
    return min(wanted, int(capacity * LARGEST_REPLY)) if capacity else wanted


def full_budget(settings: Settings, reply_tokens: int, capacity: int | None, tool_tokens: int) -> TokenBudget:
    """Work out a turn's budget.

    The default one has spare tokens for a long persona or preset and for recall, but one that an admin has set is firm.
    """
    prompt, reply = settings[CONTEXT_TOKENS], reply_allowance(reply_tokens, capacity)
    spare = SPARE_TOKENS if settings.origin(CONTEXT_TOKENS) is SettingOrigin.DEFAULT else 0
    if capacity:
        room = capacity - reply - tool_tokens
        prompt = min(prompt, int(room / (1 + RESULTS_SHARE * RESULTS_MARGIN)) if tool_tokens else room)
        spare = min(spare, max(room - int(prompt * (1 + RESULTS_SHARE * RESULTS_MARGIN)), 0))
    return TokenBudget(prompt, reply, tool_tokens, capacity, spare)


def _since_arrival(window: HistoryWindow, questions: Sequence[Message]) -> HistoryWindow:
    """Cut the window to what every asker saw being posted: all since they first spoke in the last half hour."""
    asked_at = questions[0].sent_at
    recent = [each for each in window.messages if each.sent_at >= asked_at - LONGEST_STAY]
    first_spoke = {each.author.id: each.sent_at for each in reversed(recent)}
    start = min(asked_at, max(first_spoke.get(each.author.id, asked_at) for each in questions))
    replied_to = {key: each for key, each in window.replied_to.items() if each.sent_at >= start}
    return HistoryWindow(tuple(each for each in recent if each.sent_at >= start), replied_to)
