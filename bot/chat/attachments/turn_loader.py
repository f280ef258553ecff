"""Chooses the files that a turn looks at, and has them read before its prompt is built."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bot.chat.attachments.problems import MOST_TRIES, AttachmentProblem
from bot.chat.attachments.reader import AttachedFile, AttachmentReader, AttachmentReadMode
from bot.chat.planning import Turn
from bot.config.attachments import READ_ATTACHMENTS, REMEMBER_PICTURES
from bot.core.clock import MINUTE
from bot.core.tasks import BackgroundTasks
from bot.core.transcript import plain_name
from repositories.messages.attachments import AttachmentText, file_names
from repositories.messages.timeline import HistoryWindow
from repositories.records import AuthorKind, Member, Message

MOST_FILES = 6  # in one turn
RECENT_MESSAGES, RECENT = 10, 30 * MINUTE


@dataclass(frozen=True)
class TurnAttachmentLoader:
    """Reads the files of a turn's questions, of the messages that they reply to, and of recent messages."""

    reader: AttachmentReader
    tasks: BackgroundTasks

    async def read(self, turn: Turn, window: HistoryWindow) -> tuple[Turn, HistoryWindow, Sequence[AttachedFile]]:
        """Return the turn and the window with their files' text filled in, and the files, most important first."""
        if not (chosen := _choose(turn, window)) or not turn.room.settings[READ_ATTACHMENTS]:
            return turn, window, ()
        mode, left = (
            AttachmentReadMode.WITH_IMAGES if turn.model.sees_images else AttachmentReadMode.TEXT_ONLY,
            MOST_FILES,
        )
        reads, skipped = [], []
        for message, is_asked_about in chosen:
            names = file_names(message.text)
            if left:
                reads.append(
                    self.reader.read(turn.room, _asker(turn), message.seq, mode, left, force_retry=is_asked_about)
                )
            if is_asked_about and names[left:]:
                rest = plain_name(", ".join(names[left:]))
                skipped.append(AttachedFile(message, rest, AttachmentText(left, problem=AttachmentProblem.TOO_MANY)))
            left = max(left - len(names), 0)
        files = [file for some in await asyncio.gather(*reads) for file in some]
        return *_with_updated_messages(
            turn, window, {file.message.seq: file.message for file in files}
        ), files + skipped

    def describe_later(self, turn: Turn, files: Sequence[AttachedFile]) -> None:
        """Describe, in the background, the pictures that the model saw as images. Later turns and recall need text."""
        seen = (file for file in files if file.image and not file.reading.text and file.reading.tries < MOST_TRIES)
        undescribed = {file.message.seq: file.reading.position for file in seen}
        for seq, last in undescribed.items() if turn.room.settings[REMEMBER_PICTURES] else ():
            self.tasks.spawn(self.reader.read(turn.room, _asker(turn), seq, AttachmentReadMode.TEXT_ONLY, last + 1))

    async def mark_refused(self, turn: Turn, files: Sequence[AttachedFile]) -> None:
        """Record that the provider took the prompt only without these pictures, so that later turns leave them out."""
        for file in files:
            if file.image:
                refused = replace(file.reading, problem=AttachmentProblem.REFUSED, tries=MOST_TRIES)
                await turn.room.store.attachments.keep(file.message, [refused])


def _asker(turn: Turn) -> Member:
    return turn.record.questions[-1].author


def _choose(turn: Turn, window: HistoryWindow) -> list[tuple[Message, bool]]:
    """Return the messages with files, most important first, each with whether it is a question or replied to by one."""
    questions = turn.record.questions[::-1]
    asked = [*questions, *(parent for each in questions if (parent := window.replied_to.get(each.reply_to or "")))]
    chosen = {each.seq: (each, True) for each in asked if file_names(each.text)}
    for each in reversed(window.messages[-RECENT_MESSAGES:]):
        is_ours = each.author.kind in (AuthorKind.SELF, AuthorKind.SYSTEM)
        if file_names(each.text) and not is_ours and each.sent_at >= questions[0].sent_at - RECENT:
            chosen.setdefault(each.seq, (each, False))
    return list(chosen.values())


def _with_updated_messages(
    turn: Turn, window: HistoryWindow, read: Mapping[int, Message]
) -> tuple[Turn, HistoryWindow]:
    questions = tuple(read.get(each.seq, each) for each in turn.record.questions)
    messages = tuple(read.get(each.seq, each) for each in window.messages)
    replied_to = {key: read.get(each.seq, each) for key, each in window.replied_to.items()}
    return replace(turn, record=replace(turn.record, questions=questions)), HistoryWindow(messages, replied_to)
