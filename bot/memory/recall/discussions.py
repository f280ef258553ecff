"""Reads a discussion from the messages after a hit: where it ends, whose lines belong to it, and what came of it."""

import itertools
from collections.abc import Collection, Sequence
from typing import NamedTuple

from bot.core.clock import HOUR
from bot.memory.recall.cues import Cue
from repositories.search.records import SearchCandidate
from repositories.search.shortlist import LONGEST_PAUSE

FOLLOWING = 450  # messages that are read for the end of a discussion, times its share of the tokens
FEWEST_FOLLOWING = 40
SAME_DISCUSSION = HOUR
SLOW_LINES, SLOW_BURST, LONGEST_SLOW_PAUSE = 12, 4, 36 * HOUR  # a family may take days over a few lines
MOST_SPEAKERS = 10  # with more speakers than this, several talks run at once
LAST_LINES, MOST_CONCLUSIONS = 2, 4


class Discussion(NamedTuple):
    """A hit whose discussion is to be shown, and the share of the tokens that this is sure of."""

    hit: SearchCandidate
    share: float

    @property
    def following(self) -> int:
        """How many of the next messages to read."""
        return max(int(self.share * FOLLOWING), FEWEST_FOLLOWING)


class DiscussionLines(NamedTuple):
    """What was said in a discussion after its hit."""

    discussion: Discussion
    talk: Sequence[SearchCandidate]  # in order
    conclusions: Sequence[SearchCandidate]  # even from after the talk, since a group may sleep on it
    ending: Sequence[SearchCandidate]  # the talk's last lines, if it was read that far
    aside: Sequence[SearchCandidate]  # what others in a crowd said meanwhile


def are_close(one: SearchCandidate, other: SearchCandidate) -> bool:
    return one.conversation_id == other.conversation_id and abs(one.sent_at - other.sent_at) <= SAME_DISCUSSION


def read_discussion(
    discussion: Discussion, following: Sequence[SearchCandidate], on_topic: Collection[int], concludes: Cue
) -> DiscussionLines:
    """Read up to the next long pause. `on_topic` has the seqs of the messages that are about the query."""
    talk = everything = _until_a_pause(discussion.hit, following)
    has_ended = len(talk) < discussion.following
    if len({each.author_id for each in talk}) > MOST_SPEAKERS:
        talk, has_ended = _of_participants(discussion.hit, talk, on_topic), True
    conclusions = [each for each in following if concludes(each.text)]
    if len(conclusions) > MOST_CONCLUSIONS:
        del conclusions[MOST_CONCLUSIONS // 2 : -MOST_CONCLUSIONS // 2]
    aside = sorted({*everything} - {*talk}, key=lambda each: each.order)
    return DiscussionLines(discussion, talk, conclusions, talk[-LAST_LINES:] if has_ended else [], aside)


def _until_a_pause(hit: SearchCandidate, following: Sequence[SearchCandidate]) -> list[SearchCandidate]:
    """A short talk goes on after a pause if only a few lines come then. More than that are a talk of their own."""
    bursts: list[list[SearchCandidate]] = [[]]
    for earlier, later in itertools.pairwise([hit, *following]):
        if (pause := later.sent_at - earlier.sent_at) > LONGEST_SLOW_PAUSE:
            break
        if pause > LONGEST_PAUSE:
            bursts.append([])
        bursts[-1].append(later)
    talk, *rest = bursts
    for burst in rest:
        if len(talk) >= SLOW_LINES or len(burst) > SLOW_BURST:
            break
        talk += burst
    return talk


def _of_participants(
    hit: SearchCandidate, talk: Sequence[SearchCandidate], on_topic: Collection[int]
) -> list[SearchCandidate]:
    """The lines of those who spoke on the topic, or answered or named one who did, and each line right after."""
    names, ids, lines = {hit.author_id: hit.author_name}, {hit.platform_id}, []
    for earlier, each in itertools.pairwise([hit, *talk]):
        takes_part = each.author_id in names or each.seq in on_topic or each.reply_to in ids
        if takes_part or each.text.lstrip("@").startswith(tuple(names.values())):
            names[each.author_id] = each.author_name
            ids.add(each.platform_id)
            lines.append(each)
        elif earlier.author_id in names:
            lines.append(each)  # it may be an answer, but is too little to count its author in
    return lines
