"""Puts the files of a turn into its prompt."""

from collections.abc import Sequence
from dataclasses import replace

from bot.chat.attachments.problems import AttachmentProblem
from bot.chat.attachments.reader import AttachedFile
from bot.chat.context.history import fair_share
from bot.chat.context.source import Material
from bot.core.prompt import PromptMessage, clip, estimate_tokens
from bot.core.transcript import indent
from repositories.messages.attachments import AttachmentKind

TOKENS_FOR_A_PICTURE = 300  # less than its real cost: this only limits how many a small prompt holds
HEADING_TOKENS = 70


class AttachmentContextSource:
    """Adds the turn's pictures and documents, and a note on each file that could not be read.

    It follows the history, so that the history stays the same as files come and go.
    """

    name = "attachments"
    share = 0.35

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        if not material.attached:
            return []
        files = _within(material.attached, tokens // TOKENS_FOR_A_PICTURE)
        shown = {message.seq for message in (*material.earlier, *material.current)}
        quoted = [file for file in files if _needs_quoting(file, file.message.seq in shown)]
        left = max(tokens - HEADING_TOKENS * len(files), 0)
        longest = fair_share([estimate_tokens(indent(file.reading.text)) for file in quoted], left) if quoted else 0
        in_order = sorted(files, key=lambda file: (file.message.position, file.reading.position))
        parts = [part for file in in_order if (part := _render(material, file, longest if file in quoted else None))]
        return [part for at, part in enumerate(parts) if part.images or part not in parts[:at]]  # as of an album


def _within(files: Sequence[AttachedFile], most_pictures: int) -> list[AttachedFile]:
    surplus = [file for file in files if file.image][most_pictures:]
    return [
        replace(file, image=None, reading=replace(file.reading, problem=AttachmentProblem.TOO_MANY))
        if file in surplus
        else file
        for file in files
    ]


def _needs_quoting(file: AttachedFile, is_message_shown: bool) -> bool:
    """Whether the prompt lacks the file's text.

    A message holds a whole description or transcript, but only the start of a document.
    """
    has_more = file.reading.kind is AttachmentKind.DOCUMENT or not is_message_shown
    return bool(file.reading.text) and not file.image and has_more


def _render(material: Material, file: AttachedFile, quoted_tokens: int | None) -> PromptMessage | None:
    texts, reading = material.turn.room.texts, file.reading
    about = {"name": file.name, "sender": material.transcript.speaker(file.message)}
    if file.image:
        image = replace(file.image, if_unseen=texts("attachments.unseen", **about))
        return PromptMessage("user", texts("attachments.picture", **about), images=(image,))
    if quoted_tokens is not None:
        text = clip(whole := indent(reading.text), quoted_tokens)
        return PromptMessage("user", texts(f"attachments.{'whole' if text == whole else 'part'}", text=text, **about))
    if reading.text:
        return None
    problem = texts(f"attachments.problem.{reading.problem or AttachmentProblem.CANNOT_SEE}")
    return PromptMessage("user", texts("attachments.unread", problem=problem, **about))
