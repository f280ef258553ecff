"""Tracks a group's backfill of old messages: what it is to read, and how far it has come in each conversation."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from repositories.db.database import Database, Row, Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.queries import HERE, append_message
from repositories.messages.thread_titles import attribute_title
from repositories.records import Disposition, NewMessage


class BackfillState(StrEnum):
    """Whether a backfill is running, was stopped, or has finished."""

    RUNNING = "running"
    STOPPED = "stopped"
    DONE = "done"


class BackfillStage(StrEnum):
    """How far a backfill has come in one conversation. The stages with work left sort in the order of that work."""

    LISTING = "listing"  # its threads
    READING = "reading"
    DONE = "done"
    UNREADABLE = "unreadable"


UNFINISHED = f"stage IN ('{BackfillStage.LISTING}', '{BackfillStage.READING}')"
THIS_RUN = f"group_id = :group AND started_at = :started_at AND state = '{BackfillState.RUNNING}'"


class BackfillScope(NamedTuple):
    """Which server and channels a backfill reads, and how far back."""

    home_id: str
    channel_id: str  # or a category's; empty for all
    since: int


class BackfillTarget(NamedTuple):
    """One conversation of a backfill, with the place at which reading goes on."""

    conversation_id: str
    stage: BackfillStage
    since: int
    unread_until: int
    cursor: str | None = None


class BackfillRun(NamedTuple):
    """Identifies a running backfill. Once that is stopped or replaced, writes that name it do nothing."""

    group_id: str
    home_id: str
    started_at: int


@dataclass(frozen=True, slots=True)
class BackfillProgress:
    """The counts and state of a backfill, for a status report."""

    scope: BackfillScope
    state: BackfillState
    started_at: int
    messages: int  # that were added
    conversations: int  # that have been found so far, without the unreadable
    finished: int  # of those
    read_back_to: int | None  # None while threads are being listed, and at the end
    unreadable: Sequence[str]  # ids


class BackfillRepository(GroupRepository):
    """Starts and stops a group's backfill, and stores each page of messages that it reads."""

    async def progress(self, among: Container[str] | None = None) -> BackfillProgress | None:
        """Return the progress of the latest backfill, if there has been one: in all conversations, or only in some."""

        async def work(tx: Transaction) -> BackfillProgress | None:
            sql = "SELECT home_id, channel_id, since, state, started_at FROM backfills WHERE group_id = :group"
            if not (rows := await tx.fetch(sql)):
                return None
            [(*scope, state, started_at)] = rows
            by_stage: dict[str, list[Row]] = {stage: [] for stage in BackfillStage}
            for stage, conversation_id, messages, until in await tx.fetch(
                """SELECT stage, conversation_id, messages, unread_until FROM backfill_conversations
                   WHERE group_id = :group ORDER BY conversation_id"""
            ):
                if among is None or conversation_id in among:
                    by_stage[stage].append((conversation_id, messages, until))
            reached = max((until for _, _, until in by_stage[BackfillStage.READING]), default=None)
            unreadable = [conversation_id for conversation_id, _, _ in by_stage[BackfillStage.UNREADABLE]]
            return BackfillProgress(
                BackfillScope(*scope),
                BackfillState(state),
                started_at,
                messages=sum(messages for targets in by_stage.values() for _, messages, _ in targets),
                conversations=sum(map(len, by_stage.values())) - len(unreadable),
                finished=len(by_stage[BackfillStage.DONE]),
                read_back_to=None if by_stage[BackfillStage.LISTING] else reached,
                unreadable=unreadable,
            )

        return await self._db.read(work)

    async def start(self, scope: BackfillScope, targets: Sequence[BackfillTarget], now: int) -> None:
        """Start a backfill. A stopped one with the same scope resumes, and any other is replaced."""

        async def work(tx: Transaction) -> None:
            is_resumed = await tx.execute(
                f"""UPDATE backfills SET state = '{BackfillState.RUNNING}'
                    WHERE group_id = :group AND state <> '{BackfillState.DONE}'
                    AND home_id = :home_id AND channel_id = :channel_id AND since = :since""",
                **scope._asdict(),
            )
            obsolete = (
                f"AND stage = '{BackfillStage.UNREADABLE}'" if is_resumed else ""
            )  # the bot may have been let in since
            await tx.execute(f"DELETE FROM backfill_conversations WHERE group_id = :group {obsolete}")
            if not is_resumed:
                await tx.execute("DELETE FROM backfills WHERE group_id = :group")
                await tx.execute(
                    f"""INSERT INTO backfills (group_id, home_id, channel_id, since, started_at, state)
                        VALUES (:group, :home_id, :channel_id, :since, :now, '{BackfillState.RUNNING}')""",
                    now=now,
                    **scope._asdict(),
                )
            await _add_targets(tx, targets)

        await self._db.write(work)

    async def stop(self) -> bool:
        """Stop the backfill, and return whether one was running."""
        sql = f"""UPDATE backfills SET state = '{BackfillState.STOPPED}'
                  WHERE group_id = :group AND state = '{BackfillState.RUNNING}'"""
        return bool(await self._db.execute(sql))

    async def next_target(self, now: int) -> BackfillTarget | None:
        """Pick the next conversation: one with threads to list, or else that with the newest unread messages."""
        rows = await self._db.fetch(
            f"""SELECT conversation_id, stage, since, unread_until, page_cursor FROM backfill_conversations
                WHERE group_id = :group AND {UNFINISHED} AND retry_at <= :now
                ORDER BY stage, unread_until DESC LIMIT 1""",
            now=now,
        )
        return next((BackfillTarget(key, BackfillStage(stage), *rest) for key, stage, *rest in rows), None)

    async def add_targets(self, run: BackfillRun, targets: Sequence[BackfillTarget]) -> bool:
        """Add conversations to a run, and return whether it is still running."""

        async def work(tx: Transaction) -> bool:
            if is_running := await _is_running(tx, run):
                await _add_targets(tx, targets)
            return is_running

        return await self._db.write(work)

    async def advance(
        self, run: BackfillRun, target: BackfillTarget, messages: Sequence[NewMessage] = (), retry_at: int = 0
    ) -> None:
        """Store a page together with where the target now stands, so that a crash can neither skip nor repeat it."""

        async def work(tx: Transaction) -> None:
            if not await _is_running(tx, run):
                return
            outcomes = [await append_message(tx, message) for message in messages]
            await attribute_title(tx, target.conversation_id)
            await tx.execute(
                f"""UPDATE backfill_conversations SET stage = :stage, unread_until = :until, page_cursor = :cursor,
                    messages = messages + :added, retry_at = :retry_at WHERE {HERE}""",
                conversation=target.conversation_id,
                stage=target.stage,
                until=target.unread_until,
                cursor=target.cursor,
                added=sum(each not in (Disposition.DUPLICATE, Disposition.OPTED_OUT) for each in outcomes),
                retry_at=retry_at,
            )

        await self._db.write(work)

    async def finish_if_complete(self, run: BackfillRun) -> None:
        await self._db.execute(
            f"""UPDATE backfills SET state = '{BackfillState.DONE}' WHERE {THIS_RUN}
                AND NOT EXISTS (SELECT 1 FROM backfill_conversations WHERE group_id = :group AND {UNFINISHED})""",
            started_at=run.started_at,
        )


async def _is_running(tx: Transaction, run: BackfillRun) -> bool:
    return bool(await tx.fetch(f"SELECT 1 FROM backfills WHERE {THIS_RUN}", started_at=run.started_at))


async def _add_targets(tx: Transaction, targets: Sequence[BackfillTarget]) -> None:
    await tx.execute_many(
        """INSERT INTO backfill_conversations (group_id, conversation_id, stage, since, unread_until)
           VALUES (:group, :conversation_id, :stage, :since, :unread_until) ON CONFLICT DO NOTHING""",
        [target._asdict() for target in targets],
    )


@dataclass(frozen=True)
class InstallationBackfillRepository:
    """Lists the running backfills of all groups."""

    _db: Database

    async def running(self) -> list[BackfillRun]:
        sql = f"SELECT group_id, home_id, started_at FROM backfills WHERE state = '{BackfillState.RUNNING}'"
        return [BackfillRun(*row) for row in await self._db.fetch(sql)]
