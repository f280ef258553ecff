"""Fits each row of a file to the group that it goes into, and holds back what its importer has no right to add."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from bot.core.clock import DAY
from bot.transfer.addressees import AddresseeResolver
from bot.transfer.alignment import ImportAlignment
from bot.transfer.destinations import ImportDestination, ImportingMember
from bot.transfer.local_chats import is_local
from bot.transfer.sillytavern_chat.ids import is_story, with_conversation_ids
from bot.transfer.validation import ValidatedImportFile
from locales import Refusal
from repositories.groups.identities import NAME_ONLY
from repositories.groups.settings import WHOLE_GROUP
from repositories.names import fold_name
from repositories.personas.personas import Persona
from repositories.records import IMPORTED, SELF_ID, SYSTEM_ID, AuthorKind, Disposition, Member
from repositories.transfer.archive.table import ArchiveLine, ArchiveTable
from repositories.transfer.archive.tables import ADDRESSEES, CONVERSATIONS, MEMBERS, MESSAGES, PROVENANCE
from repositories.transfer.imports import ADDRESSEE_IDS, NO_PRIVACY_CHOICES

RESERVED_KINDS = {SELF_ID: AuthorKind.SELF, SYSTEM_ID: AuthorKind.SYSTEM}
ALSO_NAMING = {"scenes": ["named_by"], ADDRESSEES.name: ["member_id"]}  # members, beside a table's `member_fields`


@dataclass
class RowFilter:
    """Yields a file's rows with the group's own conversation and member ids, and counts those that it holds back."""

    file: ValidatedImportFile
    destinations: Mapping[str, ImportDestination]
    aliases: Mapping[str, Member]
    imported_by: ImportingMember | None
    now: int
    personas: Sequence[Persona] = ()  # the group's
    alignment: ImportAlignment = field(default_factory=ImportAlignment)
    applies_in: str = WHOLE_GROUP
    is_id_to_come: Callable[[str], bool] | None = None  # for a member who is no admin, in the chat that they import in
    held_back: Counter[str] = field(default_factory=Counter)  # by the key of a notice

    @property
    def member_id(self) -> str | None:
        """The one member whose data is imported, or None if everyone's is."""
        if self.imported_by and not self.imported_by.is_admin:
            return self.imported_by.member_id
        return self.file.origin.member_id if self.file.origin else None

    def lines(self, table: ArchiveTable) -> Iterator[ArchiveLine]:
        for given in self._addressees.lines() if table is ADDRESSEES else self.file.lines(table):
            if isinstance(line := self._fit(table, given), dict):
                yield self._with_addressees(given, line) if table is MESSAGES else line
            elif line:
                self.held_back[line] += 1

    @cached_property
    def _addressees(self) -> AddresseeResolver:
        return AddresseeResolver(self.file)

    def _with_addressees(self, given: ArchiveLine, line: ArchiveLine) -> ArchiveLine:
        if not (member_ids := self._addressees.of(given, is_the_bots=line["author_id"] == SELF_ID)):
            return line
        return line | {ADDRESSEE_IDS: [self.aliases[each].id if each in self.aliases else each for each in member_ids]}

    def _fit(self, table: ArchiveTable, line: ArchiveLine) -> ArchiveLine | str:
        """Return the row to store, or else the reason to leave it out, which is empty if it needs no notice."""
        if table is MESSAGES and self.alignment.is_stored(line):
            return "known"
        line = self.alignment.apply(table, line)
        line = self._with_moved_chat(table, line) if self.file.origin else self._with_personas(table, line)
        if self.aliases:
            line = self._with_aliases(table, line)
        is_counted = table.dated_by or table.part == "config"
        if self.member_id and not self._is_own(table, line):
            return "not_yours" if is_counted else ""
        if table.origin and (source := line[table.origin.field]):
            if destination := self.destinations.get(source):
                if table.name == "reply_parts" and (self.imported_by or destination.id != source):
                    return ""  # the bot would edit and delete the platform messages that these name
                line = destination.line if table is CONVERSATIONS else line | {"conversation_id": destination.id}
                line = destination.with_sharing(line, source) if table.has_sharing else line
                line = with_conversation_ids(table.name, line) if is_story(source) else line
            elif table.is_detail:
                line = line | {"conversation_id": None, "message": None}
            else:
                return "out_of_reach" if is_counted else ""
        elif table.name == "lorebooks" and not (self.file.origin or line["persona_id"]):
            line = line | {"conversation_id": self.applies_in}
        return self._limit_to_member(table, line, self.imported_by) if self.imported_by else line

    def _with_moved_chat(self, table: ArchiveTable, rule: ArchiveLine) -> ArchiveLine:
        """Let an access rule follow the web or terminal chat that it names."""
        if table.name != "access_rules":
            return rule
        origin, destination = self.file.origin, self.destinations.get(rule["subject_id"])
        is_moved = origin and rule["kind"] == "channel" and is_local(rule["subject_id"], origin.group.id)
        return rule | {"subject_id": destination.id} if destination and is_moved else rule

    def _with_aliases(self, table: ArchiveTable, line: ArchiveLine) -> ArchiveLine:
        if table is MEMBERS and (member := self.aliases.get(line["id"])):
            return line | {"id": member.id, "name": member.name, "kind": member.kind.value}
        if table is MESSAGES and (author_id := line["author_id"]).startswith(NAME_ONLY) and author_id in self.aliases:
            line = line | {"tied_name_id": author_id, "tied_name": self.file.members[author_id]["name"]}
        naming = (*table.member_fields, *ALSO_NAMING.get(table.name, ()))
        return line | {each: self.aliases[line[each]].id for each in naming if line[each] in self.aliases}

    def _with_personas(self, table: ArchiveTable, line: ArchiveLine) -> ArchiveLine:
        """Attribute a SillyTavern character's rows to the bot, as the persona of the same name."""
        if not self.personas:
            return line
        if table is MEMBERS and is_story(line["id"]) and self._persona(line):
            return line | {"id": SELF_ID, "name": "", "kind": AuthorKind.SELF.value}
        is_told = table is MESSAGES and is_story(line["conversation_id"])
        if is_told and (persona := self._persona(self.file.members[line["author_id"]])):
            return line | {"author_id": SELF_ID, "persona_id": persona.id, "persona_name": persona.name}
        return line

    def _persona(self, member: ArchiveLine) -> Persona | None:
        namesakes = (each for each in self.personas if fold_name(each.name) == fold_name(member["name"]))
        return None if member["kind"] == AuthorKind.PERSON else next(namesakes, None)

    def _is_own(self, table: ArchiveTable, line: ArchiveLine) -> bool:
        if not (table.member_may_import if self.imported_by else table.personal):
            return False
        if table is MEMBERS:
            return bool(line["id"] == self.member_id)
        return all(line[each] in (self.member_id, None) for each in table.member_fields)

    def _limit_to_member(
        self, table: ArchiveTable, line: ArchiveLine, imported_by: ImportingMember
    ) -> ArchiveLine | str:
        if table.dated_by and line[table.dated_by] > self.now + DAY:
            raise Refusal("transfer.from_the_future")
        if table is MESSAGES and self.is_id_to_come and self.is_id_to_come(line["platform_id"]):
            return "telegram.too_new"
        if table is MESSAGES and line["author_id"] != SELF_ID:
            return line | {"disposition": Disposition.TOO_OLD.value, "rule": IMPORTED}
        if table is MESSAGES:
            return line | {"rule": IMPORTED}
        if table is CONVERSATIONS:
            return line | {"window_at": min(line["window_at"], self.now)}
        if table is MEMBERS:
            kind = RESERVED_KINDS.get(line["id"], AuthorKind.BOT if line["kind"] == "bot" else AuthorKind.PERSON)
            choices = NO_PRIVACY_CHOICES if line["id"] in RESERVED_KINDS else {}
            times = {
                name: min(line[name], self.now)
                for name in ("named_at", "opted_at", "opted_in_at", "erased_at", "zone_set_at")
            }
            return line | times | choices | {"kind": kind.value}
        if table.name == "documents" and not imported_by.is_admin and imported_by.needs_approval:
            return line | {"is_pending": 1}
        if table.name == "charges":
            return ""  # the operator reads the bill, so only the operator may add to it
        if table.name == "schedules" and not self._may_schedule(line, imported_by):
            return "schedules"
        return line

    def _may_schedule(self, schedule: ArchiveLine, imported_by: ImportingMember) -> bool:
        """Whether the member could have set this schedule here themselves."""
        provenance = self.file.staging.get(PROVENANCE.name, [schedule["provenance"]]) or {}
        destination = self.destinations.get(provenance["conversation_id"])
        is_theirs = destination and (destination.id, provenance["author_id"]) == (
            imported_by.here.id,
            imported_by.member_id,
        )
        return bool(is_theirs) and (imported_by.is_admin or schedule["kind"] == "reminder")
