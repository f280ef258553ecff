"""Gives a turn's tools access to memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bot.chat.context.memory_search import MemorySearch
from bot.chat.generation.tool_history import HistoryPager
from bot.chat.history.period_summaries import PeriodSummaryService
from bot.chat.personas.witnessed import knows_own_scenes_only
from bot.chat.planning import Turn
from bot.core.clock import Clock
from bot.memory.editor import MemoryEditor
from repositories.audience.predicate import NO_HORIZON
from repositories.memory.lists import ItemState, as_lines, list_entries
from repositories.memory.notes import dump_notes
from repositories.provenance import Provenance
from repositories.records import Member
from tools.context import RESULT_TOKENS


@dataclass(frozen=True)
class TurnMemoryActions:
    """Lets a turn's tools search and edit memory, within its group, its conversation and the askers' rights."""

    turn: Turn
    memory_search: MemorySearch
    period_summaries: PeriodSummaryService
    clock: Clock

    async def remember(self, text: str, about: str) -> str:
        room = self.turn.room
        return await (await self._editor()).remember(
            text, about, room.persona_id if knows_own_scenes_only(room) else None
        )

    async def add_nickname(self, nickname: str, member: str) -> Member:
        editor = await self._editor()
        await editor.add_nickname(nickname, named := await editor.member_called(member))
        return named

    async def update(self, fact_id: str, text: str | None) -> None:
        editor = await self._editor()
        if text is not None:
            await editor.reword(fact_id, text)
        elif await editor.is_nickname(fact_id):
            await editor.remove_alias(fact_id)
        else:
            await editor.forget(fact_id)

    async def set_note(self, key: str, value: str | None) -> None:
        await (await self._editor()).set_note(key, value)

    async def change_list(self, name: str, items: Sequence[str], state: ItemState) -> str:
        room, editor = self.turn.room, await self._editor()
        key = await editor.change_list(name, items, state)
        entries = list_entries((await room.store.notes.get(editor.audience)).get(key))
        lines = [room.texts(f"memory.lists.{'now' if entries else 'empty'}", name=key), *as_lines(entries or ())]
        reach = room.conversation.reach
        return "\n".join(lines if reach == "open" else [*lines, room.texts(f"memory.reach.{reach}")])

    async def set_part(self, part: str, value: str | None) -> str:
        await (await self._editor()).set_part(part, value)
        return dump_notes(await self.turn.room.store.working_memory.load(self.turn.room.audience))

    async def search(self, query: str, filters: Mapping[str, str] | None = None, tokens: int = RESULT_TOKENS) -> str:
        return await self.memory_search.find_for_model(self.turn, query, filters or {}, self.clock(), tokens)

    async def read_history(self, arguments: Mapping[str, str], tokens: int) -> str:
        return await HistoryPager(self.turn, self.period_summaries, self.clock(), arguments, tokens).read()

    async def _editor(self) -> MemoryEditor:
        """Return an editor whose changes cite the questions, and the messages that they reply to: "remember that"."""
        room, record = self.turn.room, self.turn.record
        replied_to = [
            await room.store.timeline.find(room.id, each.reply_to) for each in record.questions if each.reply_to
        ]
        sources = (*filter(None, replied_to), *record.questions)
        provenance = Provenance(room.id, record.questions[-1].author, self.clock(), sources, record.id)
        other_askers = frozenset(question.author for question in record.questions) - {provenance.author}
        audience = replace(room.audience, horizon=NO_HORIZON)
        return MemoryEditor(room.store, room.settings, provenance, record.role, audience, other_askers)
