"""Gives the old messages and document passages in a turn's prompt the short references that the model cites."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from bot.core.model_output.references import NAME, split_references
from bot.core.prompt import PromptMessage
from repositories.memory.documents import DocumentExcerpt
from repositories.records import Message
from repositories.turns.citations import Citation

AS_GIVEN = re.compile(rf"\[({NAME})\]")
GivenSources = Mapping[str, Citation]  # by the name of the reference, such as `m12`; they have no offsets yet


class SourceReferences:
    """Numbers the sources that one turn has shown to the model: `[m1]` is a message, and `[doc1]` part of a document.

    A number is never used twice, not even when the prompt is built again at a smaller size.
    """

    def __init__(self) -> None:
        self._messages: dict[int, tuple[str, Message]] = {}
        self._excerpts: dict[DocumentExcerpt, str] = {}

    @property
    def messages(self) -> list[Message]:
        """The old messages that have been shown so far."""
        return [message for _, message in self._messages.values()]

    @property
    def has_any(self) -> bool:
        return bool(self._messages or self._excerpts)

    def for_message(self, message: Message) -> str:
        return self._messages.setdefault(message.seq, (f"[m{len(self._messages) + 1}]", message))[0]

    def for_excerpt(self, excerpt: DocumentExcerpt) -> str:
        return self._excerpts.setdefault(excerpt, f"[doc{len(self._excerpts) + 1}]")

    def message(self, reference: str) -> Message | None:
        """The message that the model means by `[m12]` or `m12`, if this turn has shown it."""
        wanted = f"[{reference.strip().strip('[]').lower()}]"
        return next((message for given, message in self._messages.values() if given == wanted), None)

    def given_in(self, request: Iterable[PromptMessage]) -> GivenSources:
        """The sources that a request really shows. Others were cut from a tool's result, or from the prompt."""
        if not self.has_any:
            return {}
        shown = {name for each in request if each.role != "assistant" for name in AS_GIVEN.findall(each.text)}
        return {name: source for name, source in self._sources().items() if name in shown}

    def removed_from(self, written: Any) -> Any:
        """Take the references out of all text in a JSON value. They mean nothing outside their turn."""
        match written:
            case str() if self.has_any:
                return split_references(written, self._sources())[0]
            case list():
                return [self.removed_from(each) for each in written]
            case dict():
                return {key: self.removed_from(each) for key, each in written.items()}
        return written

    def _sources(self) -> GivenSources:
        sources = {ref: Citation(0, each.conversation_id, each.platform_id) for ref, each in self._messages.values()}
        for excerpt, ref in self._excerpts.items():
            sources[ref] = Citation(0, document_id=excerpt.document.id, page=excerpt.passage.page or 0)
        return {ref.strip("[]"): source for ref, source in sources.items()}


@dataclass(frozen=True, slots=True)
class CitedText:
    """A reply's words without any reference, and the sources that it cites. Each is cited once, where it first was."""

    text: str = ""
    citations: tuple[Citation, ...] = ()

    def followed_by(self, written: str, given: GivenSources) -> Self:
        """Add what the model wrote next as a new paragraph, dropping the references that it was not given."""
        words, references = split_references(written, given)
        text = "\n\n".join(filter(None, (self.text, words.strip())))
        start = len(text) - len(words.rstrip())
        citations = {each._replace(offset=0): each for each in self.citations}
        for offset, name in references:
            if source := given.get(name):
                citations.setdefault(
                    source, source._replace(offset=min(max(start + offset, len(self.text)), len(text)))
                )
        return type(self)(text, tuple(citations.values()))
