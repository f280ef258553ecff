"""The rule that says whether a line follows up on an answer. It reads nothing, so a benchmark can run it too."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import regex

from bot.chat.admission.follow_ups.wording import wording
from bot.core.word_matching import find_words
from repositories.names import bare_name, fold_name
from repositories.records import SELF_ID, FollowUpRule
from repositories.search.language import SearchLanguage
from repositories.search.terms import fold, index_terms
from repositories.search.word_lists import STOP_WORDS

END_OF_AN_ANSWER = 200  # characters, in which a question is one that waits for a reply
LONGEST_READ = 500  # characters of a line
MENTION = regex.compile(r"(?<![\w/])@\w")
HONORIFIC = r"さん|くん|ちゃん|君"
FIRST_WORDS = regex.compile(rf"([^\s,:;、!?]+?)(?:\s*([,:;、!?]|{HONORIFIC}|$)|\s+(?=([^,:;、!?]*)))")
LAST_WORDS = regex.compile(r"[,、]\s*([^,、]+?)[\s?!.。]*$")


@dataclass(frozen=True, slots=True)
class ChatLine:
    """What a person wrote, and whom the platform says it is for."""

    author_id: str
    text: str
    recipient_id: str | None = None


@dataclass(frozen=True, slots=True)
class Exchange:
    """The bot's last answer to someone, and what people have said since."""

    answer: str  # empty while it is being written
    since: Sequence[ChatLine]


class MemberNames:
    """Knows the names and nicknames of a group's people, and whom a line calls by one."""

    def __init__(self, names: Mapping[str, Iterable[str]]) -> None:
        self._by_member = {member_id: _forms(each) for member_id, each in names.items()}
        self._members = {fold(name): member_id for member_id, forms in self._by_member.items() for name in forms}

    def is_for_another(self, line: ChatLine) -> bool:
        """Whether it replies to or mentions someone, or begins or ends by calling them."""
        is_called = any(self._members.get(name, line.author_id) != line.author_id for name in _callings(line.text))
        return is_called or line.recipient_id not in (None, line.author_id) or bool(MENTION.search(line.text))

    def involves(self, line: ChatLine, member_id: str) -> bool:
        return line.recipient_id == member_id or bool(find_words(line.text, self._by_member.get(member_id, ())))


def rule_by_wording(line: ChatLine, exchange: Exchange) -> FollowUpRule | None:
    """Return the rule that the line's words fit, whoever it may be for."""
    words, text = wording(), line.text[:LONGEST_READ]
    if words.to_everyone(text):
        return None
    is_first = all(each.author_id != line.author_id for each in exchange.since)
    only_exclaims = words.only_exclaims(text)
    if not only_exclaims and words.question(text):
        return FollowUpRule.QUESTION
    if not only_exclaims and words.request(text):
        return FollowUpRule.REQUEST
    is_content = only_exclaims or words.thanks(text)
    if is_first and _asks_back(exchange.answer) and (words.assent(text) or not is_content):
        return FollowUpRule.ANSWER
    return FollowUpRule.OBJECTION if exchange.answer and not is_content and words.objection(text) else None


def follow_up_rule(
    line: ChatLine, exchange: Exchange, names: MemberNames, language: SearchLanguage
) -> FollowUpRule | None:
    """Return the rule by which the line is for the bot, or None if it is a remark or talk between people."""
    if not (rule := rule_by_wording(line, exchange)):
        return None
    own = [each for each in exchange.since if each.author_id == line.author_id]
    others = [each for each in exchange.since if each.author_id != line.author_id and each.recipient_id != SELF_ID]
    to_people = [each for each in (*own, line) if each.recipient_id != SELF_ID]
    if any(map(names.is_for_another, to_people)) or any(names.involves(each, line.author_id) for each in others):
        return None
    to_the_room = [each.text[:LONGEST_READ] for each in others if not names.is_for_another(each)]
    rivals = [each for each in to_the_room if not wording().only_exclaims(each)]
    return (
        None
        if rivals and _may_be_for_a_rival(line.text[:LONGEST_READ], rule, exchange.answer, rivals, language)
        else rule
    )


def _may_be_for_a_rival(
    text: str, rule: FollowUpRule, answer: str, rivals: Sequence[str], language: SearchLanguage
) -> bool:
    """Whether the text may as well respond to what others have said to the room since the answer."""
    words, terms = wording(), set(index_terms(text, language))
    with_answer, *with_rivals = (len(terms.intersection(index_terms(each, language))) for each in (answer, *rivals))
    if with_answer != max(with_rivals):
        return with_answer < max(with_rivals)
    if rule is FollowUpRule.ANSWER:
        return words.question(rivals[-1])
    goes_on = rule is FollowUpRule.REQUEST or (rule is FollowUpRule.QUESTION and words.continuation(text))
    return len(rivals) > 1 or not goes_on


def _asks_back(answer: str) -> bool:
    end = answer[-END_OF_AN_ANSWER:]
    return wording().asks_back(end) and not wording().anything_else(end)


def _forms(names: Iterable[str]) -> Collection[str]:
    """Each name whole and without its decoration, and its first word, as people call Ben Okafor "Ben"."""
    bare = [form for name in names for form in (fold_name(name), bare_name(name))]
    return {*bare, *(first for name in bare if (first := name.partition(" ")[0]) not in STOP_WORDS)}


def _callings(text: str) -> list[str]:
    """The words that stand where a name would if the text called someone. "Will it rain?" does not call Will."""
    text = fold(fold_name(text[:LONGEST_READ]))
    found = [last[1]] if (last := LAST_WORDS.search(text)) else []
    for start in (text, wording().lead_in.sub("", text)):
        if first := FIRST_WORDS.match(start):
            word, mark, rest = first.groups()
            found += [word] if mark is not None or word not in STOP_WORDS else []
            found += [f"{word} {rest.strip()}"] if rest else []
    return found
