"""Measures the rule for follow-ups on the Ubuntu IRC disentanglement corpus.

    python -m benchmarks.follow_ups FOLDER

Whoever answers someone stands for the bot. A case is the answered person's next line, if it comes within two minutes
and does not name the answerer. It is a follow-up if the corpus marks it as a reply to the answerer.
"""

import argparse
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bot.chat.admission.follow_ups.rule import Exchange, follow_up_rule
from bot.chat.admission.recipients import ChatLine, MemberNames
from repositories.records import FollowUpRule
from repositories.search.language import ENGLISH

LINE = re.compile(r"\[(\d\d):(\d\d)\] <([^>]+)> ?(.*)")
FIRST_LABELLED = 1000
MOST_MINUTES = 2


class LogLine(NamedTuple):
    """A line that a person wrote in the channel."""

    minute: int
    nick: str
    text: str


class Case(NamedTuple):
    """The rule that admits a line, if any does, and what the corpus says of the line."""

    rule: FollowUpRule | None
    is_follow_up: bool


def read_log(path: Path) -> dict[int, LogLine]:
    matches = enumerate(map(LINE.match, path.read_text("utf-8", "replace").split("\n")))
    return {number: LogLine(int(each[1]) * 60 + int(each[2]), each[3], each[4]) for number, each in matches if each}


def read_answered(path: Path, log: dict[int, LogLine]) -> dict[int, list[str]]:
    """Return, for each labelled line, the nicks of the lines that it replies to."""
    answered = defaultdict[int, list[str]](list)
    for link in filter(str.strip, path.read_text("utf-8").splitlines()):
        parent, child = sorted(map(int, link.split()[:2]))
        if child >= FIRST_LABELLED and child in log:
            answered[child] += [log[parent].nick] if parent in log else []
    return dict(answered)


def cases(log: dict[int, LogLine], answered: dict[int, list[str]]) -> Iterator[Case]:
    labelled = sorted(answered)
    for number, nick in ((each, to) for each in labelled for to in answered[each]):
        bot = log[number].nick
        following = next((each for each in labelled if each > number and log[each].nick == nick), None)
        if nick == bot or following is None:
            continue
        line = log[following]
        if not 0 <= line.minute - log[number].minute <= MOST_MINUTES or bot.lower() in line.text.lower():
            continue
        # Like the bot, go by the last answer to this person, and know only those who have spoken.
        last = max(each for each in labelled if each < following and log[each].nick == bot and nick in answered[each])
        since = [log[each] for each in range(last + 1, following) if each in log and log[each].nick != bot]
        names = MemberNames({each.nick: [each.nick] for at, each in log.items() if at < following and each.nick != bot})
        answer = re.sub(rf"^{re.escape(nick)}\W+", "", log[last].text)  # the bot replies instead of naming
        exchange = Exchange(answer, [ChatLine(each.nick, each.text) for each in since])
        yield Case(follow_up_rule(ChatLine(nick, line.text), exchange, names, ENGLISH), bot in answered[following])


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the rule for follow-ups on labelled IRC logs.")
    parser.add_argument("folder", type=Path, help="holds NAME.ascii.txt and NAME.annotation.txt")
    found: list[Case] = []
    for labels in sorted(parser.parse_args().folder.glob("*.annotation.txt")):
        if not (path := labels.with_name(labels.name.replace(".annotation.", ".ascii."))).is_file():
            parser.error(f"{path} is missing")
        log = read_log(path)
        found += cases(log, read_answered(labels, log))
    if not (follow_ups := sum(each.is_follow_up for each in found)):
        parser.error("the folder has no labelled follow-ups")
    admitted = Counter(each.rule for each in found if each.rule)
    right = Counter(each.rule for each in found if each.rule and each.is_follow_up)
    print(f"{len(found)} cases, {follow_ups} follow-ups")
    for rule, count in admitted.most_common():
        print(f"{rule:20} admits {count:4}, {right[rule]:4} rightly")
    print(f"precision {right.total() / max(admitted.total(), 1):.3f}, recall {right.total() / follow_ups:.3f}")


if __name__ == "__main__":
    main()
