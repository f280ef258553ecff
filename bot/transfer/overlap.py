"""Recognises a chat that is in the group already: it was renamed since, or was mapped into another conversation."""

import itertools
from collections.abc import Iterator

from bot.core.messages import Place
from bot.transfer.checking import CheckedFile
from bot.transfer.sillytavern_chat.seating import is_story
from bot.transfer.whatsapp.export import FILE_MARK, ID_PATTERN, PLACE_PREFIX, UNTITLED
from repositories.archive.tables import MESSAGES
from repositories.storage import GroupStore

LOOKED_FOR = 20  # of a story's first messages
CONVINCING_RUN = 3  # WhatsApp texts in a row; one or two may have been sent to two chats in the same minute
BATCH = 1000


async def continuations(store: GroupStore, file: CheckedFile, at_hand: str | None) -> dict[str, str]:
    """The conversation that each of the file's places goes on in, where the file's own id does not settle that."""
    found = {}
    for key, place in file.places.items():
        if key.startswith(PLACE_PREFIX):
            found[key] = await _overlapped(store, place, _ids(file)) or key
        elif is_story(key):
            found[key] = await _seat(store, _ids(file), at_hand) or key
    return found


def _ids(file: CheckedFile) -> Iterator[str]:
    return (line["platform_id"] for line in file.lines(MESSAGES))


async def _seat(store: GroupStore, ids: Iterator[str], at_hand: str | None) -> str | None:
    """The conversation that has the story already, or else the one at hand if that is empty."""
    first = set(itertools.islice(ids, LOOKED_FOR))
    for each in sorted(await store.conversations.all(), key=lambda each: each.id != at_hand):
        if await store.timeline.unknown(each.id, first) != first:
            return each.id
    return at_hand if at_hand and not await store.timeline.latest(at_hand, even_hidden=True) else None


async def _overlapped(store: GroupStore, place: Place, ids: Iterator[str]) -> str | None:
    chats = await store.imports.conversations_with_ids(ID_PATTERN)
    if not chats or (place.id in chats and place.name != UNTITLED):
        return None
    runs, texts, count = dict.fromkeys(chats, 0), (each for each in ids if FILE_MARK not in each), 0
    while batch := list(itertools.islice(texts, BATCH)):
        count += len(batch)
        for chat_id in chats:
            unknown = await store.timeline.unknown(chat_id, batch)
            for each in batch:
                runs[chat_id] = 0 if each in unknown else runs[chat_id] + 1
                if runs[chat_id] == CONVINCING_RUN:
                    return chat_id
    # A file that is too short for a run is known by all of it, but only where somebody has mapped a chat.
    return next((key for key, run in runs.items() if 0 < count == run and not key.startswith(PLACE_PREFIX)), None)
