"""Fills a group the way the bot does."""

import asyncio
import itertools
from collections.abc import Iterable

from repositories.audience.predicate import AccessLevel
from repositories.groups.conversations import Conversation
from repositories.records import AdmissionVerdict, Disposition, Member, NewMessage
from repositories.storage import GroupStore, Storage

CHATTER = AdmissionVerdict(Disposition.NOT_ADDRESSED, "not_addressed")
AT_ONCE = 1000


def said(conversation_id: str, platform_id: str, speaker: str, text: str, sent_at: int) -> NewMessage:
    return NewMessage(conversation_id, platform_id, Member(speaker, speaker), text, sent_at, CHATTER)


async def fill(storage: Storage, name: str, conversations: Iterable[str], messages: Iterable[NewMessage]) -> GroupStore:
    store = storage.group(name)
    await store.profile.ensure(name, None, now=0)
    for each in conversations:
        await store.conversations.save(
            Conversation(each, each, name, name, None, is_direct=False, access=AccessLevel.GROUP)
        )
    await append(store, messages)
    return store


async def append(store: GroupStore, messages: Iterable[NewMessage]) -> None:
    remaining = iter(messages)
    while batch := list(itertools.islice(remaining, AT_ONCE)):
        await asyncio.gather(*map(store.timeline.append, batch))
