"""Reads the talk around a message: whom it is for, whether it has an answer, and how much of the talk is the bot's."""

import functools
import re
from collections.abc import Sequence

from bot.chat.admission.recipients import ChatLine, MemberNames
from bot.chat.admission.wording import wording
from bot.core.clock import HOUR, MINUTE
from bot.core.messages import MessageExtraKind
from bot.core.word_matching import find_words
from bot.memory.recall.cues import cues_of
from bot.memory.recall.features import asks
from repositories.records import AuthorKind, Disposition, Member, Message
from repositories.search.language import SearchLanguage
from repositories.search.terms import fold, query_terms

UNDER_WAY = 10 * MINUTE  # how long someone counts as being in a conversation
DIALOGUE = 3 * MINUTE
SHARE_MESSAGES, FEWEST_SHARE_MESSAGES, HIGH_SHARE = 20, 10, 0.2
EXTRA_LABEL = re.compile(rf"^\[(?:{'|'.join(MessageExtraKind)})\] ", re.MULTILINE)
LINK = re.compile(r"https?://\S+")
TO_ONE_PERSON = re.compile(r"\b(?:you|your|u|ur)\b")
IMPERSONAL_YOU = re.compile(r"\b(?:how (?:do|can|would) you|of you|(?:some|every) ?(?:one|body))\b")
TROUBLE = re.compile(
    r"""\b(?: (?:wo|ca|does|do|did|is|are|could)n'?t | cannot | unable | no\ longer | not\ \w+ing | (?:will|does)\ not
        | errors? | fail\w* | broken? | crash\w* | stuck | freez\w+ | stopped | keeps\ \w+ing | trouble
        | (?<!no\ )(?:problem|issue)s? | need\ help | help\ me | no\ (?:luck|sound|signal) )\b
        | ない | ません | エラー | 失敗 | 困っ | 教えて""",
    re.VERBOSE,
)
SUCCESS = re.compile(
    r"""\b(?: (?:that|it|this)\ (?:worked|works|did\ it) | fixed\ it | works\ now | working\ now | solved )\b
        | 解決しま | 解決した | 直りました | 直った | 助かり""",
    re.VERBOSE,
)
RESERVATION = re.compile(r"\b(?:but|still|anyways?|though|advance|will try|i'?ll|not (?:solved|fixed))\b|まだ|てみます")
WITHDRAWAL = re.compile(r"\b(?:nvm|never ?mind|found it|figured it out|got it|fixed it|solved|works now)\b|解決しま")


def words_of(message: Message) -> str:
    """The text, without links and without the labels of attachments and the like."""
    return LINK.sub(" ", EXTRA_LABEL.sub("", message.text))


def is_question(text: str, language: SearchLanguage) -> bool:
    """Whether it asks about something. "How is everyone?" and "really?" do not."""
    return asks(text, language) and has_a_subject(text, language)


def asks_for_help(text: str, language: SearchLanguage) -> bool:
    """Whether it is a question, or tells of trouble as "my printer won't start" does."""
    is_wanted = asks(text, language) or bool(TROUBLE.search(fold(text)))
    return is_wanted and has_a_subject(text, language)


def has_a_subject(text: str, language: SearchLanguage) -> bool:
    cues = cues_of(language)
    terms = [term for term in query_terms(text, language) if term not in cues.framing_terms]
    return bool(terms) and not cues.is_small_talk(text, terms, is_request=True)


def is_satisfied(text: str) -> bool:
    """Whether it thanks, or says that something worked. "Thanks, but it still fails" does not."""
    return (wording().thanks(text) or bool(SUCCESS.search(fold(text)))) and not is_unsatisfied(text)


def closes(text: str) -> bool:
    """Whether an asker says by it that they need no answer any more. Thanks alone may come in advance."""
    return bool(WITHDRAWAL.search(fold(text))) and not is_unsatisfied(text)


def is_unsatisfied(text: str) -> bool:
    return bool(TROUBLE.search(folded := fold(text)) or RESERVATION.search(folded))


def is_for_a_member(message: Message, talk: Sequence[Message]) -> bool:
    """Whether it replies, mentions someone, or calls one of the talk's speakers by name."""
    return bool(message.reply_to) or _speakers(talk).is_for_another(ChatLine(message.author.id, message.text))


def says_you(text: str) -> bool:
    """Whether it speaks to one person whom it does not name, as "did you restart it?" does."""
    folded = fold(text)
    return bool(TO_ONE_PERSON.search(folded)) and not (IMPERSONAL_YOU.search(folded) or wording().to_everyone(text))


def responses(question: Message, talk: Sequence[Message], language: SearchLanguage) -> list[Message]:
    """What others said to a question: by a reply, by the asker's name, in its words, or straight after it."""
    later = [each for each in talk if each.position > question.position and each.author.id != question.author.id]
    theirs = {each.platform_id for each in talk if each.author.id == question.author.id}
    terms = set(query_terms(words_of(question), language))

    def responds(message: Message) -> bool:
        if message.reply_to in theirs or find_words(message.text, filter(None, [question.author.name])):
            return True
        if is_for_a_member(message, talk) or asks(message.text, language):
            return False
        return message is later[0] or not terms.isdisjoint(query_terms(message.text, language))

    return list(filter(responds, later))


def is_answered(question: Message, talk: Sequence[Message], language: SearchLanguage) -> bool:
    """Whether somebody has responded, or the asker has since withdrawn it or turned to the bot."""
    own = [each for each in talk if each.position > question.position and each.author.id == question.author.id]
    return bool(responses(question, talk, language)) or any(
        each.disposition == Disposition.RUN or closes(each.text) for each in own
    )


def is_under_way(message: Message, talk: Sequence[Message], language: SearchLanguage) -> bool:
    """Whether its author was already talking with a member or with the bot."""
    before = [each for each in talk if message.sent_at - UNDER_WAY <= each.sent_at and each.position < message.position]
    return is_in_a_dialogue(message, talk) or any(
        each.disposition == Disposition.RUN or is_for_a_member(each, talk) or responses(each, before, language)
        for each in before
        if each.author.id == message.author.id
    )


def is_in_a_dialogue(message: Message, talk: Sequence[Message]) -> bool:
    """Whether its author has just called a member, or been called by one. Their next question is for that member."""
    author, speakers = message.author, _speakers(talk)
    theirs = {each.platform_id for each in talk if each.author.id == author.id}
    return any(
        is_for_a_member(each, talk)
        if each.author.id == author.id
        else each.reply_to in theirs or f"@{author.name}" in each.text or author.id in speakers.called_in(each.text)
        for each in talk
        if message.sent_at - DIALOGUE <= each.sent_at and each.position < message.position
    )


def has_high_share(talk: Sequence[Message], now: int) -> bool:
    """Whether the bot has had a fifth of the last hour's latest messages. A turn counts though it has said nothing."""
    latest = [each for each in talk[-SHARE_MESSAGES:] if each.sent_at > now - HOUR]
    said = sum(each.author.kind is AuthorKind.SELF for each in latest)
    turns = sum(each.disposition == Disposition.RUN for each in latest)
    return max(said, turns) >= HIGH_SHARE * max(len(latest), FEWEST_SHARE_MESSAGES)


def _speakers(talk: Sequence[Message]) -> MemberNames:
    return _names_of(frozenset(each.author for each in talk if each.author.name))


@functools.lru_cache(16)  # one judgement asks about many of the talk's lines
def _names_of(members: frozenset[Member]) -> MemberNames:
    return MemberNames({each.id: [each.name] for each in members})
