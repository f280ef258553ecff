"""Detects a file's format and validates all of it, before anything is written. This is the first half of an import."""

import contextlib
import reprlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import BinaryIO, cast

from bot.core.clock import DAY
from bot.core.messages import ChannelInfo, IncomingMessage
from bot.transfer.archive.safe_zip import ZIP_MAGIC, heads_of_entries
from bot.transfer.formats import BUILT_IN_FORMATS, ImportFormat
from bot.transfer.reader import ArchiveOrigin, ImportedRowFile, ImportFormatReader, ImportItem, ImportNotice, ImportRow
from bot.transfer.row_schema import validate_row
from bot.transfer.whatsapp.dates import DateOrder
from locales import Refusal, Texts
from repositories.db.database import storable
from repositories.groups.conversations import Conversation
from repositories.records import Member
from repositories.transfer.archive.columns import REQUIRED
from repositories.transfer.archive.table import ArchiveLine, ArchiveTable
from repositories.transfer.archive.tables import BY_NAME, CONVERSATIONS, MEMBERS, MESSAGES, TABLES
from repositories.transfer.staging import ValidatedLineStore, open_staging

HEAD_BYTES = 1 << 16
MOST_NOTICES = 20
SHOWN_WITH = {"messages": "author_id", "documents": "uploader_id"}  # the member without whom a row cannot be shown
DEFAULTS = {
    table: {each.field: each.default for each in table.columns if each.default is not REQUIRED} for table in TABLES
}
# Checks what a row's schema cannot. It raises ValueError, or returns a notice to have the row left out.
RowValidator = Callable[[ArchiveLine], ImportNotice | None]


@dataclass(frozen=True)
class ImportOptions:
    """The options for reading a file: what it does not say of itself, and the limits that it must keep to."""

    file_name: str = ""
    zone: tzinfo = UTC
    date_order: DateOrder | None = None
    validators: Mapping[str, RowValidator] = field(default_factory=dict)  # by table
    largest_unpacked: int | None = None
    most_lines: int | None = None
    member: Member | None = None  # whose the file is, if it is one person's
    here: Conversation | None = None  # where they import it
    persona_name: str = ""  # in place of a card's
    bot_name: str = ""  # which no persona may have
    formats: Sequence[ImportFormat] = BUILT_IN_FORMATS  # that the file may be of
    own_ids: Collection[str] = ()  # of the bot's accounts
    group_name: str = ""
    conversation_ids: Collection[str] = ()  # that the group has, or that are mapped to it


@dataclass
class ValidatedImportFile:
    """A file that was read to its end without error, with its rows staged for the importer."""

    format: str
    staging: ValidatedLineStore  # the rows of each table, under its name, except conversations and members
    origin: ArchiveOrigin | None = None
    # Conversations of which the file cannot say who reads them:
    channels: dict[str, ChannelInfo] = field(default_factory=dict)
    conversations: dict[str, ArchiveLine] = field(default_factory=dict)
    members: dict[str, ArchiveLine] = field(default_factory=dict)
    attachments: list[ImportedRowFile] = field(default_factory=list)
    notices: list[ImportNotice] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)  # by table
    authors: Counter[str] = field(default_factory=Counter)  # messages by name
    first: int | None = None
    last: int | None = None

    def lines(self, table: ArchiveTable) -> Iterator[ArchiveLine]:
        held = {CONVERSATIONS: self.conversations, MEMBERS: self.members}.get(table)
        return self.staging.lines(table.name) if held is None else iter(held.values())


@contextlib.contextmanager
def validate_file(
    file: BinaryIO, texts: Texts, now: int, options: ImportOptions | None = None
) -> Iterator[ValidatedImportFile]:
    """Read and stage a whole file, blocking meanwhile. Raises `Refusal` if any part of it is invalid."""
    options = options or ImportOptions()
    name, reader = _detect(file, options, texts)
    with open_staging() as staging:
        collector = _ItemCollector(ValidatedImportFile(name, staging), options)
        for number, item in enumerate(reader.read(file), 1):
            if options.most_lines and number > options.most_lines:
                raise Refusal("transfer.too_many_lines", limit=options.most_lines)
            collector.take(item)
        yield collector.finish(now)


def _detect(file: BinaryIO, options: ImportOptions, texts: Texts) -> tuple[str, ImportFormatReader]:
    head = file.read(HEAD_BYTES)
    file.seek(0)
    if not head:
        raise Refusal("transfer.empty")
    formats = sorted(options.formats, key=lambda each: each.is_a_guess)
    if head.startswith(ZIP_MAGIC):  # its start shows only whichever file was packed first
        for each in (each for each in formats if each.main_files):
            reader = each.reader(options)
            if any(map(reader.recognises, heads_of_entries(file, each.main_files, HEAD_BYTES))):
                return each.name, reader
    for each in formats:
        if (reader := each.reader(options)).recognises(head):
            return each.name, reader
    raise Refusal("transfer.foreign", formats=", ".join(texts(f"transfer.format.{each.name}") for each in formats))


@dataclass
class _ItemCollector:
    """Validates the items that a reader yields, and adds them to a `ValidatedImportFile`."""

    file: ValidatedImportFile
    options: ImportOptions
    repeats: int = 0

    def take(self, item: ImportItem) -> None:
        match item:
            case IncomingMessage():
                self._add_message(item)
            case ImportRow() if item.is_trusted:
                self._add_trusted_row(BY_NAME[item.table], item)
            case ImportRow():
                self._add_row(BY_NAME[item.table], item)
            case ChannelInfo():
                self._add_channel(item)
            case ImportedRowFile():
                self.file.attachments.append(item)
            case ArchiveOrigin():
                self.file.origin = item
            case ImportNotice():
                self.file.notices.append(item)

    def finish(self, now: int) -> ValidatedImportFile:
        file = self.file
        if (more := len(file.notices) - MOST_NOTICES) > 0:
            file.notices[MOST_NOTICES:] = [ImportNotice("more", {"count": more})]
        if self.repeats:
            file.notices.append(ImportNotice("repeats", {"count": self.repeats}))
        if not file.counts and not file.origin:
            file.notices.append(ImportNotice("empty", {}))
        elif file.last and file.last > now + DAY:
            file.notices.append(ImportNotice("future", {}))
        return file

    def _add_channel(self, channel: ChannelInfo) -> None:
        self.file.channels[channel.id] = channel
        self.file.conversations[channel.id] = DEFAULTS[CONVERSATIONS] | {
            "id": channel.id,
            "name": storable(channel.name),
            "home_id": channel.workspace.id,
            "home_name": storable(channel.workspace.name),
            "follows_id": channel.follows_id,
            "parent_id": channel.follows_id,
            "is_direct": int(channel.is_direct),
            "is_open": int(bool(channel.is_public)),
        }

    def _add_message(self, message: IncomingMessage) -> None:
        author, members = message.author, self.file.members
        author_id, name = storable(author.id), storable(author.name)
        if author_id not in members or members[author_id]["named_at"] <= message.sent_at:
            named = {"id": author_id, "name": name, "kind": author.kind.value, "named_at": message.sent_at}
            members[author_id] = DEFAULTS[MEMBERS] | named
        line = {
            "conversation_id": message.channel.id,
            "platform_id": message.id,
            "author_id": author_id,
            "text": storable(message.full_text),
            "sent_at": message.sent_at,
            "reply_to": message.reply_to,
            "edited_at": message.edited_at,
            "expires_at": message.expires_at,
        }
        self._stage_message(DEFAULTS[MESSAGES] | line, name)

    def _stage_message(self, line: ArchiveLine, author: str) -> None:
        if self.file.staging.add(MESSAGES.name, line, [line["conversation_id"], line["platform_id"]], line["sent_at"]):
            self._count_message(line, author)
        else:
            self.repeats += 1

    def _count_message(self, line: ArchiveLine, author: str) -> None:
        file, sent_at = self.file, line["sent_at"]
        file.counts[MESSAGES.name] += 1
        file.authors[author] += 1
        file.first = sent_at if file.first is None else min(file.first, sent_at)
        file.last = max(file.last or 0, sent_at)

    def _add_trusted_row(self, table: ArchiveTable, row: ImportRow) -> None:
        file, line = self.file, DEFAULTS[table] | cast(ArchiveLine, row.fields)
        file.staging.append(table.name, line)
        if table is MESSAGES:
            self._count_message(line, file.members[line["author_id"]]["name"])
        else:
            file.counts[table.name] += 1

    def _add_row(self, table: ArchiveTable, row: ImportRow) -> None:
        file, line = self.file, validate_row(table, row.fields, row.where)
        self._require_references(table, line, row.where)
        try:
            notice = validator(line) if (validator := self.options.validators.get(table.name)) else None
        except ValueError as error:
            raise Refusal("transfer.field.invalid", path=row.where, name=reprlib.repr(error.args[0])) from None
        if notice:
            file.notices.append(notice)
        elif table is MESSAGES:
            self._stage_message(line, file.members[line["author_id"]]["name"])
        elif not file.staging.add(table.name, line, [line[each] for each in table.key_fields]):
            raise Refusal("transfer.field.repeated", path=row.where)
        elif table in (CONVERSATIONS, MEMBERS):
            (file.members if table is MEMBERS else file.conversations)[line["id"]] = line
        else:
            file.counts[table.name] += 1

    def _require_references(self, table: ArchiveTable, line: ArchiveLine, where: str) -> None:
        file, dangling = self.file, []
        # A source may lie in a conversation that whoever exported could not read.
        if table.origin and table is not CONVERSATIONS and not table.is_detail:
            dangling += ["conversation_id"] * (line["conversation_id"] not in file.conversations)
        if (author := SHOWN_WITH.get(table.name)) and line[author] not in file.members:
            dangling.append(author)
        if owner := table.owner:
            key = [line["conversation_id"], line[owner.field]] if owner.to == MESSAGES.name else [line[owner.field]]
            dangling += [owner.field] * (not file.staging.get(owner.to, key))
        for name in filter(line.get, dangling):
            raise Refusal("transfer.field.dangling", path=f"{where}: {name}", value=reprlib.repr(line[name]))
