"""Puts a story where it can be played on, as long as that mixes it with no other talk."""

import itertools
from collections.abc import Iterable, Mapping

from bot.transfer.placing import Placement
from bot.transfer.reader import Remark
from bot.transfer.sillytavern_chat.reading import PLACE_PREFIX
from repositories.archive.table import Fields
from repositories.storage import GroupStore
from repositories.story import digest

LOOKED_FOR = 20  # of its first messages
GROUP_WIDE_IDS = {
    "scenes": ["id"],
    "provenance": ["uid"],
    "provenance_sources": ["provenance"],
    "recaps": ["provenance", "basis", "scene_id"],
}


def is_story(place_id: str) -> bool:
    return place_id.startswith(PLACE_PREFIX)


async def find_seat(store: GroupStore, messages: Iterable[Fields], at_hand: str | None) -> str | None:
    """The conversation that has the story already, or else the one at hand if that is empty."""
    ids = {line["platform_id"] for line in itertools.islice(messages, LOOKED_FOR)}
    for each in sorted(await store.conversations.all(), key=lambda each: each.id != at_hand):
        if await store.timeline.unknown(each.id, ids) != ids:
            return each.id
    return at_hand if at_hand and not await store.timeline.latest(at_hand, even_hidden=True) else None


def seated(table: str, line: Fields) -> Fields:
    """With ids of its conversation's own, so that a story can be played on in two."""
    if table not in GROUP_WIDE_IDS:
        return line
    return line | {each: digest(line["conversation_id"], line[each]) for each in GROUP_WIDE_IDS[table]}


def seat_remarks(placements: Mapping[str, Placement], at_hand: str | None) -> list[Remark]:
    return [
        Remark("sillytavern.seated" if each.id == at_hand else "sillytavern.apart", {"name": each.line["name"]})
        for key, each in placements.items()
        if is_story(key) and (each.id == at_hand or each.id.endswith(key.removeprefix(PLACE_PREFIX)))
    ]
