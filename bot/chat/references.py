"""Gives the old messages and document passages in a turn's prompt the short references that the model cites."""

from repositories.memory.documents import DocumentExcerpt
from repositories.records import Message


class SourceReferences:
    """Numbers the sources that one turn has shown to the model: `[m1]` is a message, and `[doc1]` part of a document.

    Ask for a reference only for what the model really gets.
    """

    def __init__(self) -> None:
        self._messages: dict[int, tuple[str, Message]] = {}
        self._excerpts: dict[DocumentExcerpt, str] = {}

    @property
    def messages(self) -> list[Message]:
        """The old messages that have been shown so far."""
        return [message for _, message in self._messages.values()]

    def for_message(self, message: Message) -> str:
        return self._messages.setdefault(message.seq, (f"[m{len(self._messages) + 1}]", message))[0]

    def for_excerpt(self, excerpt: DocumentExcerpt) -> str:
        return self._excerpts.setdefault(excerpt, f"[doc{len(self._excerpts) + 1}]")

    def message(self, reference: str) -> Message | None:
        """The message that the model means by `[m12]` or `m12`, if this turn has shown it."""
        wanted = f"[{reference.strip().strip('[]').lower()}]"
        return next((message for given, message in self._messages.values() if given == wanted), None)
