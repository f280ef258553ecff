"""Fits a story to the conversation that it goes into, and says which that is."""

from repositories.memory.story import digest
from repositories.transfer.archive.table import ArchiveLine

CHANNEL_PREFIX = "sillytavern:"
GROUP_WIDE_IDS = {
    "scenes": ["id"],
    "provenance": ["uid"],
    "provenance_sources": ["provenance"],
    "recaps": ["provenance", "basis", "scene_id"],
}


def is_story(channel_id: str) -> bool:
    return channel_id.startswith(CHANNEL_PREFIX)


def with_conversation_ids(table: str, line: ArchiveLine) -> ArchiveLine:
    """With ids of its conversation's own, so that a story can be played on in two."""
    if table not in GROUP_WIDE_IDS:
        return line
    return line | {each: digest(line["conversation_id"], line[each]) for each in GROUP_WIDE_IDS[table]}
