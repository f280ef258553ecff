"""The rules that decide whether a message asks for an answer. Each verdict names its rule, for `/why`."""

import itertools
from dataclasses import replace

from bot.chat.admission.access.checker import rules_of
from bot.chat.admission.access.proxies import is_from_proxy
from bot.chat.admission.access.rules import BOTS
from bot.chat.admission.follow_ups.finder import FollowUpFinder
from bot.chat.admission.naming import rule_for_naming
from bot.chat.personas.persona_set import PersonaSet
from bot.chat.rooms import Room
from bot.config.chat import ANSWER_BOTS, CATCH_UP_MINUTES, REPLY_MODE, TRIGGER_WORDS, ReplyMode
from bot.core.clock import MINUTE
from bot.core.messages import BotAddressedBy, IncomingMessage, MessageExtraKind
from bot.core.platform.bridge import is_copy
from bot.core.word_matching import find_words, spellings
from repositories.groups.configuration import AccessSubjectKind
from repositories.records import AdmissionVerdict, AuthorKind, Disposition

MOST_BOT_TURNS = 3  # without a person speaking in between
BOT_TURN_LOOKBACK = 50


class AddressingRules:
    """Decides whether a message is meant for the bot, by mention, name, trigger word, follow-up or reply mode."""

    def __init__(self, bot_name: str) -> None:
        self._bot_name, self._follow_ups = bot_name, FollowUpFinder()

    async def judge(
        self, message: IncomingMessage, room: Room, now: int, given: AdmissionVerdict | None = None
    ) -> AdmissionVerdict:
        """`given` is the verdict on a person's message, if the bot has already weighed speaking up."""
        if message.author.kind is AuthorKind.SELF:
            return AdmissionVerdict(Disposition.NOT_ADDRESSED, "own_message")
        if any(each.kind is MessageExtraKind.POLL_RESULT for each in message.extras):
            return AdmissionVerdict(Disposition.NOT_ADDRESSED, "not_addressed")
        if message.author.kind is AuthorKind.BOT:
            verdict = await self._judge_bot(message, room)
        else:
            verdict = given or await self._judge_person(message, room)
        if verdict.disposition is Disposition.RUN and message.is_background:
            return AdmissionVerdict(Disposition.TOO_OLD, "before_first_contact")
        if verdict.disposition is Disposition.RUN and message.sent_at < stale_before(room, now):
            return AdmissionVerdict(Disposition.TOO_OLD, "too_old")
        if verdict.disposition is Disposition.RUN:
            self._follow_ups.note_turn(message)
        return verdict

    def calls_directly(self, message: IncomingMessage) -> bool:
        return message.author.kind is AuthorKind.PERSON and bool(message.addressing or message.channel.is_direct)

    async def _judge_person(self, message: IncomingMessage, room: Room) -> AdmissionVerdict:
        if message.addressing or message.channel.is_direct:
            return AdmissionVerdict(Disposition.RUN, message.addressing or "direct")
        mode, words = room.settings[REPLY_MODE], room.settings[TRIGGER_WORDS]
        has_name = find_words(message.text, spellings(self._bot_name))
        has_persona = room.personas and PersonaSet(room, self._bot_name).named_in(message.text)
        if has_name or has_persona or find_words(message.text, words):
            if mode == ReplyMode.MENTIONS:
                return AdmissionVerdict(Disposition.NOT_ADDRESSED, "mentions_only")
            rule = "name" if has_name else "persona" if has_persona else "trigger_word"
            return AdmissionVerdict(Disposition.RUN, rule_for_naming(message.text, room, self._bot_name, rule))
        if mode == ReplyMode.ALWAYS:
            return AdmissionVerdict(Disposition.RUN, "always")
        if mode != ReplyMode.MENTIONS and (follow_up := await self._follow_ups.judge(message, room)):
            return follow_up
        return AdmissionVerdict(Disposition.NOT_ADDRESSED, "not_addressed")

    async def _judge_bot(self, message: IncomingMessage, room: Room) -> AdmissionVerdict:
        is_admitted = (await rules_of(room, BOTS)).lists(AccessSubjectKind.MEMBER, message.author.id, message.via)
        if await is_from_proxy(message, room):  # for somebody whom we could not make out
            verdict = await self._judge_person(message, room)
        elif not (is_admitted or room.settings[ANSWER_BOTS]):
            return AdmissionVerdict(Disposition.FROM_BOT, "bots_off")
        elif message.addressing is not BotAddressedBy.MENTION:  # two bots that reply to each other would never stop
            return AdmissionVerdict(Disposition.FROM_BOT, "bot_without_mention")
        else:
            verdict = AdmissionVerdict(Disposition.RUN, BotAddressedBy.MENTION)
        is_loop = verdict.disposition is Disposition.RUN and await _is_bot_loop(room)
        return AdmissionVerdict(Disposition.FROM_BOT, "bot_loop") if is_loop else verdict


async def resolve_bridged_reply(message: IncomingMessage, room: Room) -> IncomingMessage:
    """Turn a reply to a bridged copy into a reply to its original's author, though the bot's account posted it."""
    if not message.reply_to:
        return message
    reply_to, is_to_a_copy = message.reply_to, bool(message.quoted and is_copy(message.quoted))
    if bridge := await room.store.bridges.of(room.id):
        reply_to = await room.store.bridged_messages(bridge).id_in_timeline(reply_to) or reply_to
        parent = await room.store.timeline.find(room.id, reply_to, even_hidden=True)
        is_to_a_copy |= bool(parent and parent.author.kind is not AuthorKind.SELF)
    if not is_to_a_copy:
        return message
    addressing = None if message.addressing is BotAddressedBy.REPLY else message.addressing
    return replace(message, reply_to=reply_to, quoted=None, addressing=addressing)


def stale_before(room: Room, now: int) -> int:
    """Return the time before which a question is too old to answer."""
    return now - room.settings[CATCH_UP_MINUTES] * MINUTE


async def _is_bot_loop(room: Room) -> bool:
    recent = await room.store.timeline.latest(room.id, BOT_TURN_LOOKBACK)
    since_a_person = list(itertools.takewhile(lambda earlier: earlier.author.kind is not AuthorKind.PERSON, recent))
    bot_turns = sum(earlier.disposition == Disposition.RUN for earlier in since_a_person)
    return bot_turns >= MOST_BOT_TURNS or len(since_a_person) == BOT_TURN_LOOKBACK
