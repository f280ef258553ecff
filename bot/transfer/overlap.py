"""Finds the existing conversation that an imported chat belongs to, where the file's own id does not tell.

The chat may have been renamed or mapped since an earlier import, or the bot may be in it.
"""

import itertools
from collections.abc import Collection, Iterator, Mapping

from bot.core.messages import ChannelInfo, network_of, platform_of
from bot.transfer.alignment import CONVINCING_RUN, ImportAlignment
from bot.transfer.destinations import ImportDestination
from bot.transfer.sillytavern_chat.ids import is_story
from bot.transfer.telegram.alignment import TelegramExportAligner, align_archive
from bot.transfer.telegram.ids import group_kind, is_telegram
from bot.transfer.validation import ValidatedImportFile
from bot.transfer.whatsapp.alignment import WhatsAppExportAligner
from bot.transfer.whatsapp.reader import CHANNEL_PREFIX, FILE_MARK, ID_PATTERN
from repositories.groups.group import Group
from repositories.storage import GroupStore, Storage
from repositories.transfer.archive.tables import MESSAGES

STORY_IDS_COMPARED = 20  # of a story's first messages


async def conversation_ids(storage: Storage, group: Group) -> set[str]:
    """Return the ids of the group's conversations, with those that are mapped to it and have yet to be heard from."""
    stored = await storage.group(group.id).conversations.all()
    return {*(each.id for each in stored), *storage.directory.conversations(group.id)}


async def find_existing_conversations(
    store: GroupStore, file: ValidatedImportFile, current_conversation_id: str | None
) -> dict[str, str]:
    """Find the conversation that continues each of the file's chats, where its own id does not settle that."""
    found = {}
    for key, channel in file.channels.items():
        if key.startswith(CHANNEL_PREFIX):
            found[key] = await _conversation_for_whatsapp_export(store, channel, file) or key
        elif is_story(key):
            found[key] = await _conversation_for_story(store, _ids(file), current_conversation_id) or key
        elif group_kind(key) == "chat" and not await store.conversations.get(key):
            found[key] = await (await _telegram_aligner(store, file)).upgraded(key) or key
    return found


async def align_export(
    store: GroupStore,
    file: ValidatedImportFile,
    destinations: Mapping[str, ImportDestination],
    own_ids: Collection[str],
) -> ImportAlignment:
    """Align a WhatsApp or Telegram export, or an archive of a Telegram chat, with the conversations that it goes into.

    For any other import, the alignment changes nothing.
    """
    targets = {key: each.id for key, each in destinations.items()}
    if file.origin:
        return align_archive(targets)
    if any(map(is_telegram, file.channels)):
        return await (await _telegram_aligner(store, file)).align(targets, own_ids)
    for key, destination in destinations.items():
        if key in file.channels and key.startswith(CHANNEL_PREFIX) and await store.conversations.get(destination.id):
            return await WhatsAppExportAligner(store.imports, destination.id, file).align()
    return ImportAlignment()


async def _telegram_aligner(store: GroupStore, file: ValidatedImportFile) -> TelegramExportAligner:
    return TelegramExportAligner(store.imports, file, [each.id for each in await store.conversations.all()])


def _ids(file: ValidatedImportFile) -> Iterator[str]:
    return (line["platform_id"] for line in file.lines(MESSAGES))


async def _conversation_for_story(
    store: GroupStore, ids: Iterator[str], current_conversation_id: str | None
) -> str | None:
    """The conversation that has the story already, or else the one at hand if that is empty."""
    first = set(itertools.islice(ids, STORY_IDS_COMPARED))
    for each in sorted(await store.conversations.all(), key=lambda each: each.id != current_conversation_id):
        if await store.timeline.unknown(each.id, first) != first:
            return each.id
    return (
        current_conversation_id
        if current_conversation_id and not await store.timeline.latest(current_conversation_id, even_hidden=True)
        else None
    )


async def _conversation_for_whatsapp_export(
    store: GroupStore, channel: ChannelInfo, file: ValidatedImportFile
) -> str | None:
    chats = await store.imports.conversations_with_ids(ID_PATTERN)
    if channel.id in chats:
        return None
    live = [each.id for each in await store.conversations.all() if network_of(platform_of(each.id)) == "whatsapp"]
    for chat_id in dict.fromkeys([*chats, *live]):
        if await WhatsAppExportAligner(store.imports, chat_id, file).has_same_chat():
            return chat_id
    # A file that is too short for a run is known by all of it, but only where somebody has mapped a chat.
    texts = list(itertools.islice((each for each in _ids(file) if FILE_MARK not in each), CONVINCING_RUN))
    for chat_id in chats:
        if texts and not chat_id.startswith(CHANNEL_PREFIX) and not await store.timeline.unknown(chat_id, texts):
            return chat_id
    return None
