"""Fits a story to the conversation that it goes into, and says which that is."""

from collections.abc import Mapping

from bot.transfer.destinations import ImportDestination
from bot.transfer.reader import ImportNotice
from repositories.memory.story import digest
from repositories.transfer.archive.table import ArchiveLine

PLACE_PREFIX = "sillytavern:"
GROUP_WIDE_IDS = {
    "scenes": ["id"],
    "provenance": ["uid"],
    "provenance_sources": ["provenance"],
    "recaps": ["provenance", "basis", "scene_id"],
}


def is_story(place_id: str) -> bool:
    return place_id.startswith(PLACE_PREFIX)


def seated(table: str, line: ArchiveLine) -> ArchiveLine:
    """With ids of its conversation's own, so that a story can be played on in two."""
    if table not in GROUP_WIDE_IDS:
        return line
    return line | {each: digest(line["conversation_id"], line[each]) for each in GROUP_WIDE_IDS[table]}


def seat_remarks(placements: Mapping[str, ImportDestination], at_hand: str | None) -> list[ImportNotice]:
    return [
        ImportNotice("sillytavern.seated" if each.id == at_hand else "sillytavern.apart", {"name": each.line["name"]})
        for key, each in placements.items()
        if is_story(key) and (each.id == at_hand or each.id.endswith(key.removeprefix(PLACE_PREFIX)))
    ]
