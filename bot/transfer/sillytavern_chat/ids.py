"""Recognises the ids of SillyTavern chats, and makes their rows' ids unique to the conversation that they go into."""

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
    """Derive the row's ids from its conversation, so that one chat file can be imported into two conversations."""
    if table not in GROUP_WIDE_IDS:
        return line
    return line | {each: digest(line["conversation_id"], line[each]) for each in GROUP_WIDE_IDS[table]}
