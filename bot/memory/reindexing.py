"""Keeps a group's messages and documents indexed in the language that it writes."""

import asyncio

from bot.memory.documents.postings import term_positions, with_name
from repositories.storage import GroupStore


async def follow_language(store: GroupStore) -> None:
    """Detect the language if that is due, and return once everything is indexed in it."""
    while await reindex_step(store):
        pass


async def reindex_step(store: GroupStore) -> bool:
    """Reindex one document or one batch of messages, and return whether there is more to do."""
    await store.reindexing.detect_if_due()
    language = (await store.index.tokenizer()).languages[-1]
    if not (outdated := await store.documents.next_to_reindex(language)):
        return await store.reindexing.reindex_batch()
    document_id, name, passages = outdated
    positions = await asyncio.to_thread(term_positions, passages, language, {})
    await store.documents.add_terms(document_id, with_name(positions, name, language), language)
    return True
