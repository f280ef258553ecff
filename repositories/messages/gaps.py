"""Tracks what the bot may have missed: gaps in a timeline, and absences from a server."""

from dataclasses import dataclass
from typing import NamedTuple

from repositories.db.database import Database, Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.queries import HERE
from repositories.records import SELF_ID, SYSTEM_ID, TITLE

NEWEST_PAGE = ""  # the cursor of a gap that reaches up to the present
THIS_GAP = f"{HERE} AND page_cursor = :cursor"
# Of the conversation `c`, the newest message that its platform has too. Bind `:ignored` to an author.
LAST_MESSAGE = f"""FROM messages m WHERE m.group_id = c.group_id AND m.conversation_id = c.id
    AND m.author_id NOT IN ('{SYSTEM_ID}', :ignored) AND m.rule <> '{TITLE}' ORDER BY m.sent_at DESC LIMIT 1"""


class HistoryGap(NamedTuple):
    """A part of a conversation that has not been read from the platform: from `since` up to the cursor."""

    conversation_id: str
    cursor: str
    since: int

    @property
    def key(self) -> dict[str, object]:
        return {"conversation": self.conversation_id, "cursor": self.cursor}


class LastMessageInfo(NamedTuple):
    """When a conversation's newest message was sent, and the rule under which it was stored."""

    sent_at: int
    rule: str


class HistoryGapRepository(GroupRepository):
    """Records a group's history gaps, and shrinks them as pages are read."""

    async def last_message(self, conversation_id: str, *, by_others: bool = False) -> LastMessageInfo | None:
        """Look up a conversation's newest message.

        Only a message `by_others` shows that the bot was listening: it can post while it gets no events.
        """
        rows = await self._db.fetch(
            f"""SELECT sent_at, rule FROM messages WHERE seq = (
                    SELECT (SELECT m.seq {LAST_MESSAGE}) FROM conversations c
                    WHERE c.group_id = :group AND c.id = :conversation)""",
            conversation=conversation_id,
            ignored=SELF_ID if by_others else "",
        )
        return LastMessageInfo(*rows[0]) if rows else None

    async def up_to_the_present(self, conversation_id: str) -> HistoryGap | None:
        sql = f"SELECT conversation_id, page_cursor, since FROM gaps WHERE {THIS_GAP}"
        rows = await self._db.fetch(sql, conversation=conversation_id, cursor=NEWEST_PAGE)
        return HistoryGap(*rows[0]) if rows else None

    async def add(self, gap: HistoryGap) -> None:
        await self._db.write(lambda tx: _add(tx, gap))

    async def advance(self, gap: HistoryGap, cursor: str | None) -> None:
        """Move a gap on after a page was read. Without a cursor for the next page, the gap is closed."""

        async def work(tx: Transaction) -> None:
            if await tx.execute(f"DELETE FROM gaps WHERE {THIS_GAP}", **gap.key) and cursor:
                await _add(tx, gap._replace(cursor=cursor))

        await self._db.write(work)

    async def postpone(self, gap: HistoryGap, retry_at: int) -> None:
        await self._db.execute(f"UPDATE gaps SET retry_at = :at WHERE {THIS_GAP}", at=retry_at, **gap.key)


async def _add(tx: Transaction, gap: HistoryGap) -> None:
    await tx.execute(
        """INSERT INTO gaps (group_id, conversation_id, page_cursor, since)
           VALUES (:group, :conversation, :cursor, :since)
           ON CONFLICT (group_id, conversation_id, page_cursor)
           DO UPDATE SET since = :since WHERE gaps.since > :since""",
        since=gap.since,
        **gap.key,
    )


class DueHistoryGap(NamedTuple):
    """A gap that is ready to be read, with the group and the home that it belongs to."""

    group_id: str
    home_id: str
    is_direct: bool
    gap: HistoryGap


class BotAbsence(NamedTuple):
    """A period in which the bot got no events from a server, and may have missed edits and deletions."""

    home_id: str
    since: int
    returned_at: int


@dataclass(frozen=True)
class InstallationHistoryGapRepository:
    """Finds the gaps to read in all groups, and records the bot's absences from servers."""

    _db: Database

    async def due(self, now: int) -> list[DueHistoryGap]:
        """Return the gaps to read now, except those up to the present, which the next catch-up reads."""
        rows = await self._db.fetch(
            """SELECT g.group_id, c.home_id, c.is_direct, g.conversation_id, g.page_cursor, g.since FROM gaps g
               JOIN conversations c ON c.group_id = g.group_id AND c.id = g.conversation_id
               WHERE g.page_cursor <> :newest AND g.retry_at <= :now""",
            newest=NEWEST_PAGE,
            now=now,
        )
        return [
            DueHistoryGap(group_id, home_id, bool(is_direct), HistoryGap(*gap))
            for group_id, home_id, is_direct, *gap in rows
        ]

    async def unread(self, home_id: str) -> list[str]:
        """The ids of a home's conversations that have a gap up to the present."""
        rows = await self._db.fetch(
            """SELECT c.id FROM gaps g JOIN conversations c ON c.group_id = g.group_id AND c.id = g.conversation_id
               WHERE g.page_cursor = :newest AND c.home_id = :home""",
            newest=NEWEST_PAGE,
            home=home_id,
        )
        return [conversation_id for (conversation_id,) in rows]

    async def last_messages(self, home_id: str, *, by_others: bool = False) -> dict[str, int]:
        """For each of a home's mapped conversations that has a message, the time of the newest. Latest first."""
        rows = await self._db.fetch(
            f"""SELECT c.id, (SELECT m.sent_at {LAST_MESSAGE}) FROM conversations c
                JOIN mappings ON mappings.conversation_id = c.id AND mappings.group_id = c.group_id
                WHERE c.home_id = :home""",
            home=home_id,
            ignored=SELF_ID if by_others else "",
        )
        return dict(sorted(((key, at) for key, at in rows if at is not None), key=lambda each: -each[1]))

    async def note_absence(self, home_id: str, now: int) -> None:
        """Record that the bot is back in a home.

        Call it before storing anything new from there. An absence that is still unchecked keeps its start.
        """
        # An import or a backfill may hold messages from long before the bot ever listened.
        [(known_since,)] = await self._db.fetch(
            "SELECT MIN(created_at) FROM groups WHERE id IN (SELECT group_id FROM conversations WHERE home_id = :home)",
            home=home_id,
        )
        if known_since is None:
            return
        last_messages = await self.last_messages(home_id, by_others=True)
        await self._db.execute(
            """INSERT INTO absences (home_id, since, returned_at) VALUES (:home, :since, :now)
               ON CONFLICT (home_id) DO UPDATE SET returned_at = :now""",
            home=home_id,
            since=max([known_since, *last_messages.values()]),
            now=now,
        )

    async def absent_since(self, home_id: str) -> int | None:
        rows = await self._db.fetch("SELECT since FROM absences WHERE home_id = :home", home=home_id)
        return rows[0][0] if rows else None

    async def absences(self) -> list[BotAbsence]:
        """Return the unchecked absences, that of the most recently active home first."""
        rows = await self._db.fetch("SELECT home_id, since, returned_at FROM absences ORDER BY since DESC")
        return [BotAbsence(*row) for row in rows]

    async def end_absence(self, absence: BotAbsence) -> None:
        """Delete an absence, unless the bot has been away again since it was read."""
        await self._db.execute(
            "DELETE FROM absences WHERE home_id = :home AND returned_at = :at",
            home=absence.home_id,
            at=absence.returned_at,
        )
