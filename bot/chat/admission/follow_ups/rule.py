"""The rule that says whether a line follows up on an answer. It reads nothing, so a benchmark can run it too."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.chat.admission.recipients import LONGEST_READ, ChatLine, MemberNames
from bot.chat.admission.wording import wording
from repositories.records import SELF_ID, FollowUpRule
from repositories.search.language import SearchLanguage
from repositories.search.terms import index_terms

END_OF_AN_ANSWER = 200  # characters, in which a question is one that waits for a reply


@dataclass(frozen=True, slots=True)
class Exchange:
    """The bot's last answer to someone, and what people have said since."""

    answer: str  # empty while it is being written
    since: Sequence[ChatLine]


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
    remarks = [each for each in to_the_room if not wording().only_exclaims(each)]
    text = line.text[:LONGEST_READ]
    return None if remarks and _may_answer_another(text, rule, exchange.answer, remarks, language) else rule


def _may_answer_another(
    text: str, rule: FollowUpRule, answer: str, remarks: Sequence[str], language: SearchLanguage
) -> bool:
    """Whether the text may as well respond to what others have said to the room since the answer."""
    words, terms = wording(), set(index_terms(text, language))
    with_answer, *with_remarks = (len(terms.intersection(index_terms(each, language))) for each in (answer, *remarks))
    if with_answer != max(with_remarks):
        return with_answer < max(with_remarks)
    if rule is FollowUpRule.ANSWER:
        return words.question(remarks[-1])
    goes_on = rule is FollowUpRule.REQUEST or (rule is FollowUpRule.QUESTION and words.continuation(text))
    return len(remarks) > 1 or not goes_on


def _asks_back(answer: str) -> bool:
    end = answer[-END_OF_AN_ANSWER:]
    return wording().asks_back(end) and not wording().anything_else(end)
