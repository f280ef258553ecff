"""Removes what the chat must not see: a model's reasoning and calls, its name tag, and speech that it invents.

Scores, turn orders and quotations begin with names too, so a line is removed only if it can hardly be one of those.
The result depends only on the text so far, never on how it was cut into chunks.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from bot.core.formatting.code_blocks import lines_with_fences
from bot.core.formatting.latex import with_plain_math
from bot.core.model_output.reasoning import without_reasoning
from bot.core.model_output.text_tool_calls import TextToolCallParser

ROW = re.compile(r"[^\s:：][^:：]{0,40}(?:: |：)\s*\S")
SENTENCE_END = tuple(".!?:。！？：")
EXCLAMATION_OR_QUESTION = tuple("!?！？")
# The first person, an acknowledgement, or a role-play *action*.
OPENS_LIKE_SPEECH = re.compile(
    r"(?:I|thanks?|thx|wow|haha|lol|got it)\b|(?:ok(?:ay)?|oh)\b(?! (?:for|on|with|at)\b)|\*[a-z]+[ ,]"
    r"|ありがと|なるほど|了解|(?:私|僕|俺)[はもが]",
    re.IGNORECASE,
)
OPENS_LIKE_ACTING = re.compile(r"[\"“„«「『]|\*[^\W\d_]+[ ,][^*]*\*|\*[a-z]+s\*")  # a quotation, or an *action*


class Speakers(NamedTuple):
    """The labels of a prompt's other speakers, and of those among them who act in a story."""

    others: frozenset[str]
    players: frozenset[str]


class _Line(NamedTuple):
    text: str
    is_code: bool
    speaker: str | None  # the label of another speaker, if it begins with one

    @property
    def words(self) -> str:
        if not self.speaker:
            return self.text.strip()
        return self.text.partition(":")[2].removeprefix("**" if self.speaker.endswith("**") else "").strip()


class ReplyFilter:
    """Cleans one reply for the chat: while it streams with `so_far`, and when it is whole with `final`."""

    def __init__(
        self,
        own_name: str,
        other_speakers: Iterable[str] = (),
        *,
        calls: TextToolCallParser | None = None,
        mislabels_itself: bool = False,
        players: Collection[str] = (),
    ) -> None:
        """A model that `mislabels_itself` may begin its own answer with the name of whoever asked.

        `players` are the speakers who act in a story, where a quotation or an action after their name is invented.
        """
        self._calls, self._mislabels_itself = calls or TextToolCallParser(), mislabels_itself
        own_labels = (*_labels(own_name), f"{own_name}：")
        self._own_labels = tuple(label.casefold() for label in own_labels)
        self._own_tag = re.compile(rf"^(?:(?:{'|'.join(map(re.escape, own_labels))})\s*)+", re.IGNORECASE)
        self._player_labels = tuple(label.casefold() for name in players for label in _labels(name))
        self._other_labels = (*(f"{name.casefold()}:" for name in other_speakers), *self._player_labels)

    def final(self, raw: str) -> str:
        words, _ = self._calls.split(without_reasoning(raw))
        return with_plain_math(self._cleaned(self._lines(words)))

    def so_far(self, raw: str) -> str:
        """Like `final`, but holds back an ending that may yet turn out to be a tag, a label or invented speech."""
        text = self._calls.before_any_call(without_reasoning(raw, is_whole=False))
        before, _, last_line = text.lstrip().rpartition("\n")
        if _begins(self._own_labels + self._other_labels, self._own_tag.sub("", last_line)):
            text = before
        lines = self._lines(text)
        return with_plain_math(self._cleaned(lines[:-1] if lines[-1].speaker else lines), is_whole=False).rstrip()

    def without_opening(self, raw: str, *, is_whole: bool) -> str:
        """Remove only reasoning and a name tag, and keep any space with which the words themselves begin."""
        text = without_reasoning(raw, is_whole=is_whole)
        return self._own_tag.sub("", text.lstrip()) if self._own_tag.match(text.lstrip()) else text

    def _lines(self, text: str) -> list[_Line]:
        lines = [
            _Line(line, is_code, None if is_code else self._speaker(line))
            for line, is_code in lines_with_fences(text.strip())
        ]
        if self._mislabels_itself and len(_speakers(lines)) == 1:
            lines[0] = _Line(lines[0].words, False, None)
        return lines

    def _speaker(self, line: str) -> str | None:
        return next(filter(line.casefold().startswith, self._other_labels), None)

    def _cleaned(self, lines: Sequence[_Line]) -> str:
        lines = _without(lines, self._acted_lines(lines))
        if self._has_invented_speech(lines):
            lines = _without(lines, {at for at, line in enumerate(lines) if line.speaker})
        texts = [line.text for line in lines]
        if not any(map(self._is_anothers_row, lines)):
            texts = [line.text if line.is_code else self._own_tag.sub("", line.text) for line in lines]
        elif not self._opens_with_own_row(lines):
            texts[0] = self._own_tag.sub("", texts[0])
        return "\n".join(texts).strip()

    def _acted_lines(self, lines: Sequence[_Line]) -> set[int]:
        """Find where the model acts for a player. The first line may address one, and a colon may lead to quotes."""
        acted, is_introduced = set[int](), False
        for at, line in enumerate(lines):
            if line.speaker not in self._player_labels:
                is_introduced = _introduces(line) or (is_introduced and (not line.words or bool(ROW.match(line.text))))
            elif at and not is_introduced and OPENS_LIKE_ACTING.match(line.words):
                acted.add(at)
        return acted

    def _has_invented_speech(self, lines: Sequence[_Line]) -> bool:
        """Whether the model has carried the conversation on as one other speaker. Several names make a list."""
        if len(_speakers(lines)) != 1:
            return False
        lines = [line for line in lines if line.text.strip()]
        first = next(at for at, line in enumerate(lines) if line.speaker)
        is_introduced = any(map(_introduces, lines[:first]))
        neighbours = lines[max(first - 1, 0) : first + 2]
        is_listed = any(self._is_anothers_row(line) and not line.speaker for line in neighbours)
        return not (is_introduced or is_listed) and all(
            self._is_speech(lines, at) for at, line in enumerate(lines) if line.speaker
        )

    def _is_speech(self, lines: Sequence[_Line], at: int) -> bool:
        """A reply that opens with a name may be addressing that member."""
        words, following = lines[at].words, lines[at + 1 : at + 2]
        is_answered = any(self._own_tag.match(line.text) for line in following)
        if OPENS_LIKE_SPEECH.match(words):
            return is_answered or (at > 0 and not any(line.text.startswith(" ") for line in following))
        return is_answered and words.endswith(EXCLAMATION_OR_QUESTION) and words[0].isalpha()

    def _is_anothers_row(self, line: _Line) -> bool:
        return bool(line.speaker or (not line.is_code and ROW.match(line.text) and not self._own_tag.match(line.text)))

    def _opens_with_own_row(self, lines: Sequence[_Line]) -> bool:
        first, *rest = (line for line in lines if line.text.strip())
        if not rest or not self._is_anothers_row(rest[0]):
            return False
        return not first.words.endswith(SENTENCE_END) or first.words[-1] == rest[0].words[-1:]


def _labels(name: str) -> tuple[str, ...]:
    return f"{name}:", f"**{name}:**", f"**{name}**:"


def _introduces(line: _Line) -> bool:
    return line.text.rstrip("*_ ").endswith((":", "："))


def _without(lines: Sequence[_Line], dropped: Collection[int]) -> list[_Line]:
    """Drop the lines at these positions, and a blank line after each."""
    return [line for at, line in enumerate(lines) if not (at in dropped or (at - 1 in dropped and not line.text))]


def _speakers(lines: Iterable[_Line]) -> set[str]:
    return {line.speaker for line in lines if line.speaker}


def _begins(candidates: tuple[str, ...], text: str) -> bool:
    text = text.casefold()
    return any(candidate.startswith(text) for candidate in candidates)
