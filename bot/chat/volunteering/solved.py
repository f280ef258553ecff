"""Tells whether an earlier question was solved, and which messages hold the solution."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.chat.volunteering.talk import is_for_a_member, is_satisfied, is_unsatisfied, responses
from bot.core.messages import MessageExtraKind
from repositories.records import TITLE, AuthorKind, Message
from repositories.search.language import SearchLanguage
from repositories.search.terms import fold

MARK = r"(?:(?:re)?solved|answered|fixed|resuelto|resolvido|gelost|resolu|risolto|opgelost|решено|解決(?:済み?)?)"
# In a title the word must stand apart, or "fixed IP address" would count.
SOLVED_TITLE = re.compile(rf"[\[(【]\s*{MARK}\s*[\])】]|^\W*{MARK}\s*[:!|–-]\s|\s[|–-]\s*{MARK}\W*$|[✅✔☑]")
SOLVED_TAG = re.compile(rf"\W*{MARK}\W*|[✅✔☑]")


@dataclass(frozen=True, slots=True)
class SolvedQuestion:
    """An earlier question, with the talk that solved it."""

    question: Sequence[Message]
    solution: Sequence[Message]  # the most needed first


def is_marked_solved(title: str) -> bool:
    """Whether a thread's stored title, or one of its tags, says so."""
    name, _, tags = fold(title).partition(f"\n[{MessageExtraKind.TAGS}] ")
    name = name.removeprefix(f"[{MessageExtraKind.THREAD}] ")
    return bool(SOLVED_TITLE.search(name)) or any(map(SOLVED_TAG.fullmatch, tags.split(", ")))


def solved_thread(thread: Sequence[Message]) -> SolvedQuestion | None:
    """A thread is solved if it is marked so, or if its asker's last word on a member's answer is thanks."""
    titles = [each for each in thread if each.rule == TITLE]
    if len(said := [each for each in thread if each.rule != TITLE and each.author.kind is not AuthorKind.BOT]) < 2:
        return None
    opening, *rest = said
    asker_id = opening.author.id
    helpers = [each for each in rest if each.author.kind is AuthorKind.PERSON and each.author.id != asker_id]
    verdicts = [
        each
        for each in rest
        if each.author.id == asker_id and helpers and each.position > helpers[0].position
        if is_satisfied(each.text) or is_unsatisfied(each.text)
    ]
    thanks = verdicts[-1] if verdicts and is_satisfied(verdicts[-1].text) else None
    if not thanks and not any(is_marked_solved(each.text) for each in titles):
        return None
    end = thanks or rest[-1]
    # What settled it is near the end, or is what the thanks reply to.
    rest.sort(key=lambda each: (each.platform_id == end.reply_to, each.position <= end.position, each.position))
    return SolvedQuestion([*titles, opening], rest[::-1])


def solved_exchange(question: Message, talk: Sequence[Message], language: SearchLanguage) -> SolvedQuestion | None:
    """A question in a channel is solved if a member responded to it, and the asker then thanked."""
    if is_for_a_member(question, talk):  # it is a piece of another conversation, and the thanks are for that
        return None
    answers = [each for each in responses(question, talk, language) if each.author.kind is AuthorKind.PERSON]
    own = [each for each in talk if each.author.id == question.author.id and each.position > question.position]
    for thanks in own if answers else ():
        if thanks.position > answers[0].position and is_satisfied(thanks.text):
            exchange = [each for each in (*answers, *own) if each.position <= thanks.position]
            return SolvedQuestion([question], sorted(exchange, key=lambda each: each.position, reverse=True))
    return None
