"""Opens the database, and hands out repositories."""

import asyncio
import contextlib
import logging
import tempfile
from collections.abc import AsyncIterator, Callable
from functools import lru_cache, partial
from pathlib import Path

from locales import SetupError
from repositories.audience.factory import Audiences
from repositories.db.cache import MAX_CACHED_GROUPS, GroupCache
from repositories.db.database import DatabaseEngine, StorageError
from repositories.db.engines import DATABASE_FILE, open_engine
from repositories.db.folder_locks import shared_lock
from repositories.db.migrations import migrate
from repositories.db.scope import GroupScopedDatabase
from repositories.files import SNAPSHOTS, GroupFiles
from repositories.groups.access import AccessRules
from repositories.groups.api_tokens import ApiTokens, InstallationApiTokens
from repositories.groups.conversations import Conversations
from repositories.groups.cooldowns import Cooldowns
from repositories.groups.group import Profile
from repositories.groups.identities import Identities
from repositories.groups.invites import InstallationInvites, Invites
from repositories.groups.mcp_servers import McpServers
from repositories.groups.members import Members
from repositories.groups.model_keys import ModelKeys
from repositories.groups.plugin_data import PluginData
from repositories.groups.settings import StoredSettings
from repositories.groups.setup import Setup
from repositories.installation.command_receipts import InstallationReceipts
from repositories.installation.directory import InstallationDirectory
from repositories.installation.discord_webhooks import InstallationWebhooks
from repositories.installation.person_aliases import InstallationPersonAliases
from repositories.installation.reply_windows import InstallationReplyWindows
from repositories.installation.state import InstallationBacklog, InstallationState
from repositories.installation.unmapped_chats import InstallationSeenChats
from repositories.memory import documents
from repositories.memory.documents import Documents
from repositories.memory.facts import Facts
from repositories.memory.lore import Lore
from repositories.memory.message_recap_queue import RecapQueue
from repositories.memory.message_recaps import MessageRecaps
from repositories.memory.notes import Notes
from repositories.memory.scene_recaps import Recaps
from repositories.memory.scenes import Scenes
from repositories.memory.working_memory import WorkingMemory
from repositories.messages.attachments import Attachments
from repositories.messages.backfills import Backfills, InstallationBackfills
from repositories.messages.bridged_messages import BridgedMessageRepository
from repositories.messages.bridges import Bridge, Bridges, InstallationBridges
from repositories.messages.gaps import Gaps, InstallationGaps
from repositories.messages.media import InstallationMedia, Media
from repositories.messages.message_data import DataBuffer, MessageData, data_buffer
from repositories.messages.missed import MissedMessagesRepository
from repositories.messages.outside_view import OutsideViewRepository
from repositories.messages.resets import Resets
from repositories.messages.thread_titles import Titles
from repositories.messages.timeline import Timeline
from repositories.personas.feedback import PersonaFeedbackRepository
from repositories.personas.image_tags import Appearances
from repositories.personas.member_picks import PersonaPickRepository
from repositories.personas.personas import Personas
from repositories.personas.presets import Presets
from repositories.privacy.data_copies import BACKUPS_FOLDER, has_backups, remove_unasked_copies
from repositories.privacy.erasures import InstallationErasures, Step
from repositories.provenance import ProvenanceCleanup
from repositories.search.index import InstallationSearchIndex, MessageIndex
from repositories.search.shortlist import MessageSearch
from repositories.search.vectors import MessageVectors
from repositories.spending.booking import ChargeBuffer
from repositories.spending.ledger import InstallationLedger, Ledger
from repositories.transfer.exports import Exports
from repositories.transfer.import_journal import ImportSteps, InstallationImports
from repositories.transfer.imports import Imports
from repositories.turns.proxy_handoff import ProxyHandoffRepository
from repositories.turns.queue import TurnQueue
from repositories.turns.reasoning import Reasonings
from repositories.turns.stats import Activity
from repositories.turns.swipe_requests import SwipeRequestRepository
from repositories.turns.turns import Turns
from repositories.work.jobs import InstallationJobs, Jobs
from repositories.work.schedules import InstallationSchedules, Schedules

log = logging.getLogger(__name__)


class GroupStore:
    """The repositories of one group. None of them can reach another group's data."""

    def __init__(
        self, scope: GroupScopedDatabase, files: GroupFiles, buffer: DataBuffer, unbooked: ChargeBuffer
    ) -> None:
        self.files = files
        self.cached = scope.cached  # for what is made of cached values alone
        self.profile = Profile(scope)
        self.conversations = Conversations(scope)
        self.audiences = Audiences(scope)
        self.settings = StoredSettings(scope)
        self.access = AccessRules(scope)
        self.cooldowns = Cooldowns(scope)
        self.handovers = ProxyHandoffRepository(scope)
        self.timeline = Timeline(scope)
        self.titles = Titles(scope)
        self.gaps = Gaps(scope)
        self.backfills = Backfills(scope)
        self.onlooking = OutsideViewRepository(scope)
        self.message_data = MessageData(scope, buffer)
        self.message_recaps = MessageRecaps(scope)
        self.recap_queue = RecapQueue(scope)
        self.absence = MissedMessagesRepository(scope)
        self.queue = TurnQueue(scope)
        self.turns = Turns(scope, unbooked)
        self.activity = Activity(scope)
        self.redos = SwipeRequestRepository(scope)
        self.members = Members(scope)
        self.identities = Identities(scope)
        self.invites = Invites(scope)
        self.api_tokens = ApiTokens(scope)
        self.bridges = Bridges(scope)
        self.crossings: Callable[[Bridge], BridgedMessageRepository] = partial(BridgedMessageRepository, scope)
        self.facts = Facts(scope)
        self.notes = Notes(scope)
        self.leftovers = ProvenanceCleanup(scope)
        self.schedules = Schedules(scope)
        self.appearances = Appearances(scope)
        self.personas = Personas(scope, files)
        self.spotlights = PersonaPickRepository(scope)
        self.conditioning = PersonaFeedbackRepository(scope)
        self.lore = Lore(scope)
        self.presets = Presets(scope)
        self.scenes = Scenes(scope)
        self.resets = Resets(scope)
        self.recaps = Recaps(scope)
        self.working_memory = WorkingMemory(scope)
        self.jobs = Jobs(scope)
        self.ledger = Ledger(scope, unbooked)
        self.setup = Setup(scope)
        self.plugin_data = PluginData(scope)
        self.mcp_servers = McpServers(scope)
        self.model_keys = ModelKeys(scope)
        self.reasonings = Reasonings(scope)
        self.imports = Imports(scope)
        self.import_steps = ImportSteps(scope, files)
        self.exports = Exports(scope)
        self.documents = Documents(scope, files)
        self.media = Media(scope, files)
        self.attachments = Attachments(scope)
        self.index = MessageIndex(scope)
        self.search = MessageSearch(scope)
        self.vectors = MessageVectors(scope)


class Storage:
    def __init__(self, database: DatabaseEngine, data_dir: Path) -> None:
        self._database, self._cache, self._data_dir = database, GroupCache(), data_dir
        self.directory = InstallationDirectory(database, self._cache)
        self.group: Callable[[str], GroupStore] = lru_cache(MAX_CACHED_GROUPS)(self._make_store)
        self.lease = database.lease
        self.data_buffer = data_buffer()
        self.ledger = InstallationLedger(database, ChargeBuffer())
        self.state = InstallationState(database)
        self.backlog = InstallationBacklog(database)
        self.gaps = InstallationGaps(database)
        self.backfills = InstallationBackfills(database)
        self.webhooks = InstallationWebhooks(database)
        self.receipts = InstallationReceipts(database)
        self.schedules = InstallationSchedules(database)
        self.seen_chats = InstallationSeenChats(database)
        self.reply_windows = InstallationReplyWindows(database)
        self.person_aliases = InstallationPersonAliases(database)
        self.media = InstallationMedia(database)
        self.invites = InstallationInvites(database)
        self.api_tokens = InstallationApiTokens(database)
        self.bridges = InstallationBridges(database)
        self.jobs = InstallationJobs(database)
        self.imports = InstallationImports(database, data_dir)
        self.erasures = InstallationErasures(database)
        self.has_backups = partial(has_backups, data_dir)
        self.search_index = InstallationSearchIndex(database)

    def _make_store(self, group_id: str) -> GroupStore:
        scope = GroupScopedDatabase(self._database, self._cache, group_id)
        return GroupStore(scope, GroupFiles(self._data_dir, group_id), self.data_buffer, self.ledger.unbooked)

    async def settle_imports(self) -> None:
        """Take back what an import had written when its process ended."""
        if await self.imports.unsettled():
            async with self.imports.lock() as is_held:
                for group_id in await self.imports.unsettled() if is_held else ():
                    await self.group(group_id).import_steps.settle()

    async def delete_erased(self) -> None:
        """Take each unfinished erasure and purge up to its last step, which is `scrub`."""
        for purge in await self.erasures.unfinished(Step.GROUP_ROWS):
            await self.directory.purge(purge)
        for purge in await self.erasures.unfinished(Step.GROUP_FILES):
            await self.group(purge.group_id).files.remove_all()
            await self.erasures.advance(purge, Step.SCRUB)
        for erasure in await self.erasures.unfinished(Step.MESSAGES):
            store = self.group(erasure.group_id)
            await store.members.delete_erased(erasure.requested_at)
            await store.media.sweep()
            for document_id in erasure.document_ids:
                await store.files.remove(documents.SHELF, document_id)
            await store.files.remove_all(SNAPSHOTS)
            await self.erasures.advance(erasure, Step.SCRUB)

    async def scrub(self) -> None:
        """Make sure that nothing which was deleted can still be read from a file that Kith made unasked."""
        covered = await self.erasures.unfinished(Step.SCRUB)
        await asyncio.to_thread(remove_unasked_copies, self._data_dir)
        await self.search_index.scrub()
        await self._database.scrub()
        await self.erasures.finish(covered)

    async def verify(self) -> None:
        """Read the whole database, and raise `SetupError` if it is damaged."""
        try:
            await self._database.verify()
        except StorageError as error:
            raise SetupError("operator.database.failed", cause=error) from error


@contextlib.asynccontextmanager
async def open_storage(data_dir: Path, database_url: str | None) -> AsyncIterator[Storage]:
    """Without a URL, the database is a file in `data_dir`."""
    _require_writable(data_dir)
    async with contextlib.AsyncExitStack() as opened:
        opened.enter_context(shared_lock(data_dir))
        try:
            database = await opened.enter_async_context(open_engine(data_dir, database_url))
            await migrate(database, data_dir / BACKUPS_FOLDER)
            storage = Storage(database, data_dir)
            opened.push_async_callback(storage.data_buffer.flush)
            opened.push_async_callback(storage.ledger.unbooked.flush)
            await storage.settle_imports()
            await _resume_erasures(storage)
            await storage.directory.refresh()
        except StorageError as error:
            if database_url:
                raise SetupError("operator.database.unreachable", cause=error) from error
            raise SetupError("operator.database.unusable", path=data_dir / DATABASE_FILE, cause=error) from error
        yield storage


async def _resume_erasures(storage: Storage) -> None:
    """A failure stops the start only if it leaves the rows of a purged group, which nothing hides."""
    try:
        if await storage.erasures.unfinished():
            await storage.delete_erased()
            await storage.scrub()
    except StorageError as error:
        if await storage.erasures.unfinished(Step.GROUP_ROWS):
            raise
        log.error("erasure_unfinished", extra={"fields": {"cause": error}})


def _require_writable(data_dir: Path) -> None:
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=data_dir).close()
    except OSError as error:
        raise SetupError("operator.data_dir.unwritable", path=data_dir.absolute(), cause=error.strerror) from error
