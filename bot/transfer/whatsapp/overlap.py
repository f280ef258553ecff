"""Recognises a chat that was imported before under another title, as when it or its file has been renamed."""

from collections.abc import Iterable, Sequence

from bot.core.messages import Home, Place
from bot.transfer.whatsapp.export import FILE_MARK, PLACE_PREFIX, UNTITLED
from repositories.storage import GroupStore

CONVINCING_RUN = 3  # texts in a row; one or two may have been sent to two chats in the same minute


async def continued_chat(store: GroupStore, place: Place, batches: Iterable[Sequence[str]]) -> Place:
    """The imported chat that the messages with these ids overlap, or else `place` itself."""
    if not place.id.startswith(PLACE_PREFIX):
        return place
    chats = {each.id: each for each in await store.conversations.all() if each.id.startswith(PLACE_PREFIX)}
    if not chats or (place.id in chats and place.name != UNTITLED):
        return place
    runs = dict.fromkeys(chats, 0)
    for batch in batches:
        ids = [each for each in batch if FILE_MARK not in each]
        for chat in chats.values():
            unknown = await store.timeline.unknown(chat.id, ids)
            for each in ids:
                runs[chat.id] = 0 if each in unknown else runs[chat.id] + 1
                if runs[chat.id] == CONVINCING_RUN:
                    return Place(chat.id, chat.name, Home(chat.home_id, chat.home_name), place.is_public)
    return place
