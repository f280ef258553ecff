"""Makes one reply of an earlier version and its continuation, and picks the part that a platform has yet to show."""

import re
from collections.abc import Callable

from bot.chat.planning import Turn
from bot.chat.references import CitedText, GivenSources
from bot.core.formatting.code_blocks import open_fence
from bot.core.model_output.continuation import LETTER, Join, shared_length
from bot.core.prompt import ELLIPSIS
from repositories.turns.turns import ReplyDraft

LAST_WORD = re.compile(rf"{LETTER}{{1,40}}\Z")


def continued(earlier: ReplyDraft, join: Join, clean: Callable[[str], str], given: GivenSources) -> CitedText:
    """Return the whole reply, or an empty one if nothing has been added. Only the new part passes through `clean`."""
    kept = earlier.text[: join.kept]
    # This stands in for the earlier text, so that the new part keeps its leading space, and code is treated as code.
    lead = f"{fence.opening}\n{ELLIPSIS}" if (fence := open_fence(kept)) else ELLIPSIS
    new = CitedText().followed_by(clean(lead + join.added), given)
    if not (added := new.text.removeprefix(lead)):
        return CitedText()
    citations = {each._replace(offset=0): each for each in earlier.citations if each.offset <= join.kept}
    for each in new.citations:
        citations.setdefault(each._replace(offset=0), each._replace(offset=each.offset - len(lead) + len(kept)))
    return CitedText(kept + added, tuple(citations.values()))


def part_to_post(turn: Turn, reply: CitedText) -> CitedText:
    """Return all of the reply, or only its new part where the earlier one stays in a message of its own."""
    if not (earlier := turn.continues) or turn.platform.traits.redoes_in_place or not reply.text:
        return reply
    text = reply.text
    start = shared_length(earlier.text, text)
    if fence := open_fence(text[:start]):  # code is posted in whole lines
        start, lead = text.rfind("\n", 0, start + 1) + 1, f"{fence.opening}\n"
    elif re.match(LETTER, text[start:]) and (word := LAST_WORD.search(text, 0, start)):
        start, lead = word.start(), ELLIPSIS
    else:
        lead = "" if text.startswith("\n", start) else ELLIPSIS
        start = len(text) - len(text[start:].lstrip())
    shift = len(lead) - start
    citations = tuple(each._replace(offset=each.offset + shift) for each in reply.citations if each.offset > start)
    return CitedText(lead + text[start:], citations)
