"""Opens the database and hands out the repositories."""

import asyncio
import contextlib
import logging
import tempfile
from collections.abc import AsyncIterator, Callable
from functools import lru_cache, partial
from pathlib import Path

from locales import SetupError
from repositories.audience.resolver import AudienceResolver
from repositories.db.cache import MAX_CACHED_GROUPS, GroupCache
from repositories.db.database import DatabaseEngine, StorageError
from repositories.db.engines import DATABASE_FILE, open_engine
from repositories.db.folder_locks import shared_lock
from repositories.db.migrations import migrate
from repositories.db.scope import GroupScopedDatabase
from repositories.files import SNAPSHOTS_FOLDER, GroupFiles
from repositories.groups.access import AccessRuleRepository
from repositories.groups.aliases import AliasRepository
from repositories.groups.api_tokens import ApiTokenRepository, InstallationApiTokenRepository
from repositories.groups.conversations import ConversationRepository
from repositories.groups.cooldowns import CooldownRepository
from repositories.groups.group import GroupProfileRepository
from repositories.groups.identities import IdentityRepository
from repositories.groups.invites import InstallationInviteRepository, InviteRepository
from repositories.groups.mcp_servers import McpServerRepository
from repositories.groups.members import MemberRepository
from repositories.groups.model_keys import ModelKeyRepository
from repositories.groups.plugin_data import PluginDataRepository
from repositories.groups.settings import SettingsRepository
from repositories.groups.setup import SetupRepository
from repositories.installation.command_receipts import InstallationCommandReceiptRepository
from repositories.installation.dashboard_sessions import InstallationSessionRepository
from repositories.installation.directory import InstallationGroupDirectory
from repositories.installation.discord_webhooks import InstallationWebhookRepository
from repositories.installation.person_aliases import InstallationPersonAliasRepository
from repositories.installation.reply_windows import InstallationReplyWindowRepository
from repositories.installation.state import InstallationBacklogRepository, InstallationStateRepository
from repositories.installation.unmapped_chats import InstallationUnmappedChatRepository
from repositories.memory import documents
from repositories.memory.document_vectors import DocumentVectorRepository, InstallationDocumentVectorRepository
from repositories.memory.documents import DocumentRepository
from repositories.memory.facts import FactRepository
from repositories.memory.lore import LoreRepository
from repositories.memory.lore_activations import LoreActivationRepository
from repositories.memory.message_recap_queue import MessageRecapQueue
from repositories.memory.message_recaps import MessageRecapRepository
from repositories.memory.notes import NotesRepository
from repositories.memory.period_summaries import PeriodSummaryRepository
from repositories.memory.scene_recaps import SceneRecapRepository
from repositories.memory.scenes import SceneRepository
from repositories.memory.working_memory import WorkingMemoryRepository
from repositories.messages.attachments import AttachmentRepository
from repositories.messages.audience_filtered import AudienceFilteredMessageRepository
from repositories.messages.backfills import BackfillRepository, InstallationBackfillRepository
from repositories.messages.bridged_messages import BridgedMessageRepository
from repositories.messages.bridges import BridgeRepository, InstallationBridgeRepository, MatrixBridge
from repositories.messages.forgetting import ForgettingRepository
from repositories.messages.gaps import HistoryGapRepository, InstallationHistoryGapRepository
from repositories.messages.media import InstallationMediaRepository, MediaRepository
from repositories.messages.message_data import DataBuffer, MessageDataRepository, data_buffer
from repositories.messages.missed import MissedMessagesRepository
from repositories.messages.reactions import ReactionRepository
from repositories.messages.resets import ResetRepository
from repositories.messages.rewinds import RewindRepository
from repositories.messages.thread_titles import ThreadTitleRepository
from repositories.messages.timeline import TimelineRepository
from repositories.personas.feedback import PersonaFeedbackRepository
from repositories.personas.image_tags import ImageTagRepository
from repositories.personas.member_picks import PersonaPickRepository
from repositories.personas.personas import PersonaRepository
from repositories.personas.player_characters import PlayerCharacterRepository
from repositories.personas.presets import PresetRepository
from repositories.privacy.data_copies import BACKUPS_FOLDER, has_backups, remove_unasked_copies
from repositories.privacy.erasures import ErasureStep, InstallationErasureRepository
from repositories.provenance import ProvenanceCleanup
from repositories.search.index import InstallationSearchIndexRepository, MessageIndexRepository
from repositories.search.listing import MessageListingRepository
from repositories.search.reindexing import ReindexingRepository
from repositories.search.shortlist import MessageSearchRepository
from repositories.search.vectors import MessageVectorRepository
from repositories.spending.booking import ChargeBuffer
from repositories.spending.ledger import InstallationSpendingLedger, SpendingLedger
from repositories.transfer.exports import ExportRepository
from repositories.transfer.import_journal import ImportJournal, InstallationImportRepository
from repositories.transfer.imports import ImportRepository
from repositories.turns.chat_state import ChatStateRepository
from repositories.turns.proxied_questions import ProxiedQuestionRepository
from repositories.turns.queue import TurnQueue
from repositories.turns.reasoning import ReasoningRepository
from repositories.turns.stats import TurnStatsRepository
from repositories.turns.swipe_requests import SwipeRequestRepository
from repositories.turns.turns import TurnRepository
from repositories.work.jobs import InstallationJobRepository, JobRepository
from repositories.work.plugin_runs import InstallationPluginRunRepository, PluginRunRepository
from repositories.work.schedule_delivery import InstallationDueScheduleRepository, ScheduleDeliveryRepository
from repositories.work.schedules import ScheduleRepository
from repositories.work.videos import InstallationVideoJobRepository, VideoJobRepository

log = logging.getLogger(__name__)


class GroupStore:
    """The repositories of one group. None of them can reach another group's data."""

    def __init__(
        self, scope: GroupScopedDatabase, files: GroupFiles, buffer: DataBuffer, charge_buffer: ChargeBuffer
    ) -> None:
        self.files = files
        self.cached = scope.cached  # for what is made of cached values alone
        self.profile = GroupProfileRepository(scope)
        self.conversations = ConversationRepository(scope)
        self.audiences = AudienceResolver(scope)
        self.settings = SettingsRepository(scope)
        self.access = AccessRuleRepository(scope)
        self.cooldowns = CooldownRepository(scope)
        self.proxied_questions = ProxiedQuestionRepository(scope)
        self.timeline = TimelineRepository(scope)
        self.forgetting = ForgettingRepository(scope)
        self.reactions = ReactionRepository(scope)
        self.thread_titles = ThreadTitleRepository(scope)
        self.gaps = HistoryGapRepository(scope)
        self.backfills = BackfillRepository(scope)
        self.filtered_messages = AudienceFilteredMessageRepository(scope)
        self.message_data = MessageDataRepository(scope, buffer)
        self.message_recaps = MessageRecapRepository(scope)
        self.message_recap_queue = MessageRecapQueue(scope)
        self.period_summaries = PeriodSummaryRepository(scope)
        self.missed_messages = MissedMessagesRepository(scope)
        self.queue = TurnQueue(scope)
        self.turns = TurnRepository(scope, charge_buffer)
        self.chat_state = ChatStateRepository(scope)
        self.turn_stats = TurnStatsRepository(scope)
        self.swipe_requests = SwipeRequestRepository(scope)
        self.members = MemberRepository(scope)
        self.identities = IdentityRepository(scope)
        self.invites = InviteRepository(scope)
        self.api_tokens = ApiTokenRepository(scope)
        self.bridges = BridgeRepository(scope)
        self.bridged_messages: Callable[[MatrixBridge], BridgedMessageRepository] = partial(
            BridgedMessageRepository, scope
        )
        self.facts = FactRepository(scope)
        self.notes = NotesRepository(scope)
        self.provenance_cleanup = ProvenanceCleanup(scope)
        self.schedules = ScheduleRepository(scope)
        self.schedule_delivery = ScheduleDeliveryRepository(scope)
        self.aliases = AliasRepository(scope)
        self.image_tags = ImageTagRepository(scope)
        self.personas = PersonaRepository(scope, files)
        self.persona_picks = PersonaPickRepository(scope)
        self.persona_feedback = PersonaFeedbackRepository(scope)
        self.player_characters = PlayerCharacterRepository(scope)
        self.lore = LoreRepository(scope)
        self.lore_activations = LoreActivationRepository(scope)
        self.presets = PresetRepository(scope)
        self.scenes = SceneRepository(scope)
        self.resets = ResetRepository(scope)
        self.rewinds = RewindRepository(scope)
        self.scene_recaps = SceneRecapRepository(scope)
        self.working_memory = WorkingMemoryRepository(scope)
        self.jobs = JobRepository(scope)
        self.video_jobs = VideoJobRepository(scope, files)
        self.ledger = SpendingLedger(scope, charge_buffer)
        self.setup = SetupRepository(scope)
        self.plugin_data = PluginDataRepository(scope)
        self.plugin_runs = PluginRunRepository(scope)
        self.mcp_servers = McpServerRepository(scope)
        self.model_keys = ModelKeyRepository(scope)
        self.reasoning = ReasoningRepository(scope)
        self.imports = ImportRepository(scope)
        self.import_journal = ImportJournal(scope, files)
        self.exports = ExportRepository(scope)
        self.documents = DocumentRepository(scope, files)
        self.document_vectors = DocumentVectorRepository(scope)
        self.media = MediaRepository(scope, files)
        self.attachments = AttachmentRepository(scope)
        self.index = MessageIndexRepository(scope)
        self.reindexing = ReindexingRepository(scope)
        self.search = MessageSearchRepository(scope)
        self.listing = MessageListingRepository(scope)
        self.vectors = MessageVectorRepository(scope)


class Storage:
    """The entry point to all stored data: the installation-wide repositories, and `group(id)` for each group's."""

    def __init__(self, database: DatabaseEngine, data_dir: Path) -> None:
        self._database, self._cache, self._data_dir = database, GroupCache(), data_dir
        self.directory = InstallationGroupDirectory(database, self._cache)
        self.group: Callable[[str], GroupStore] = lru_cache(MAX_CACHED_GROUPS)(self._make_store)
        self.lease = database.lease
        self.data_buffer = data_buffer()
        self.ledger = InstallationSpendingLedger(database, ChargeBuffer())
        self.state = InstallationStateRepository(database)
        self.backlog = InstallationBacklogRepository(database)
        self.gaps = InstallationHistoryGapRepository(database)
        self.backfills = InstallationBackfillRepository(database)
        self.webhooks = InstallationWebhookRepository(database)
        self.command_receipts = InstallationCommandReceiptRepository(database)
        self.schedules = InstallationDueScheduleRepository(database)
        self.plugin_runs = InstallationPluginRunRepository(database)
        self.unmapped_chats = InstallationUnmappedChatRepository(database)
        self.reply_windows = InstallationReplyWindowRepository(database)
        self.person_aliases = InstallationPersonAliasRepository(database)
        self.media = InstallationMediaRepository(database)
        self.invites = InstallationInviteRepository(database)
        self.api_tokens = InstallationApiTokenRepository(database)
        self.dashboard_sessions = InstallationSessionRepository(database)
        self.bridges = InstallationBridgeRepository(database)
        self.jobs = InstallationJobRepository(database)
        self.video_jobs = InstallationVideoJobRepository(database)
        self.imports = InstallationImportRepository(database, data_dir)
        self.erasures = InstallationErasureRepository(database)
        self.has_backups = partial(has_backups, data_dir)
        self.document_vectors = InstallationDocumentVectorRepository(database)
        self.search_index = InstallationSearchIndexRepository(database)

    def _make_store(self, group_id: str) -> GroupStore:
        scope = GroupScopedDatabase(self._database, self._cache, group_id)
        return GroupStore(scope, GroupFiles(self._data_dir, group_id), self.data_buffer, self.ledger.charge_buffer)

    async def settle_imports(self) -> None:
        """Roll back any import whose process ended before it finished."""
        if await self.imports.unsettled():
            async with self.imports.lock() as is_held:
                for group_id in await self.imports.unsettled() if is_held else ():
                    await self.group(group_id).import_journal.settle()

    async def delete_erased(self) -> None:
        """Run each unfinished erasure and purge up to its last step, which is `scrub`."""
        for purge in await self.erasures.unfinished(ErasureStep.GROUP_ROWS):
            await self.directory.purge(purge)
        for purge in await self.erasures.unfinished(ErasureStep.GROUP_FILES):
            await self.group(purge.group_id).files.remove_all()
            await self.erasures.advance(purge, ErasureStep.SCRUB)
        for erasure in await self.erasures.unfinished(ErasureStep.MESSAGES):
            store = self.group(erasure.group_id)
            await store.members.delete_erased(erasure.requested_at)
            await store.media.sweep()
            await store.video_jobs.sweep()
            for document_id in erasure.document_ids:
                await store.files.remove(documents.FOLDER, document_id)
            await store.files.remove_all(SNAPSHOTS_FOLDER)
            await self.erasures.advance(erasure, ErasureStep.SCRUB)

    async def scrub(self) -> None:
        """Remove all traces of deleted data from the database, its index and the copies that Kith made by itself."""
        covered = await self.erasures.unfinished(ErasureStep.SCRUB)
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
    """Open and migrate the database, and finish interrupted work. Without a URL, it is a file in `data_dir`."""
    _require_writable(data_dir)
    async with contextlib.AsyncExitStack() as opened:
        opened.enter_context(shared_lock(data_dir))
        try:
            database = await opened.enter_async_context(open_engine(data_dir, database_url))
            await migrate(database, data_dir / BACKUPS_FOLDER)
            storage = Storage(database, data_dir)
            opened.push_async_callback(storage.data_buffer.flush)
            opened.push_async_callback(storage.ledger.charge_buffer.flush)
            await storage.settle_imports()
            await _resume_erasures(storage)
            await storage.directory.refresh()
        except StorageError as error:
            if database_url:
                raise SetupError("operator.database.unreachable", cause=error) from error
            raise SetupError("operator.database.unusable", path=data_dir / DATABASE_FILE, cause=error) from error
        yield storage


async def _resume_erasures(storage: Storage) -> None:
    """Finish interrupted erasures. A failure stops the start only if a purged group's rows would still show."""
    try:
        if await storage.erasures.unfinished():
            await storage.delete_erased()
            await storage.scrub()
    except StorageError as error:
        if await storage.erasures.unfinished(ErasureStep.GROUP_ROWS):
            raise
        log.error("erasure_unfinished", extra={"fields": {"cause": error}})


def _require_writable(data_dir: Path) -> None:
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=data_dir).close()
    except OSError as error:
        raise SetupError("operator.data_dir.unwritable", path=data_dir.absolute(), cause=error.strerror) from error
