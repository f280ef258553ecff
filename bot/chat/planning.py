"""Plans a conversation's pending turns: who speaks in each, and on which model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from bot.chat.admission.addressing import stale_before
from bot.chat.admission.budget import BudgetCheck
from bot.chat.model_selection import ModelPurpose
from bot.chat.personas.persona_set import PersonaSet
from bot.chat.references import SourceReferences
from bot.chat.rooms import Room, RoomService
from bot.core.clock import Clock
from bot.core.messages import platform_of
from bot.core.platform.protocol import Platform
from bot.core.stopwatch import TurnStopwatch
from bot.core.trace import TurnTrace
from bot.providers.chain import ModelFallbackChain
from locales import Texts
from repositories.personas.personas import Persona
from repositories.records import Member, Role, TimelinePosition, TurnState
from repositories.turns.rounds import PersonaRound
from repositories.turns.turn_records import TurnRecord
from repositories.turns.turns import ReplyDraft

MOST_ATTEMPTS = 3  # a turn that is interrupted this often may well be the cause


@dataclass(frozen=True, slots=True)
class Turn:
    """Holds all that one reply needs: its stored record, room, platform, persona and model."""

    record: TurnRecord
    room: Room
    platform: Platform
    persona: Persona
    model: ModelFallbackChain
    stopwatch: TurnStopwatch = field(default_factory=TurnStopwatch, compare=False)
    trace: TurnTrace = field(default_factory=TurnTrace, compare=False)
    references: SourceReferences = field(default_factory=SourceReferences, compare=False)

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def author(self) -> Member:
        return self.persona.author

    @property
    def notice_texts(self) -> Texts:
        """The texts for notices under the reply: in the asker's language if there is only one asker."""
        questions = self.record.questions
        askers = {question.author.id for question in questions}
        return self.room.texts_for(questions[0].author) if len(askers) == 1 else self.room.texts

    @property
    def is_swipe(self) -> bool:
        """Whether the turn only switches a reply to an edit, or to a version that was written before."""
        return bool(self.record.redo and not self.record.redo.is_retry)

    @property
    def continues(self) -> ReplyDraft | None:
        """The version of a reply that this turn writes on from, if it does."""
        redo = self.record.redo
        return redo.earlier if redo and redo.is_continuation else None


class TurnPlanner:
    """Claims a conversation's queued turns, and gives each its persona and model."""

    def __init__(
        self, rooms: RoomService, platforms: Mapping[str, Platform], budget: BudgetCheck, bot_name: str, clock: Clock
    ) -> None:
        self._rooms, self._platforms, self._budget = rooms, platforms, budget
        self._bot_name, self._clock = bot_name, clock
        self._is_closed = False

    def close(self) -> None:
        """Plan nothing more. Triggers stay on disk, for the next start."""
        self._is_closed = True

    async def plan(self, conversation_id: str) -> list[Turn]:
        if self._is_closed or not (room := await self._rooms.find(conversation_id)):
            return []
        now = self._clock()
        cutoff = stale_before(room, now)
        in_place = self._platforms[platform_of(conversation_id)].traits.redoes_in_place
        due = await room.store.queue.claim(conversation_id, now, cutoff, in_place)
        return [await self._plan(record, room, cutoff) for record in due]

    async def plan_next(self, ended: Turn) -> list[Turn]:
        """Return the turn of the persona that speaks after this one, if any does."""
        if self._is_closed or not ended.room.personas or not (room := await self._rooms.find(ended.room.id)):
            return []
        record = await room.store.queue.claim_next_of_round(room.id, ended.record)
        cutoff = stale_before(room, self._clock())
        return [await self._plan(record, room, cutoff)] if record else []

    async def plan_again(self, outdated: Turn) -> list[Turn]:
        """Return the same turn with the messages that have come since. It keeps its id, and so its tools' effects."""
        if self._is_closed or not (room := await self._rooms.find(outdated.room.id)):
            return []
        record = await room.store.queue.extend(room.id, outdated.record)
        return [await self._plan(record, room, stale_before(room, self._clock()))] if record else []

    def preview_turn(self, room: Room, role: Role, member: Member | None = None) -> Turn:
        """Return the turn that someone with this role would get now. It has no question, and is never run."""
        alone = PersonaRound(PersonaSet(room, self._bot_name).default.id)
        return self._make_turn(TurnRecord("", TimelinePosition(self._clock(), 0), (), role, round=alone), room, member)

    async def _plan(self, record: TurnRecord, room: Room, cutoff: int) -> Turn:
        askers = {question.author for question in record.questions}
        if room.conversation.reach != "open" and not all(
            [await self._rooms.may_read_history(room, each) for each in askers]
        ):
            room = replace(room, readers=replace(room.readers, conversation_id=""))
        payer = await self._budget.payer(room, [each.author for each in record.questions], record.round.speaker)
        return self._make_turn(replace(record, draft=_draft_without_model(record, cutoff)), room, payer)

    def _make_turn(self, record: TurnRecord, room: Room, payer: Member | None) -> Turn:
        if not (persona := PersonaSet(room, self._bot_name).find(record.round.speaker)):  # removed meanwhile
            persona = Persona(self._bot_name, id=record.round.speaker)
            record = replace(record, draft=record.draft or ReplyDraft("", TurnState.STOPPED))
        room = replace(room, persona_id=persona.id) if room.personas else room
        room = replace(room, horizon=record.horizon.seq) if record.redo else room
        # A member's key answers that member alone, and anyone can ask for another version.
        is_theirs = not record.redo and len({question.author.id for question in record.questions}) <= 1
        model = self._budget.models.chain(
            room, ModelPurpose.REPLY, payer, persona_id=persona.id, member_may_pay=is_theirs, turn_id=record.id
        )
        return Turn(record, room, self._platforms[platform_of(room.id)], persona, model)


def _draft_without_model(record: TurnRecord, cutoff: int) -> ReplyDraft | None:
    """Return the reply if it needs no model: it is written already, or there is a reason to give up."""
    redo = record.redo
    if not (redo.reply if redo and not redo.is_retry else record.questions):  # deleted meanwhile
        return ReplyDraft("", TurnState.STOPPED)
    asked_at = redo.asked_at if redo else record.questions[-1].sent_at
    if not record.draft and (record.attempt > MOST_ATTEMPTS or asked_at < cutoff):
        return ReplyDraft("", TurnState.FAILED, "interrupted")
    return record.draft
