"""Lets plugins rewrite or withhold a reply before it is stored or shown, and answer in place of a failure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from bot.chat.delivery.hooks import ReplyEvent
from bot.chat.planning import Turn
from bot.chat.plugin_hooks import HookAction, HookFailure, HookNote, HookNotes, PluginHook, Veto
from locales import Refusal
from repositories.records import TurnState
from repositories.turns.turns import ReplyDraft
from tools.tool import Tool

FILTER_SECONDS = 10
WITHHELD = "withheld"  # the failure of a turn whose reply was


@dataclass(frozen=True)
class DraftReply:
    """What a reply filter is given: a reply before it is shown. For a continuation or an edit, all of its text."""

    text: str  # as earlier filters left it
    tool: str | None  # the tool that is to show it, as with a voice message's script. None for the reply itself
    turn: Turn = field(repr=False)


@dataclass(frozen=True)
class ReplyFilters:
    """Applies plugins' failure handlers and reply filters. A filter that fails withholds the reply."""

    filters: Sequence[PluginHook[DraftReply]]
    failure_handlers: Sequence[PluginHook[ReplyEvent]]

    def holds_back(self, turn: Turn) -> bool:
        return any(each.is_on(turn.room) for each in self.filters)

    async def apply(self, turn: Turn, draft: ReplyDraft) -> ReplyDraft:
        if not (self.filters or self.failure_handlers):
            return draft
        notes: list[HookNote] = []
        # After a failed continuation, a handler's words would take the place of the good text.
        if draft.ending is TurnState.FAILED and not (turn.record.is_unasked or turn.continues):
            draft = await self._handle_failure(turn, draft, notes)
        if draft.text and draft.ending is not TurnState.SILENT:
            if (text := await self._filter(turn, draft.text, None, notes)) is None:
                draft = ReplyDraft("", TurnState.FAILED, WITHHELD)
            elif text != draft.text:  # nothing tells where in the new words each source belongs
                citations = tuple(each._replace(offset=len(text)) for each in draft.citations)
                draft = replace(draft, text=text, citations=citations)
        for question in turn.record.questions if notes or turn.record.redo else ():
            await HookNotes(turn.room.store, question).put("reply", notes)
        return draft

    async def apply_to_call(self, turn: Turn, tool: Tool, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
        """Filter the arguments that the tool shows to people. Raises `Refusal` if one is withheld."""

        async def filtered(value: object) -> object:
            if isinstance(value, list):
                return [await filtered(each) for each in value]
            if isinstance(value, str) and value and not (value := await self._filter(turn, value, tool.spec.name, [])):
                raise Refusal("plugins.call_withheld")
            return value

        return {
            name: await filtered(value) if name in tool.shown_arguments else value for name, value in arguments.items()
        }

    async def _handle_failure(self, turn: Turn, draft: ReplyDraft, notes: list[HookNote]) -> ReplyDraft:
        for hook in self.failure_handlers:
            text = await hook.filter(ReplyEvent("error", turn, draft.text, draft.failure), FILTER_SECONDS)
            if isinstance(text, str):
                notes.append(HookNote(HookAction.HANDLED_FAILURE, hook.plugin, f"({draft.failure})"))
                return ReplyDraft(text, TurnState.DONE, marks=draft.marks)
        return draft

    async def _filter(self, turn: Turn, text: str, tool: str | None, notes: list[HookNote]) -> str | None:
        """Return the text to show, or None if it is withheld. `notes` gets what each filter did."""
        for hook in (each for each in self.filters if each.is_on(turn.room)):
            result = await hook.filter(DraftReply(text, tool, turn), FILTER_SECONDS)
            if result is None or result == text:
                continue
            turn.trace.was_filtered = True
            if isinstance(result, Veto):
                notes.append(HookNote(HookAction.WITHHELD_REPLY, hook.plugin, result.reason))
                return None
            if isinstance(result, HookFailure):
                notes.append(HookNote(HookAction.FAILED_ON_REPLY, hook.plugin))
                return None
            notes.append(HookNote(HookAction.REWROTE_REPLY, hook.plugin))
            text = result
        return text
