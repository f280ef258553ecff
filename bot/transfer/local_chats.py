"""Moves an archive's web chats and terminal chat to the group that it is imported into.

Their ids hold their group's id, so under the old one nobody could go on with them.
"""

import itertools
from collections import defaultdict
from collections.abc import Collection, Mapping

from bot.core.messages import platform_of
from bot.core.platform.web_chat import LOCAL_PLATFORMS
from bot.transfer.validation import ValidatedImportFile
from repositories.groups.conversations import Conversation
from repositories.storage import GroupStore
from repositories.transfer.archive.table import ArchiveLine
from repositories.transfer.archive.tables import MESSAGES

LONGEST_CHAT_NAME = 40
IDS_COMPARED = 20  # of a chat's first messages, and as many of its last


def is_local(conversation_id: str, group_id: str) -> bool:
    """Whether this is the id of one of the group's web chats, of its terminal chat, or of their home."""
    return conversation_id.split(":")[:2] in [[platform, group_id] for platform in LOCAL_PLATFORMS]


def rehomed(local_id: str, group_id: str) -> str:
    platform, _, *name = local_id.split(":", 2)
    return ":".join([platform, group_id, *name])


async def place_local_chats(
    store: GroupStore, file: ValidatedImportFile, group_id: str, known: Mapping[str, Conversation], *, replaces: bool
) -> dict[str, str]:
    """Return the id that each of the archive's own chats gets in the group.

    A web chat whose name is taken by another gets a number, so that two stories are not shuffled together.
    """
    if not file.origin or file.origin.group.id == group_id:
        return {}
    own = [key for key in file.conversations if is_local(key, file.origin.group.id)]
    placed = {key: rehomed(key, group_id) for key in own}
    for key, message_ids in _message_ids(file, own).items():
        if earlier := await _holder(store, known, key, message_ids):
            placed[key] = earlier
        elif (
            key.count(":") > 1 and not replaces and await _is_taken(store, known, placed[key], file.conversations[key])
        ):
            placed[key] = _numbered(placed[key], {*known, *placed.values()})
    return placed


def _message_ids(file: ValidatedImportFile, conversation_ids: Collection[str]) -> dict[str, set[str]]:
    """Some ids from each end of these conversations. Retention takes the first, and an older copy lacks the last."""
    found = defaultdict[str, list[str]](list)
    for line in file.lines(MESSAGES) if conversation_ids else ():
        if line["conversation_id"] in conversation_ids:
            found[line["conversation_id"]].append(line["platform_id"])
    return {key: {*ids[:IDS_COMPARED], *ids[-IDS_COMPARED:]} for key, ids in found.items()}


async def _holder(store: GroupStore, known: Collection[str], chat_id: str, message_ids: set[str]) -> str | None:
    """The conversation that has this chat already, from an earlier import or because the chat began there."""
    for each in known:
        is_alike = platform_of(each).partition("-")[0] == platform_of(chat_id)
        if is_alike and await store.timeline.unknown(each, message_ids) != message_ids:
            return each
    return None


async def _is_taken(store: GroupStore, known: Mapping[str, Conversation], chat_id: str, line: ArchiveLine) -> bool:
    if not (namesake := known.get(chat_id)):
        return False
    would_open = namesake.reach == "open" and not line["is_open"]
    return would_open or bool(await store.timeline.latest(chat_id, even_hidden=True))


def _numbered(chat_id: str, taken: Collection[str]) -> str:
    home_id, _, name = chat_id.rpartition(":")
    names = (f"{name[: LONGEST_CHAT_NAME - len(str(number)) - 1]}-{number}" for number in itertools.count(2))
    return next(each for each in (f"{home_id}:{name}" for name in names) if each not in taken)
