"""Writes a validated file into a group, all or nothing. This is the second half of an import."""

import asyncio
import itertools
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bot.core.platform.web_chat import is_api_origin
from bot.memory.personas.saving import MOST_PERSONAS
from bot.memory.reindexing import follow_language
from bot.transfer.destinations import ImportDestination, ImportDestinationResolver, ImportingMember
from bot.transfer.local_chats import place_local_chats
from bot.transfer.overlap import align_export, find_existing_conversations
from bot.transfer.reader import ImportNotice
from bot.transfer.row_filter import RowFilter
from bot.transfer.sillytavern_chat.ids import CHANNEL_PREFIX, is_story
from bot.transfer.snapshots import take_snapshot
from bot.transfer.tavern.activation import choose_preset, enable_card_lorebook
from bot.transfer.tavern.editions import earlier_edition
from bot.transfer.telegram.alignment import numbers_to_come
from bot.transfer.validation import ValidatedImportFile
from locales import Refusal
from repositories.audience.predicate import OPERATOR
from repositories.groups.group import Group
from repositories.groups.settings import WHOLE_GROUP
from repositories.memory import lore
from repositories.personas import presets
from repositories.records import AuthorKind, Member
from repositories.search.index import MessageTokenizer
from repositories.search.reindexing import SAMPLE
from repositories.storage import GroupStore, Storage
from repositories.transfer.archive.selection import ArchiveSelection
from repositories.transfer.archive.table import EVERYTHING, ArchiveLine, ArchiveTable
from repositories.transfer.archive.tables import BY_NAME, CONVERSATIONS, MEMBERS, MESSAGES, TABLES
from repositories.transfer.imports import ADDED, KNOWN, OPTED_OUT, ImportCounts, ImportPolicy, ImportRun

BATCH = 1000  # lines in one transaction, which a running bot has to wait for
PAUSE_SHARE = 0.3  # of the time that a batch took
LOCK_SECONDS = 1
# Each turn pays for these, so they bind the operator too.
CAPS = {
    "personas": MOST_PERSONAS,
    "lorebooks": lore.MOST_BOOKS,
    "lore": lore.MOST_ENTRIES,
    "presets": presets.MOST_PRESETS,
}


@dataclass(frozen=True)
class ImportResult:
    """What an import added, where its conversations went, and what to tell the person who ran it."""

    added: Counter[str]  # by table. On a dry run: what the group has never had, whether or not its authors consent
    conversations: Sequence[ImportDestination]
    notices: Sequence[ImportNotice]
    snapshot: Path | None = None


class _WriteThrottle:
    """Pauses after each write. SQLite's lock has no queue, so without a pause a running bot might never get it."""

    def __init__(self) -> None:
        self._began = self._resume_at = 0.0

    async def __aenter__(self) -> None:
        await asyncio.sleep(self._resume_at - time.monotonic())
        self._began = time.monotonic()

    async def __aexit__(self, *_: object) -> None:
        now = time.monotonic()
        self._resume_at = now + (now - self._began) * PAUSE_SHARE


@dataclass(frozen=True)
class FileImporter:
    """Writes a validated file into one group in batches, or on a dry run only counts what would be added."""

    storage: Storage
    group: Group  # it is created if it does not exist
    restricted: bool = False
    dry_run: bool = False
    replaces: bool = False
    remapping: Sequence[str] = ()
    imported_by: ImportingMember | None = None  # None: the operator
    quotas: Mapping[str, int] = field(default_factory=dict)
    aliases: Mapping[str, Member] = field(default_factory=dict)  # who an author's id in the file stands for
    on_progress: Callable[[int], None] = lambda count: None  # told of every so many lines that are dealt with
    current_conversation_id: str | None = None  # the conversation in which whoever imports would play a story on

    @property
    def applies_in(self) -> str:
        """Where a preset or a lorebook takes effect: in the chat that it is imported in, or else in the whole group."""
        return self.current_conversation_id if self.imported_by and self.current_conversation_id else WHOLE_GROUP

    async def run(self, file: ValidatedImportFile, now: int) -> ImportResult:
        """Import the file, and return once all of it is searchable by words.

        If it fails, or its process ends, nothing of it stays.
        """
        store, snapshot = self.storage.group(self.group.id), None
        known = {each.id: each for each in await store.conversations.all()}
        resolver = ImportDestinationResolver(file, known, self.restricted, self.imported_by, self.group)
        recognised = await find_existing_conversations(store, file, self.current_conversation_id)
        if not self.imported_by or self.imported_by.is_admin:
            recognised |= await place_local_chats(store, file, self.group.id, known, replaces=self.replaces)
        destinations = resolver.resolve(self.remapping, recognised)
        aliases, personas = {**self.aliases, **await store.identities.name_links()}, await store.personas.all()
        aligned = await align_export(store, file, destinations, self.aliases)
        row_filter = RowFilter(file, destinations, aliases, self.imported_by, now, personas, aligned, self.applies_in)
        if self.imported_by and not self.imported_by.is_admin:
            row_filter.is_id_to_come = await numbers_to_come(store.imports, self.imported_by.here.id)
        edition = None if row_filter.member_id else await earlier_edition(store.lore, file)
        terms = self._terms(file, row_filter.member_id, edition, now)
        if self.dry_run:
            tally = await self._preview(store, row_filter)
        else:
            async with self.storage.imports.lock(LOCK_SECONDS) as is_held:
                if not is_held:
                    raise Refusal("transfer.busy")
                await store.import_journal.settle()
                if self.replaces and await store.profile.get():
                    snapshot = await take_snapshot(store, self.group, now)
                try:
                    tally = await self._write(store, await store.imports.begin(self.group, terms, now), row_filter)
                finally:
                    await store.import_journal.settle()
            await store.index.catch_up()
            await follow_language(store)
            if not file.origin:
                await choose_preset(store, file, self.applies_in)
                if tally["personas", ADDED]:
                    await enable_card_lorebook(store, file)
        counts = row_filter.held_back + Counter(known=tally[MESSAGES.name, KNOWN])
        counts[OPTED_OUT] = sum(tally[table.name, OPTED_OUT] for table in TABLES if not table.is_detail)
        notices = [ImportNotice(key, {"count": count}) for key, count in counts.items() if count]
        notices += aligned.notices
        notices += _story_notices(destinations, self.current_conversation_id)
        notices += [] if self.dry_run else await self._ignored_opt_out_notices(store, file)
        notices += [ImportNotice("tavern.name_taken", {})] if tally["personas", KNOWN] and not file.origin else []
        if edition:
            key = "tavern.book_kept" if edition.was_changed_here else "tavern.book_replaced"
            notices.append(ImportNotice(key, {"name": edition.old.name}))
        added = Counter({name: count for (name, outcome), count in tally.items() if outcome == ADDED})
        shown = [each for each in destinations.values() if not is_api_origin(each.id)]
        return ImportResult(added, shown, [*file.notices, *notices], snapshot)

    def _terms(
        self, file: ValidatedImportFile, member_id: str | None, edition: lore.LorebookReplacement | None, now: int
    ) -> ImportPolicy:
        origin, imported_by = file.origin, self.imported_by
        if self.replaces and (not origin or member_id):
            raise Refusal("transfer.cannot_replace")
        if imported_by and origin and origin.member_id not in (None, imported_by.member_id):
            raise Refusal("transfer.someone_elses")
        audience = imported_by.read_access.audience if imported_by else OPERATOR
        selection = ArchiveSelection(origin.parts if origin else EVERYTHING, audience, member_id)
        exported_at = origin.exported_at if origin else file.last or now
        return ImportPolicy(selection, exported_at, self.replaces, not imported_by, {**CAPS, **self.quotas}, edition)

    async def _preview(self, store: GroupStore, row_filter: RowFilter) -> ImportCounts:
        tally = ImportCounts()
        for table in TABLES:
            async for batch in _batches(row_filter.lines(table)):
                new = len(batch) if self.replaces else await store.imports.count_new(table, batch)
                tally += Counter({(table.name, ADDED): new, (table.name, KNOWN): len(batch) - new})
                self.on_progress(len(batch))
        return tally

    async def _write(self, store: GroupStore, import_run: ImportRun, row_filter: RowFilter) -> ImportCounts:
        tally, throttle, staging = ImportCounts(), _WriteThrottle(), row_filter.file.staging
        await _adopt_language(store, row_filter.file)
        for table in TABLES:
            async for batch in _batches(row_filter.lines(table)):
                rest = batch
                if import_run.comes_early(table):
                    foreseen = await _prepare_tokens(store, batch) if table is MESSAGES else None
                    async with throttle:
                        outcomes, rest = await import_run.add(table, batch)
                        if table is MESSAGES:
                            await store.index.index_batch(foreseen)
                    tally += outcomes
                for line in batch if table in (CONVERSATIONS, MEMBERS) else rest:
                    staging.append(_pending_table(table), line)
                self.on_progress(len(batch))
        await _copy_files(store, import_run, row_filter.file)
        return tally + await import_run.finish(lambda table: staging.lines(_pending_table(table)))

    async def _ignored_opt_out_notices(self, store: GroupStore, file: ValidatedImportFile) -> list[ImportNotice]:
        opted_out = {key for key, member in file.members.items() if member["opted_out"]}
        ignored = opted_out and opted_out & {each.id for each in await store.members.consenting()}
        return [ImportNotice("own_consent", {"count": len(ignored)})] if ignored else []


def _story_notices(
    destinations: Mapping[str, ImportDestination], current_conversation_id: str | None
) -> list[ImportNotice]:
    """Say whether a SillyTavern chat went into the current conversation or into one of its own."""
    return [
        ImportNotice(
            "sillytavern.seated" if each.id == current_conversation_id else "sillytavern.apart",
            {"name": each.line["name"]},
        )
        for key, each in destinations.items()
        if is_story(key) and (each.id == current_conversation_id or each.id.endswith(key.removeprefix(CHANNEL_PREFIX)))
    ]


async def _adopt_language(store: GroupStore, file: ValidatedImportFile) -> None:
    """Change to the file's language before its messages come, so that they are indexed only once."""
    count = file.counts[MESSAGES.name]
    spread = itertools.islice(file.lines(MESSAGES), 0, None, count // SAMPLE + 1)
    people = {key for key, member in file.members.items() if member["kind"] == AuthorKind.PERSON}
    sample = await asyncio.to_thread(lambda: [line["text"] for line in spread if line["author_id"] in people])
    if await store.reindexing.expect(sample, count):
        await follow_language(store)


async def _prepare_tokens(store: GroupStore, messages: Sequence[ArchiveLine]) -> MessageTokenizer:
    return await asyncio.to_thread((await store.index.tokenizer()).prepared, [each["text"] for each in messages])


def _pending_table(table: ArchiveTable) -> str:
    """Name the staging area for a table's rows that wait for the last transaction."""
    return f"ready {table.name}"


async def _batches(lines: Iterator[ArchiveLine]) -> AsyncIterator[list[ArchiveLine]]:
    while batch := await asyncio.to_thread(lambda: list(itertools.islice(lines, BATCH))):
        yield batch


async def _copy_files(store: GroupStore, import_run: ImportRun, file: ValidatedImportFile) -> None:
    """Store the attached files, without overwriting any that the group has."""
    for name, group in itertools.groupby(file.attachments, lambda each: each.table):
        table, attachments = BY_NAME[name], list(group)
        await import_run.expect_files(table, [each.id for each in attachments])
        taken = await store.imports.file_ids(table)
        for each in attachments:
            if each.id not in taken:
                await store.files.write(table.folder or "", each.id, await asyncio.to_thread(each.read))
