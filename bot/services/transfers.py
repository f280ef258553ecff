"""Runs exports and imports for chat commands, the dashboard and the API."""

import asyncio
import contextlib
import io
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from bot.chat.context.overruns import limits_of
from bot.chat.model_selection import ModelPurpose, ModelSelector
from bot.chat.rooms import Room, RoomService
from bot.config.documents import DOCUMENT_LIMIT
from bot.config.memory import FACT_LIMIT
from bot.core.clock import HOUR, MINUTE, Clock
from bot.core.messages import platform_of
from bot.core.platform.errors import PlatformError
from bot.core.rate_limiter import RateLimiter
from bot.core.uploads import Upload
from bot.memory.documents.uploader import needs_approval
from bot.services.import_overruns import overrun_notices
from bot.services.progress import TransferProgress
from bot.services.reminders import QUOTAS
from bot.transfer.archive.exporter import ArchiveExporter, ExportResult
from bot.transfer.destinations import ImportingMember, MemberReadAccess
from bot.transfer.formats import TAVERN_FILES, ImportFormat
from bot.transfer.importer import FileImporter
from bot.transfer.overlap import conversation_ids
from bot.transfer.report import TAVERN_FORMATS, make_report, summarise
from bot.transfer.validation import ImportOptions, RowValidator, ValidatedImportFile, validate_file
from bot.transfer.whatsapp.dates import DateOrder
from locales import Refusal
from repositories.audience.predicate import OPERATOR
from repositories.files import MEGABYTE
from repositories.memory import lore
from repositories.records import Member
from repositories.storage import Storage
from repositories.transfer.archive.selection import ArchiveSelection
from repositories.transfer.archive.table import ArchiveSection
from repositories.work.schedule_records import ScheduleKind

if TYPE_CHECKING:  # its schemas load on first use
    from bot.transfer.sillytavern_chat.exporter import SillyTavernChatExporter

LARGEST_EXPORT = 100 * MEGABYTE  # it is held in memory
PREVIEW_LIFETIME = 10 * MINUTE
MOST_CONVERSATIONS = 1000
AT_ONCE = 1  # an export holds one of the database's few readers, and either holds its file in memory


@dataclass(frozen=True)
class ImportLimits:
    """How much an admin or a member may import: the size of one file, and quotas over all imports."""

    largest_file: int
    largest_unpacked: int
    most_lines: int
    quotas: Mapping[str, int]  # of all imports together


ADMIN_LIMITS = ImportLimits(25 * MEGABYTE, 150 * MEGABYTE, 300_000, {"messages": 500, "media": 1000, "items": 100_000})
MEMBER_LIMITS = ImportLimits(10 * MEGABYTE, 25 * MEGABYTE, 50_000, {"messages": 25, "items": 2000})


@dataclass(frozen=True)
class ImportRequest:
    """An uploaded file to import, with the options that were chosen for it."""

    file: Upload
    replaces: bool = False
    restricted: bool = False
    remapping: Sequence[str] = ()
    date_order: DateOrder | None = None
    persona_name: str = ""
    tavern_only: bool = False


@dataclass
class TransferService:
    """Exports and imports a group's data, within what the member can read and the installation can spare."""

    storage: Storage
    rooms: RoomService
    validators: Mapping[str, RowValidator]
    clock: Clock
    bot_name: str
    models: ModelSelector
    own_account: Mapping[str, Member]  # the bot, by the id that it has in a file
    formats: Sequence[ImportFormat]
    running: dict[str, TransferProgress] = field(default_factory=dict)  # imports, by group
    _previewed: dict[tuple[str, str], tuple[int, ImportRequest]] = field(default_factory=dict)
    _slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(AT_ONCE))
    _rate_limiter: RateLimiter = field(default_factory=lambda: RateLimiter(each=20, overall=600, period=HOUR))

    async def export(
        self,
        room: Room,
        member: Member,
        parts: frozenset[ArchiveSection],
        largest: int,
        *,
        own: bool,
        is_operator: bool = False,
        read_access: MemberReadAccess | None = None,
        progress: TransferProgress | None = None,
    ) -> tuple[bytes, ExportResult]:
        """Write an archive of what the member can read: by `read_access` if it is given, or else from this room."""
        self._count_request(member, is_operator)
        audience = OPERATOR if is_operator else (read_access or await self.read_access(room, member)).audience
        selection = ArchiveSelection(parts, audience, member.id if own else None)
        return await self._written(
            ArchiveExporter(room.store, room.group, selection, largest), progress or TransferProgress()
        )

    async def export_chat(
        self, room: Room, member: Member, bot_name: str, largest: int, progress: TransferProgress
    ) -> bytes:
        self._count_request(member)
        from bot.transfer.sillytavern_chat.exporter import SillyTavernChatExporter

        data, _ = await self._written(SillyTavernChatExporter(room.store, room.id, bot_name, largest), progress)
        return data

    async def _written(
        self, exporter: "ArchiveExporter | SillyTavernChatExporter", progress: TransferProgress
    ) -> tuple[bytes, ExportResult]:
        async with self._slots:
            progress.stage = "exporting"
            await self.storage.data_buffer.flush()
            written = await replace(exporter, on_progress=progress.advance).write(file := io.BytesIO(), self.clock())
        return file.getvalue(), written

    async def preview(
        self, room: Room, member: Member, request: ImportRequest, progress: TransferProgress, *, is_admin: bool
    ) -> str:
        report = await self.import_report(room, member, request, is_admin=is_admin, dry_run=True, progress=progress)
        self.note_preview(room, member, request)
        return summarise(report, room.texts)

    def note_preview(self, room: Room, member: Member, request: ImportRequest) -> None:
        now = self.clock()
        self._previewed = {key: each for key, each in self._previewed.items() if each[0] > now}
        self._previewed[room.id, member.id] = (now + PREVIEW_LIFETIME, request)

    def previewed(self, room: Room, member: Member) -> ImportRequest:
        expires_at, request = self._previewed.pop((room.id, member.id), (0, None))
        if not request or expires_at <= self.clock():
            raise Refusal("commands.import.nothing_previewed")
        return request

    async def run_import(
        self,
        room: Room,
        member: Member,
        request: ImportRequest,
        progress: TransferProgress | None = None,
        *,
        is_admin: bool,
    ) -> str:
        report = await self.import_report(room, member, request, is_admin=is_admin, dry_run=False, progress=progress)
        return summarise(report, room.texts)

    async def import_report(
        self,
        room: Room,
        member: Member,
        request: ImportRequest,
        *,
        is_admin: bool,
        dry_run: bool,
        is_operator: bool = False,
        progress: TransferProgress | None = None,
    ) -> dict[str, Any]:
        """Run an import, or its dry run, and return the report. The operator's file is trusted, and has no quota."""
        limits = ADMIN_LIMITS if is_admin else MEMBER_LIMITS
        if request.file.size > limits.largest_file:
            raise Refusal("commands.import.too_large", megabytes=limits.largest_file // MEGABYTE)
        if room.group.id in self.running:
            raise Refusal("transfer.busy")
        self._count_request(member, is_operator)
        options = ImportOptions(
            request.file.name,
            room.zone,
            request.date_order,
            self.validators,
            limits.largest_unpacked,
            limits.most_lines,
        )
        known_ids = await conversation_ids(self.storage, room.group)
        options = replace(options, member=member, here=room.conversation, own_ids=self.own_account)
        options = replace(options, group_name=room.group.name, conversation_ids=known_ids)
        formats = TAVERN_FILES if request.tavern_only else self.formats
        options = replace(options, persona_name=request.persona_name, bot_name=self.bot_name, formats=formats)
        with contextlib.ExitStack() as opened:
            self.running[room.group.id] = progress = progress or TransferProgress()
            opened.callback(self.running.pop, room.group.id)
            async with self._slots:
                progress.stage = "checking"
                checking = validate_file(io.BytesIO(await request.file.read()), room.texts, self.clock(), options)
                file = await asyncio.to_thread(opened.enter_context, checking)
                progress.stage, progress.total = "previewing" if dry_run else "storing", file.counts.total()
                importer = FileImporter(
                    self.storage,
                    room.group,
                    request.restricted,
                    dry_run,
                    request.replaces,
                    request.remapping,
                    None if is_operator else await self._importing_member(room, member, file, is_admin),
                    {} if is_operator else _quotas(room, limits),
                    aliases=self.own_account,
                    on_progress=progress.advance,
                    current_conversation_id=room.id if self.storage.directory.mapping(room.id) else None,
                )
                await self.storage.data_buffer.flush()
                imported = await importer.run(file, self.clock())
                notices = [*imported.notices]
                if file.format in TAVERN_FORMATS:
                    model = await limits_of(self.models.chain(room, ModelPurpose.REPLY))
                    notices += overrun_notices(file, room.settings, model)
                return make_report(file, importer, replace(imported, notices=notices), room.texts)

    def _count_request(self, member: Member, is_operator: bool = False) -> None:
        if not is_operator and not self._rate_limiter.take(member.id, self.clock()):
            raise Refusal("transfer.too_often")

    async def _importing_member(
        self, room: Room, member: Member, file: ValidatedImportFile, is_admin: bool
    ) -> ImportingMember:
        known = {each.id for each in await room.store.conversations.all()}
        new = file.conversations.keys() - known
        if new and len(known) + len(new) > MOST_CONVERSATIONS:
            raise Refusal("transfer.quota.conversations", amount=len(known) + len(new), limit=MOST_CONVERSATIONS)
        unmapped = {key for key in new if not self.storage.directory.was_ever_mapped(key)}
        read_access, unseen = await self.read_access(room, member), await self._readable(room, member, unmapped)
        return ImportingMember(
            member.id,
            is_admin,
            room.conversation,
            read_access,
            unseen,
            await needs_approval(room.store, room.conversation),
        )

    async def read_access(self, room: Room, member: Member) -> MemberReadAccess:
        """What the member can read.

        The platform is asked afresh, since a dashboard session may outlast their rights.
        """
        with _asking_the_platform():
            audience = replace(await self.rooms.private_audience(room, member), is_visiting=True)
        readable_by = room.store.conversations.readable_by
        return MemberReadAccess(audience, await readable_by(audience), await readable_by(audience, wholly=True))

    async def _readable(self, room: Room, member: Member, channel_ids: Collection[str]) -> set[str]:
        """Those of the ids that are channels of the room's server, and that the member can read."""
        home_id = room.conversation.home_id
        platform = self.rooms.access.platform(home_id) if platform_of(member.id) == platform_of(home_id) else None
        if not platform or not room.is_home or not (channels := platform.permissions(home_id, channel_ids)):
            return set()
        with _asking_the_platform():
            reader = await platform.reader(home_id, member.id, None)
        return {key for key, each in channels.items() if reader and each and each.lets_read(reader)}


@contextlib.contextmanager
def _asking_the_platform() -> Iterator[None]:
    try:
        yield
    except PlatformError:
        raise Refusal("transfer.readers_unknown") from None


def _quotas(room: Room, limits: ImportLimits) -> dict[str, int]:
    return {
        "facts": room.settings[FACT_LIMIT],
        "documents": room.settings[DOCUMENT_LIMIT],
        "reminders": QUOTAS[ScheduleKind.REMINDER].of_a_member,
        "reminders_for_another": QUOTAS[ScheduleKind.REMINDER].for_another,
        "prompts": QUOTAS[ScheduleKind.PROMPT].of_a_group,
        "digests": QUOTAS[ScheduleKind.DIGEST].of_a_group,
        "lore_size": lore.MOST_MEGABYTES,
        **limits.quotas,
    }
