"""Turns a web chat's stored state into the entries that the playground shows, for the page and its stream alike."""

import mimetypes
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Literal, NamedTuple

from bot.chat.credits import find_source, name_as_text
from bot.chat.rooms import Room
from bot.core.clock import to_datetime
from bot.core.messages import MessageExtraKind
from bot.core.platform.web_chat import CommandUse
from bot.services.explanations import reason_for
from bot.web.dashboard.page_context import PageContext
from repositories.audience.predicate import NO_HORIZON
from repositories.memory.story import NO_END
from repositories.personas.personas import Persona
from repositories.records import IMPORTED, AuthorKind, Disposition, Message, TimelinePosition, TurnState
from repositories.turns.chat_state import ChatState, ReplyState, UnansweredQuestion, UnfinishedTurn
from repositories.turns.citations import Citation

PAGE_SIZE, MOST_MESSAGES = 50, 2000
BEGINNING = TimelinePosition(0, 0)
FILE_LINE = f"[{MessageExtraKind.ATTACHMENT}] "
REFUSED = (
    Disposition.BLOCKED,
    Disposition.NOT_ALLOWED,
    Disposition.COOLDOWN,
    Disposition.OVER_BUDGET,
    Disposition.QUEUE_FULL,
)
SAFE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "audio/", "video/mp4")


class Notice(NamedTuple):
    """A sentence under a message, such as why it got no answer."""

    text: str  # Markdown
    tone: Literal["", "warn", "bad"] = ""


class Source(NamedTuple):
    """A message or a page of a document that a reply cites."""

    name: str
    message: Message | None = None
    page: int = 0


@dataclass(frozen=True)
class Entry:
    """One message, reply in progress or command's answer. Two that are equal look the same."""

    id: str
    kind: Literal["person", "bot", "answer"]
    position: TimelinePosition
    name: str = ""
    text: str = ""
    persona: Persona | None = None
    is_stored: bool = True  # so that it can be inspected
    file_name: str | None = None
    notices: tuple[Notice, ...] = ()
    sources: tuple[Source, ...] = ()
    reply: ReplyState | None = None
    use: CommandUse | None = None
    is_unfinished: bool = False
    stopped_as: str | None = None  # in whose name Stop is pressed. None: there is nothing to stop
    may_ask_again: bool = False
    local_time: datetime | None = None
    new_day: date | None = None  # if it is the first of its day


class Transcript(NamedTuple):
    """The entries from some position on, and the position from which to read for a page more."""

    entries: Sequence[Entry]
    older: TimelinePosition | None
    is_full: bool  # it cannot grow at its old end
    is_settled: bool  # no turn is waiting or under way


@dataclass(frozen=True)
class TranscriptReader:
    """Reads one web chat for the viewer of one request."""

    context: PageContext
    conversation_id: str

    async def page_before(self, end: TimelinePosition) -> TimelinePosition | None:
        """Return where the page that ends here starts, or None if nothing is older."""
        found = await self.context.store.chat_state.positions_before(self.conversation_id, end, PAGE_SIZE + 1)
        if not found:
            return None
        return found[PAGE_SIZE - 1] if len(found) > PAGE_SIZE else BEGINNING

    async def command_uses(self) -> list[CommandUse]:
        context = self.context
        viewer_id = context.access.principal.member.id
        return await context.backend.chat.command_uses(context.store, self.conversation_id, viewer_id)

    async def stamp(self) -> object:
        """A value that is cheap to read, and changes whenever a settled transcript may have."""
        context, here = self.context, self.conversation_id
        return (
            await context.store.turn_stats.last_known_revision(),
            await context.store.chat_state.positions_before(here, NO_END, 1),
            await self.command_uses(),
            context.backend.chat.text_so_far(here),
        )

    async def read(self, start: TimelinePosition) -> Transcript:
        context, here = self.context, self.conversation_id
        writing = context.backend.chat.text_so_far(here)  # first, or a turn that ends meanwhile would show no text
        state = await context.store.chat_state.since(here, start, MOST_MESSAGES)
        if is_full := len(state.messages) == MOST_MESSAGES:
            start = state.messages[0].position
        room = await self._room()
        stored = {each.seq: await self._message(each, state, room) for each in state.messages}
        uses = [each for each in await self.command_uses() if each.asked_at >= start.sent_at]
        others = [self._answer(each) for each in uses if not self._shows_by_its_effect(each)]
        for turn in state.unfinished:
            if turn.reply is None:
                others.append(_in_progress(self._new_reply(turn, room), turn, writing))
            elif (entry := stored.get(turn.reply)) and entry.reply and entry.reply.ending is TurnState.PENDING:
                stored[turn.reply] = _in_progress(entry, turn, writing)
        entries = sorted([*stored.values(), *others], key=lambda each: each.position)
        return Transcript(self._with_times(entries), await self.page_before(start), is_full, state.is_settled)

    async def _room(self) -> Room:
        """The group with its present personas, read as one whom both the chat and the viewer's own rights limit."""
        context = self.context
        room = replace(context.room, personas=await context.store.personas.all())
        conversation = await context.store.conversations.get(self.conversation_id)
        return replace(room, readers=await context.access.audience_in(conversation)) if conversation else room

    async def _message(self, message: Message, state: ChatState, room: Room) -> Entry:
        entry = await self._as_said(message, state, room)
        if message.seq not in state.rewound:
            return entry
        notice = Notice(self.context.texts("commands.scene.rewind.is_hidden"), "warn")
        return replace(entry, notices=(notice,), reply=None, may_ask_again=False)

    async def _as_said(self, message: Message, state: ChatState, room: Room) -> Entry:
        entry = Entry(message.platform_id, "person", message.position, message.author.name, message.text)
        if message.author.kind is not AuthorKind.SELF:
            return self._question(entry, message, state.unanswered.get(message.seq))
        entry = replace(entry, kind="bot", persona=_persona(room, message.author.persona_id))
        if message.seq in state.with_files:
            caption, name = caption_and_file_name(message)
            return replace(entry, text=caption, file_name=name)
        if not (reply := state.replies.get(message.seq)):
            return entry
        sources = await _sources(room, reply.citations if message.text else ())
        return replace(entry, reply=reply, notices=self._notices(reply), sources=sources)

    def _question(self, entry: Entry, message: Message, unanswered: UnansweredQuestion | None) -> Entry:
        texts = self.context.texts
        match unanswered:
            case UnansweredQuestion(TurnState.PENDING):
                return replace(entry, notices=(Notice(texts("commands.why.state.pending")),))
            case UnansweredQuestion(TurnState.SILENT):
                return replace(entry, notices=(Notice(texts("commands.why.state.silent")),))
            case UnansweredQuestion(TurnState.STOPPED):
                notice = Notice(texts("dashboard.playground.stopped_early"), "warn")
            case UnansweredQuestion(TurnState.FAILED, failure):
                notice = Notice(texts(f"chat.failed.{failure or 'internal'}"), "bad")
            case None if message.disposition in REFUSED and message.rule != IMPORTED:
                notice = Notice(reason_for(message, texts, self.context.services.bot_name), "warn")
            case None if message.rule == "too_old":  # it waited while Kith was not running
                notice = Notice(texts("chat.failed.interrupted"), "warn")
            case _:
                return entry
        return replace(entry, notices=(notice,), may_ask_again=True)

    def _notices(self, reply: ReplyState) -> tuple[Notice, ...]:
        texts, notices = self.context.texts, [Notice(mark) for mark in reply.marks]
        if reply.editor is not None:
            notices.append(Notice(texts("chat.versions.edited", name=name_as_text(reply.editor))))
        if reply.ending is TurnState.STOPPED:
            notices.append(Notice(texts("dashboard.playground.stopped"), "warn"))
        if reply.failure:
            tone: Literal["warn", "bad"] = "bad" if reply.ending is TurnState.FAILED else "warn"
            notices.append(Notice(texts(f"chat.failed.{reply.failure}"), tone))
        if reply.retry_failure:
            reason = texts(f"chat.failed.{reply.retry_failure}")
            notices.append(Notice(texts("dashboard.playground.retry_failed", reason=reason), "bad"))
        return tuple(notices)

    def _new_reply(self, turn: UnfinishedTurn, room: Room) -> Entry:
        """The entry of a first version, at the place that it will have in the timeline."""
        persona = _persona(room, turn.persona_id)
        name = persona.name if persona else self.context.services.bot_name
        position = TimelinePosition(turn.horizon_at, NO_HORIZON)
        return Entry(f"turn-{turn.id}", "bot", position, name, persona=persona, is_stored=False)

    def _shows_by_its_effect(self, use: CommandUse) -> bool:
        answer = use.answer
        return answer is not None and not answer.file and answer.text in ("", self.context.texts("commands.stop.done"))

    def _answer(self, use: CommandUse) -> Entry:
        entry = Entry(use.id, "answer", TimelinePosition(use.asked_at, NO_HORIZON), is_stored=False, use=use)
        if answer := use.answer:
            return replace(entry, text=answer.text, file_name=answer.file.name if answer.file else None)
        if use.is_withdrawn:
            return replace(entry, notices=(Notice(self.context.texts("dashboard.playground.withdrawn")),))
        return replace(entry, is_unfinished=True)

    def _with_times(self, entries: Sequence[Entry]) -> list[Entry]:
        times = [to_datetime(each.position.sent_at, self.context.room.zone) for each in entries]
        return [
            replace(entry, local_time=at, new_day=None if before and before.date() == at.date() else at.date())
            for entry, at, before in zip(entries, times, [None, *times], strict=False)
        ]


def caption_and_file_name(message: Message) -> tuple[str, str]:
    """Split the text that stands in the timeline for a file which the bot posted."""
    caption, found, name = message.text.rpartition(FILE_LINE)
    return (caption.strip(), name) if found else (message.text, message.platform_id)


def media_type_of(file_name: str) -> str:
    """The type of a picture, a sound or a video. Any other file gets one that no browser shows or runs."""
    guessed = mimetypes.guess_type(file_name)[0] or ("image/webp" if file_name.endswith(".webp") else "")
    return guessed if guessed.startswith(SAFE_TYPES) else "application/octet-stream"


def _in_progress(entry: Entry, turn: UnfinishedTurn, writing: tuple[str, str] | None) -> Entry:
    if writing and writing[0] == turn.id:
        return replace(entry, is_unfinished=True, text=writing[1] or turn.text, stopped_as=turn.asker)
    return replace(entry, is_unfinished=True, text=turn.text)


def _persona(room: Room, persona_id: str | None) -> Persona | None:
    return next((each for each in room.personas if each.id == persona_id), None)


async def _sources(room: Room, citations: Sequence[Citation]) -> tuple[Source, ...]:
    sources = []
    for citation in citations:
        if isinstance(found := await find_source(room, citation), Message):
            sources.append(Source(found.author.name, found))
        elif found:
            sources.append(Source(found.name, page=citation.page))
    return tuple(dict.fromkeys(sources))
