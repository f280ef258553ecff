"""The rules that decide whether a message asks for an answer. Each verdict names its rule, for `/why`."""

import itertools

import regex

from bot.chat.rooms import Room
from bot.config.chat import ANSWER_BOTS, ANSWER_TO_NAME, CATCH_UP_MINUTES
from bot.core.clock import MINUTE
from bot.core.messages import Addressing, Incoming
from repositories.records import AuthorKind, Disposition, Verdict

MOST_BOT_TURNS = 3  # without a person speaking in between
BOT_TURN_LOOKBACK = 50
# Scripts that put no spaces between words, or that attach particles to names, do not hide a name.
WORD_LETTER = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]]"


class AddressingRules:
    def __init__(self, bot_name: str) -> None:
        # Not as a part of a longer word, of a path, of a domain or of an :emoji:.
        pattern = rf"(?<!{WORD_LETTER}|[/:]|\w\.){regex.escape(bot_name)}(?!{WORD_LETTER}|\.\w)"
        self._name = regex.compile(pattern, regex.IGNORECASE | regex.VERSION1)

    async def judge(self, message: Incoming, room: Room, now: int) -> Verdict:
        if message.author.kind is AuthorKind.SELF:
            return Verdict(Disposition.NOT_ADDRESSED, "own_message")
        if message.author.kind is AuthorKind.BOT:
            verdict = await _judge_bot(message, room)
        else:
            verdict = self._judge_person(message, room)
        if verdict.disposition is Disposition.RUN and message.is_background:
            return Verdict(Disposition.TOO_OLD, "before_first_contact")
        if verdict.disposition is Disposition.RUN and message.sent_at < stale_before(room, now):
            return Verdict(Disposition.TOO_OLD, "too_old")
        return verdict

    def calls_directly(self, message: Incoming) -> bool:
        return message.author.kind is AuthorKind.PERSON and bool(message.addressing or message.place.is_direct)

    def _judge_person(self, message: Incoming, room: Room) -> Verdict:
        if self.calls_directly(message):
            return Verdict(Disposition.RUN, message.addressing or "direct")
        if not self._name.search(message.text):
            return Verdict(Disposition.NOT_ADDRESSED, "not_addressed")
        if not room.settings[ANSWER_TO_NAME]:
            return Verdict(Disposition.NOT_ADDRESSED, "name_off")
        return Verdict(Disposition.RUN, "name")


def stale_before(room: Room, now: int) -> int:
    return now - room.settings[CATCH_UP_MINUTES] * MINUTE


async def _judge_bot(message: Incoming, room: Room) -> Verdict:
    if not room.settings[ANSWER_BOTS]:
        return Verdict(Disposition.FROM_BOT, "bots_off")
    if message.addressing is not Addressing.MENTION:  # two bots that reply to each other would never stop
        return Verdict(Disposition.FROM_BOT, "bot_without_mention")
    recent = await room.store.timeline.latest(room.id, BOT_TURN_LOOKBACK)
    since_a_person = list(itertools.takewhile(lambda earlier: earlier.author.kind is not AuthorKind.PERSON, recent))
    bot_turns = sum(earlier.disposition == Disposition.RUN for earlier in since_a_person)
    if bot_turns >= MOST_BOT_TURNS or len(since_a_person) == BOT_TURN_LOOKBACK:
        return Verdict(Disposition.FROM_BOT, "bot_loop")
    return Verdict(Disposition.RUN, Addressing.MENTION)
