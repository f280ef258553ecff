"""Writes the lines of an archive, or of any other file, into a group. What the group has already, it keeps."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from repositories.audience.permission_sets import number_of
from repositories.audience.permissions import load_permissions
from repositories.db.database import Row, Transaction
from repositories.db.scope import GroupRepository, GroupScopedDatabase
from repositories.groups.group import Group
from repositories.groups.members import MemberConsent
from repositories.memory.lore import LorebookReplacement, supersede
from repositories.messages.queries import rewound
from repositories.privacy.consent import HAS_PRIVACY_CHOICES, add_as_source, unerased
from repositories.privacy.erasures import request_erasure
from repositories.records import IMPORTED, SELF_ID, TITLE
from repositories.transfer.archive.selection import ArchiveSelection
from repositories.transfer.archive.table import ArchiveLine, ArchiveTable
from repositories.transfer.archive.tables import CONVERSATIONS, MEMBERS, MESSAGES, PROVENANCE, SOURCES, TABLES
from repositories.transfer.import_batches import evaluate_for_each, insert_details, insert_messages, insert_rows
from repositories.transfer.import_checks import measure, require_room, require_sound_replies
from repositories.transfer.import_journal import GROUP, note_step

ADDED, KNOWN, OPTED_OUT = "added", "known", "opted_out"
ADDRESSEE_IDS = "addressee_ids"  # a further field of a message's line, for the check of consent alone
NO_PRIVACY_CHOICES: ArchiveLine = MemberConsent()._asdict()
FINAL_BATCH = 500  # lines that the last transaction reads from staging at once
NO_WINDOW: ArchiveLine = {"window_at": 0, "window": None, "conversation_id": ""}
IN_CHAT = "group_id = :group AND (conversation_id = :chat OR conversation_id LIKE :chat || ':%')"
UNCHANGED = " AND ".join(
    f"messages.{name} = :{name}" for name in ("author_id", "text", "sent_at", "revision", "swipe", "sharing")
)
ITEMS = " UNION ".join(
    f"SELECT {column.name} FROM {table.name} WHERE group_id = :group AND {column.name} IS NOT NULL"
    for table in TABLES
    for column in table.all_columns
    if getattr(column, "to", None) == PROVENANCE.name and not table.is_detail
)
PROVENANCE_CLEANUP = (
    f"DELETE FROM provenance WHERE group_id = :group AND seq > :last AND seq NOT IN ({ITEMS})",
    # Erasure finds an item by its sources.
    """INSERT INTO provenance_sources (group_id, provenance_seq, author_id, revision)
       SELECT group_id, seq, author_id, 0 FROM provenance p WHERE group_id = :group AND seq > :last
       AND NOT EXISTS (SELECT 1 FROM provenance_sources WHERE provenance_seq = p.seq)""",
)
ImportCounts = Counter[tuple[str, str]]  # by table and outcome
Lines = Callable[[ArchiveTable], Iterable[ArchiveLine]]


@dataclass(frozen=True)
class ImportPolicy:
    """The rules for one import: what it covers, whether it replaces, how far the file is trusted, and its quotas."""

    selection: ArchiveSelection  # what the file holds, and what a replacing import deletes
    exported_at: int  # stands in for the time of a row that has none
    replaces: bool = False
    by_operator: bool = True  # then the file's word on the consent of known members counts, and reminders are replaced
    quotas: Mapping[str, int] = field(default_factory=dict)  # by the name of a measure
    lorebook_replacement: LorebookReplacement | None = None


class MessageTrace(NamedTuple):
    """A stored message, or the tombstone of one, which has neither author nor text."""

    conversation_id: str
    id: str
    sent_at: int
    author_id: str | None
    text: str | None


class ImportRepository(GroupRepository):
    """Compares a file's lines with what the group has, and begins an `ImportRun`."""

    async def count_new(self, table: ArchiveTable, lines: Sequence[ArchiveLine]) -> int:
        """How many of these the group has never had."""
        was_had = f"EXISTS (SELECT 1 FROM {table.name} WHERE {table.same_row})"
        was_had += f" OR {table.unless}" if table.name in (MESSAGES.name, "personas") else ""
        bound = [_bound(table, line) for line in lines]
        return sum(not each for each in await self._db.read(lambda tx: evaluate_for_each(tx, was_had, bound)))

    async def conversations_with_ids(self, pattern: str) -> list[str]:
        """Return the conversations that have a message whose platform id is `LIKE` this."""
        sql = "SELECT DISTINCT conversation_id FROM messages WHERE group_id = :group AND platform_id LIKE :pattern"
        return sorted(each for (each,) in await self._db.fetch(sql, pattern=pattern))

    async def times_by_id(self, conversation_id: str, first: str, last: str) -> dict[str, int | None]:
        """When each message was sent whose platform id lies in this range. None for one that has been deleted."""
        which = "group_id = :group AND conversation_id = :conversation AND platform_id BETWEEN :first AND :last"
        sql = f"""SELECT platform_id, sent_at FROM messages WHERE {which}
                  UNION ALL SELECT platform_id, NULL FROM tombstones WHERE {which}"""
        return dict(await self._db.fetch(sql, conversation=conversation_id, first=first, last=last))

    async def texts_between(self, conversation_id: str, since: int, until: int, unlike: str) -> Sequence[Row]:
        """The time and the text of each message, except those whose platform id is `LIKE` the pattern."""
        sql = """SELECT sent_at, text FROM messages WHERE group_id = :group AND conversation_id = :conversation
                 AND sent_at BETWEEN :since AND :until AND platform_id NOT LIKE :pattern"""
        return await self._db.fetch(sql, conversation=conversation_id, since=since, until=until, pattern=unlike)

    async def deletion_times(self, conversation_id: str, since: int, until: int, unlike: str) -> list[int]:
        """The time of each deleted message of this period, except those whose platform id is `LIKE` the pattern."""
        sql = """SELECT sent_at FROM tombstones WHERE group_id = :group AND conversation_id = :conversation
                 AND sent_at BETWEEN :since AND :until AND platform_id NOT LIKE :pattern"""
        rows = await self._db.fetch(sql, conversation=conversation_id, since=since, until=until, pattern=unlike)
        return [each for (each,) in rows]

    async def traces_between(self, chat_id: str, since: int, until: int) -> list[MessageTrace]:
        """Return a period's messages in a chat and its topics, as they arrived, with those that have been deleted."""
        which = f"{IN_CHAT} AND sent_at BETWEEN :since AND :until"
        sql = f"""SELECT conversation_id, platform_id, sent_at, author_id, text, seq FROM messages WHERE {which}
                  UNION ALL SELECT conversation_id, platform_id, sent_at, NULL, NULL, 0 FROM tombstones WHERE {which}
                  ORDER BY 6"""
        return [MessageTrace(*row[:-1]) for row in await self._db.fetch(sql, chat=chat_id, since=since, until=until)]

    async def heard_since(self, chat_id: str, live_ids: str) -> int | None:
        """Return the time of the first message in a chat or its topics that may have been heard live.

        One that came with an archive, or has been deleted, counts if its id is `LIKE` `live_ids`.
        """
        sql = f"""SELECT MIN(sent_at) FROM messages WHERE {IN_CHAT} AND (rule <> '{IMPORTED}' OR platform_id LIKE :live)
                  UNION ALL SELECT MIN(sent_at) FROM tombstones WHERE {IN_CHAT} AND platform_id LIKE :live"""
        return min((at for (at,) in await self._db.fetch(sql, chat=chat_id, live=live_ids) if at), default=None)

    async def last_heard_id(self, chat_id: str) -> str | None:
        """Return the platform id of the latest message that somebody was heard to write in a chat or its topics."""
        sql = f"""SELECT platform_id FROM messages WHERE {IN_CHAT} AND rule NOT IN ('{IMPORTED}', '{TITLE}')
                  AND author_id <> '{SELF_ID}' ORDER BY sent_at DESC, seq DESC LIMIT 1"""
        return next((each for (each,) in await self._db.fetch(sql, chat=chat_id)), None)

    async def file_ids(self, table: ArchiveTable) -> set[str]:
        return {each for (each,) in await self._db.fetch(f"SELECT id FROM {table.name} WHERE group_id = :group")}

    async def begin(self, group: Group, policy: ImportPolicy, now: int) -> "ImportRun":
        """Start an import. Hold the import lock, and whatever happens, call `ImportJournal.settle` at the end."""

        async def work(tx: Transaction) -> ImportRun:
            if await tx.execute(
                """INSERT INTO groups (id, name, home_id, created_at) VALUES (:group, :name, :home, :now)
                   ON CONFLICT DO NOTHING""",
                name=group.name,
                home=group.home_id,
                now=now,
            ):
                await note_step(tx, GROUP, [])
            [(last_message,)] = await tx.fetch("SELECT COALESCE(MAX(seq), 0) FROM messages WHERE group_id = :group")
            return ImportRun(self._db, policy, last_message)

        return await self._db.write_cached(work)


@dataclass
class ImportRun:
    """Writes one import into a group.

    Bulky tables come in batches, which can be taken back. Then one transaction adds the rest, and commits to all.
    """

    _db: GroupScopedDatabase
    _policy: ImportPolicy
    _last_message: int
    _unchanged: set[int] = field(default_factory=set)  # the messages that a replacing import has no need to write
    _newcomers: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # members and conversations

    def comes_early(self, table: ArchiveTable) -> bool:
        return table in (CONVERSATIONS, MEMBERS, MESSAGES) if self._policy.replaces else table.is_bulky

    async def add(self, table: ArchiveTable, lines: Sequence[ArchiveLine]) -> tuple[ImportCounts, list[ArchiveLine]]:
        """Write a batch and count it.

        Also returns the lines that `finish` has to get: messages that will take the place of different ones.
        """
        blank = {MEMBERS: NO_PRIVACY_CHOICES, CONVERSATIONS: NO_WINDOW}.get(table)

        async def work(tx: Transaction) -> tuple[ImportCounts, list[ArchiveLine], list[ArchiveLine], list[int]]:
            writer = await self._writer(tx)
            added = await writer.add_batch(table, [line | blank for line in lines] if blank else lines)
            if added:
                await note_step(tx, table.name, [[line[each] for each in table.key_fields] for line in added])
            if not self._policy.replaces or table is not MESSAGES or len(added) == len(lines):
                return writer.counts, added, [], []
            same = f"SELECT seq FROM messages WHERE {table.same_row} AND {UNCHANGED}"
            same += " AND (messages.hidden_by IS NULL) = (:hidden_by IS NULL)"
            same += f" AND (messages.hidden_by = :hidden_by OR ({rewound('messages')}) IS NOT TRUE)"
            seqs = await evaluate_for_each(tx, same, lines)
            later = [line for line, seq in zip(lines, seqs, strict=True) if seq is None]
            unchanged = [seq for seq in seqs if seq is not None]
            return Counter({(table.name, ADDED): len(unchanged)}), added, later, unchanged

        counts, added, later, unchanged = await (self._db.write_cached if blank else self._db.write)(work)
        self._unchanged.update(unchanged)
        if blank:
            self._newcomers[table.name].update(line["id"] for line in added)
        return counts, later

    async def expect_files(self, table: ArchiveTable, names: Sequence[str]) -> None:
        """Record files in the journal before they are written, so that none is left without its row."""
        await self._db.write(lambda tx: note_step(tx, table.name, names, of_files=True))

    async def finish(self, lines: Lines) -> ImportCounts:
        """Write the rest, check the result, and commit the import.

        `lines` gives what `add` has not dealt with, and conversations and members again. Raises `Refusal`.
        """
        policy = self._policy

        async def work(tx: Transaction) -> ImportCounts:
            before = await measure(tx, policy.quotas, policy.selection.member_id, self._last_message)
            if policy.replaces:
                await self._clear(tx)
            writer = await self._writer(tx)
            for table in TABLES:
                if table not in (CONVERSATIONS, MEMBERS):
                    await writer.add_all(table, lines(table))
            if policy.lorebook_replacement:
                await supersede(tx, policy.lorebook_replacement)
            for sql in PROVENANCE_CLEANUP:
                await tx.execute(sql, last=writer.last_provenance)
            await self._take_windows(tx, lines(CONVERSATIONS))
            await self._take_member_choices(tx, lines(MEMBERS))
            await require_sound_replies(tx, 0 if policy.replaces else self._last_message)
            await require_room(tx, policy.quotas, policy.selection.member_id, before)
            await tx.execute("DELETE FROM import_steps WHERE group_id = :group AND of_files = 0")
            return writer.counts

        return await self._db.write_cached(work)

    async def _writer(self, tx: Transaction) -> "_RowWriter":
        consents = await tx.fetch(
            f"""SELECT id, {", ".join(MemberConsent._fields)} FROM members
                WHERE group_id = :group AND {HAS_PRIVACY_CHOICES}"""
        )
        [(last_provenance,)] = await tx.fetch("SELECT COALESCE(MAX(seq), 0) FROM provenance WHERE group_id = :group")
        last_message = 0 if self._policy.replaces else self._last_message
        return _RowWriter(
            tx, self._policy, last_message, last_provenance, {row[0]: MemberConsent(*row[1:]) for row in consents}
        )

    async def _clear(self, tx: Transaction) -> None:
        """Delete what a replacing import replaces. Who can read what, who consents, and all tombstones stay."""
        selection = self._policy.selection
        spared = "provenance.seq NOT IN (SELECT provenance_seq FROM schedules WHERE group_id = :group)"
        for table in selection.tables:
            if table.folder:
                names = await tx.fetch(f"SELECT id FROM {table.name} WHERE group_id = :group")
                await note_step(tx, table.name, [name for (name,) in names], of_files=True)
        for table in reversed(selection.tables):
            which = f"FROM {table.name} WHERE {selection.holds(table)}"
            if table is MESSAGES:
                old = await tx.fetch(
                    f"SELECT seq {which} AND seq <= :last", last=self._last_message, **selection.params
                )
                stale = [{"seq": seq} for (seq,) in old if seq not in self._unchanged]
                await tx.execute_many("DELETE FROM messages WHERE group_id = :group AND seq = :seq", stale)
            elif table is PROVENANCE and not self._policy.by_operator:
                await tx.execute(f"DELETE {which} AND {spared}", **selection.params)
            elif not table.is_lasting and (not table.owner or table.owner.to == MESSAGES.name):  # others cascade
                await tx.execute(f"DELETE {which}", **selection.params)

    async def _take_windows(self, tx: Transaction, conversations: Iterable[ArchiveLine]) -> None:
        is_replaced = self._policy.replaces and self._policy.selection.with_replies
        await tx.execute_many(
            f"""UPDATE conversations SET window_at = :window_at, window_seq = {CONVERSATIONS.columns[-1].write()}
                WHERE group_id = :group AND id = :id""",
            [
                line | {"conversation_id": line["id"]}
                for line in conversations
                if is_replaced or line["id"] in self._newcomers[CONVERSATIONS.name]
            ],
        )

    async def _take_member_choices(self, tx: Transaction, members: Iterable[ArchiveLine]) -> None:
        """Merge members' names, preferences and consent. The stricter consent holds, unless they opted in since."""
        this, policy = "group_id = :group AND id = :id", self._policy
        for member in members:
            await tx.execute(
                f"""UPDATE members SET name = :name, named_at = :named_at
                    WHERE {this} AND name = '' AND opted_out = 0 AND erased_at < :named_at""",
                **member,
            )
            if policy.by_operator or member["id"] == policy.selection.member_id:
                for choice in ("zone", "language"):
                    await tx.execute(
                        f"""UPDATE members SET {choice} = :{choice}, {choice}_set_at = :{choice}_set_at
                            WHERE {this} AND {choice} IS NULL AND opted_out = 0 AND erased_at < :{choice}_set_at""",
                        **member,
                    )
            if policy.by_operator or member["id"] in self._newcomers[MEMBERS.name]:
                await self._take_consent(tx, member)

    async def _take_consent(self, tx: Transaction, member: ArchiveLine) -> None:
        this = "group_id = :group AND id = :id"
        if member["opted_at"] or member["opted_out"]:
            await tx.execute(
                f"""UPDATE members SET opted_out = :opted_out, opted_at = :opted_at
                    WHERE {this} AND opted_out = 0 AND opted_at <= :opted_at
                    AND (opted_in_at <= :opted_in_at OR opted_in_at <= :opted_at)""",
                **member,
            )
        if member["opted_out"]:
            await add_as_source(tx, member["id"])
        await tx.execute(
            f"UPDATE members SET opted_in_at = :opted_in_at WHERE {this} AND opted_in_at < :opted_in_at", **member
        )
        is_news = f"UPDATE members SET erased_at = :erased_at WHERE {this} AND erased_at < :erased_at"
        hides = f"SELECT 1 FROM messages m WHERE group_id = :group AND NOT {unerased('m')} LIMIT 1"
        if await tx.execute(is_news, **member) and await tx.fetch(hides):
            await request_erasure(tx, member["erased_at"])


@dataclass
class _RowWriter:
    """Writes and counts lines within one transaction, leaving out those that lack consent."""

    tx: Transaction
    policy: ImportPolicy
    last_message: int
    last_provenance: int
    consents: Mapping[str, MemberConsent]  # by member
    counts: ImportCounts = field(default_factory=Counter)
    _owners: dict[tuple[str, str], ArchiveLine] = field(default_factory=dict)  # those that were added, except messages
    _with_gaps: set[str] = field(default_factory=set)  # conversations in which an item has lost a source

    async def add_all(self, table: ArchiveTable, lines: Iterable[ArchiveLine]) -> None:
        if table.is_bulky:
            remaining = iter(lines)
            while batch := list(itertools.islice(remaining, FINAL_BATCH)):
                await self.add_batch(table, batch)
        else:
            for line in lines:
                await self._add_one(table, line)

    async def add_batch(self, table: ArchiveTable, lines: Sequence[ArchiveLine]) -> list[ArchiveLine]:
        """Write lines of a bulky table, and return those that the journal needs in order to take them back."""
        if table is MESSAGES:
            return await self._add_messages(lines)
        wanted = [_bound(table, line) for line in lines if not self.consents or self._is_consented(table, line, {})]
        if table.owner:  # a message that this import has added, with which they would be taken back
            self._count(table, len(lines), len(wanted), await insert_details(self.tx, table, wanted, self.last_message))
            return []
        added = await insert_rows(self.tx, table, wanted, self._params)
        self._count(table, len(lines), len(wanted), len(added))
        return added

    @property
    def _params(self) -> dict[str, object]:
        return {
            "last_message": self.last_message,
            "last_provenance": self.last_provenance,
            "exported_at": self.policy.exported_at,
            "with_replies": int(self.policy.selection.with_replies),
        }

    async def _add_one(self, table: ArchiveTable, line: ArchiveLine) -> bool:
        outcome = await self._insert(table, line)
        self.counts[table.name, outcome] += 1
        return outcome == ADDED

    async def _add_messages(self, lines: Sequence[ArchiveLine]) -> list[ArchiveLine]:
        """Write messages, and return those added. A hidden one may refer to any before it, so it goes in alone."""
        added = []
        for is_hidden, run in itertools.groupby(lines, lambda line: line["hidden_by"] is not None):
            if is_hidden:
                added += [line for line in run if await self._add_one(MESSAGES, line)]
                continue
            given = list(run)
            wanted = [line for line in given if not self.consents or self._is_consented(MESSAGES, line, {})]
            added += (new := await insert_messages(self.tx, wanted))
            self._count(MESSAGES, len(given), len(wanted), len(new))
        return added

    def _count(self, table: ArchiveTable, given: int, wanted: int, added: int) -> None:
        outcomes = {ADDED: added, KNOWN: wanted - added, OPTED_OUT: given - wanted}
        self.counts += Counter({(table.name, outcome): count for outcome, count in outcomes.items()})

    async def _insert(self, table: ArchiveTable, line: ArchiveLine) -> str:
        owner: ArchiveLine = {}
        if table.owner and table.owner.to != MESSAGES.name:
            owner = self._owners.get((table.owner.to, line[table.owner.field]), {})
            if not owner:
                return KNOWN
        if self.consents and not self._is_consented(table, line, owner):
            outcome = OPTED_OUT
        elif table.is_digest(line) and line["conversation_id"] in self._with_gaps:
            outcome = KNOWN
        else:
            if table.keeps_access and line["access"]:
                await number_of(self.tx, load_permissions(line["access"]))
            is_added = await self.tx.execute(table.insert, **self._params, **_bound(table, line))
            outcome = ADDED if is_added else KNOWN
        if outcome == ADDED and not table.is_bulky and not table.owner and len(table.key) == 1:
            self._owners[table.name, line[table.key_fields[0]]] = line
        elif outcome != ADDED and table is SOURCES:  # an item goes with any one of its sources
            self._with_gaps.add(self._owners.pop((PROVENANCE.name, owner["uid"]))["conversation_id"])
        return outcome

    def _is_consented(self, table: ArchiveTable, line: ArchiveLine, owner: ArchiveLine) -> bool:
        at = line[table.dated_by] if table.dated_by else owner.get("created_at", self.policy.exported_at)
        member_ids = [*(line[each] for each in table.member_fields), *line.get(ADDRESSEE_IDS, ())]
        rules_out = MemberConsent.refuses if table is MESSAGES else MemberConsent.withholds
        return not any(rules_out(self.consents[each], at) for each in member_ids if each in self.consents)


def _bound(table: ArchiveTable, line: ArchiveLine) -> ArchiveLine:
    return line | {each: orjson.dumps(line[each]).decode() for each in table.json_fields} if table.json_fields else line
