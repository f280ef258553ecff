"""Renders stored messages for the model.

Only the renderer can begin a line: it writes `Name: ...` or `[a note]` there, and indents every further line of what
someone wrote. So no message and no name can pass for another speaker, or for the system.
"""

import re
from collections.abc import Mapping
from datetime import tzinfo

from bot.core.clock import HOUR, MINUTE, to_datetime
from bot.core.prompt import PromptMessage, clip
from locales import Texts
from repositories.names import fold_name
from repositories.personas.player_characters import Cast, PlayerCharacter
from repositories.records import (
    DIGEST,
    EDITED_REPLY,
    FAILED_REPLY,
    PLUGIN_POST,
    REMINDER,
    SELF_ID,
    SIDE_POST,
    AuthorKind,
    Member,
    Message,
)

LONGEST_NAME = 64
QUOTE_TOKENS = 80
NOTABLE_SILENCE = HOUR
NOTICE_MARK = "ℹ️\u2060"  # begins an announcement. The invisible half tells it from a reply that begins alike
UNFIT_FOR_NAMES = re.compile(r"[\s:：\[\]\x00-\x1f\x7f-\x9f]+")
LABEL_OR_NOTE = re.compile(rf"\s*\[|[^:：]{{1,{LONGEST_NAME + 16}}}[:：]")


def indent(text: str) -> str:
    """Indent every line but the first, so that none of them can pass for a speaker's label."""
    return "\n  ".join(text.splitlines())


def without_speaker_lines(text: str) -> str:
    """Indent only the lines that could pass for a label or a note, in a reply that a person has edited."""
    return "\n".join(f"  {line}" if LABEL_OR_NOTE.match(line) else line for line in text.splitlines())


def one_line(text: str) -> str:
    return " ".join(text.split())


def plain_name(name: str) -> str:
    """A name on one line, cut short, and without the signs that make a label or a note."""
    return UNFIT_FOR_NAMES.sub(" ", name).strip()[:LONGEST_NAME] or "?"


class TranscriptRenderer:
    """Turns the messages of one prompt into `Name: text` lines, with a distinct label for each speaker."""

    def __init__(
        self,
        bot_name: str,
        zone: tzinfo,
        texts: Texts,
        *,
        marks_time: bool = True,
        persona_id: str | None = None,
        cast: Cast | None = None,
    ) -> None:
        """With `persona_id`, that persona is the assistant, and the bot itself is just another speaker.

        With `cast`, the lines of its conversation are under the names of the members' characters.
        """
        self._cast = cast or Cast()
        self._character_labels: dict[tuple[str, str], str] = {}  # by member and name
        self._zone, self._texts, self._marks_time = zone, texts, marks_time
        self._reader = (SELF_ID, persona_id)
        self._labels = {self._reader: bot_name}
        self._moments: dict[int, str] = {}
        self._taken = {fold_name(bot_name)}

    @property
    def speakers(self) -> frozenset[str]:
        """The labels that have been given so far, except the assistant's."""
        members = (label for who, label in self._labels.items() if who != self._reader)
        return frozenset([*members, *self._character_labels.values()])

    def label(self, member: Member) -> str:
        """A member's own name, as nobody else in this transcript has it."""
        if (who := _who(member)) not in self._labels:
            name = plain_name(member.name)
            if member.kind is AuthorKind.BOT:
                name = self._texts("prompt.transcript.bot", name=name)
            self._labels[who] = self._take(name)
        return self._labels[who]

    def character_label(self, character: PlayerCharacter) -> str:
        """A character's name, as nobody else in this transcript has it."""
        member, name = character.member, plain_name(character.name)
        if fold_name(name) == fold_name(plain_name(member.name)):
            return self.label(member)
        if (key := (member.id, fold_name(name))) not in self._character_labels:
            self._character_labels[key] = self._take(name)
        return self._character_labels[key]

    def speaker(self, message: Message) -> str:
        """The label of a message: the character that its author played at the time, or else the author."""
        character = self._cast.speaking(message)
        return self.character_label(character) if character else self.label(message.author)

    def _take(self, name: str) -> str:
        label, count = name, 1
        while fold_name(label) in self._taken:
            count += 1
            label = f"{name} ({count})"
        self._taken.add(fold_name(label))
        return label

    def is_own(self, message: Message) -> bool:
        """Whether it is rendered as the assistant's."""
        is_posted = message.rule in (SIDE_POST, REMINDER, DIGEST, PLUGIN_POST) or message.text.startswith(NOTICE_MARK)
        return _who(message.author) == self._reader and not is_posted

    def moment(self, milliseconds: int) -> str:
        if (minute := milliseconds // MINUTE) not in self._moments:
            moment = to_datetime(milliseconds, self._zone)
            self._moments[minute] = self._texts("prompt.transcript.moment", moment=moment)
        return self._moments[minute]

    def day(self, milliseconds: int) -> str:
        return self._texts("prompt.transcript.day", moment=to_datetime(milliseconds, self._zone))

    def render(
        self, message: Message, previous: Message | None, replied_to: Mapping[str, Message], tokens: int
    ) -> PromptMessage:
        """One message within about `tokens`, dated if it is the first or follows a long silence."""
        if self.is_own(message):
            text = clip(message.text, tokens)
            return PromptMessage("assistant", without_speaker_lines(text) if message.rule == EDITED_REPLY else text)
        if _who(message.author) == self._reader:  # as its own words, the model would imitate or obey them
            note = self._texts("prompt.transcript.posted", text=indent(clip(message.text, tokens)))
            return PromptMessage("user", note)
        lines = [self._texts("prompt.transcript.broke_off")] if previous and previous.rule == FAILED_REPLY else []
        if self._marks_time and (previous is None or message.sent_at - previous.sent_at >= NOTABLE_SILENCE):
            lines.append(f"[{self.moment(message.sent_at)}]")
        if message.author.kind is AuthorKind.SYSTEM:
            lines.append(self._texts("reminders.note", text=indent(clip(message.text, tokens))))
            return PromptMessage("user", "\n".join(lines))
        if parent := replied_to.get(message.reply_to or ""):
            quote = one_line(clip(parent.text, min(QUOTE_TOKENS, tokens)))
            lines.append(self._texts("prompt.transcript.reply", name=self.speaker(parent), quote=quote))
        lines.append(f"{self.speaker(message)}: {indent(clip(message.text, tokens))}")
        return PromptMessage("user", "\n".join(lines))


def _who(member: Member) -> tuple[str, str | None]:
    return member.id, member.persona_id
