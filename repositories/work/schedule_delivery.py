"""Finds the schedules that are due, and records the sending of each occurrence so that none is lost or doubled."""

from dataclasses import dataclass, replace

from repositories.audience.predicate import OPERATOR
from repositories.db.database import Database, Transaction
from repositories.db.scope import GroupRepository, outdate_cache
from repositories.messages.queries import HERE, insert_message
from repositories.privacy.consent import add_addressees
from repositories.provenance import IN_FORCE
from repositories.records import NewMessage
from repositories.work.schedule_records import (
    DueSchedule,
    Schedule,
    ScheduleMissReason,
)
from repositories.work.schedules import (
    ITS_PROVENANCE,
    POSTS_HERE,
    SELECT_SCHEDULES,
    THIS_SCHEDULE,
    remove_schedule,
    to_schedule,
)

THIS_OCCURRENCE = f"{THIS_SCHEDULE} AND due_at = :due"  # so that a process which was overtaken changes nothing


class ScheduleDeliveryRepository(GroupRepository):
    """Claims a group's due schedules, and records each step of sending one."""

    async def claim(self, schedule_id: str, now: int, until: int) -> Schedule | None:
        """Lease a due schedule, so that no other process takes it. One that has just been hidden is not returned."""

        async def work(tx: Transaction) -> Schedule | None:
            due = f"{ITS_PROVENANCE} AND wake_at <= :now {tx.dialect.skip_locked}"
            if not await tx.execute(
                f"UPDATE schedules SET wake_at = :until, window_after = NULL WHERE provenance_seq IN ({due})",
                id=schedule_id,
                now=now,
                until=until,
            ):
                return None
            rows = await tx.fetch(f"{SELECT_SCHEDULES} AND r.id = :id", id=schedule_id, **OPERATOR.params)
            return to_schedule(rows[0]) if rows else None

        return await self._db.write(work)

    async def earlier_post_wakes_at(self, post: Schedule) -> int | None:
        """When the posts ahead of this one in its conversation are next tried. None if there are none."""
        [(wake_at,)] = await self._db.fetch(
            f"SELECT MAX(r.wake_at) {POSTS_HERE} AND p.seq < ({ITS_PROVENANCE})",
            conversation=post.conversation_id,
            id=post.id,
            **OPERATOR.params,
        )
        return None if wake_at is None else int(wake_at)

    async def begin_send(self, schedule: Schedule, now: int) -> bool:
        """Record that sending begins. False if it was cancelled, or another process began, since the claim."""
        return bool(
            await self._db.execute(
                f"""UPDATE schedules SET sending_since = COALESCE(sending_since, :now)
                    WHERE {THIS_OCCURRENCE} AND COALESCE(sending_since, 0) = :known
                    AND EXISTS (SELECT 1 FROM provenance p WHERE p.seq = schedules.provenance_seq AND {IN_FORCE})""",
                horizon=OPERATOR.horizon,
                now=now,
                known=schedule.sending_since or 0,
                **_occurrence(schedule),
            )
        )

    async def postpone(
        self, schedule: Schedule, until: int, miss_reason: ScheduleMissReason | None, *, in_doubt: bool = False
    ) -> None:
        """Try this occurrence again later.

        `in_doubt` says that the send just begun may have gone out. Such a doubt from an earlier try stays.
        """
        await self._db.execute(
            f"""UPDATE schedules SET wake_at = :until, trouble = :trouble,
                attempts = CASE WHEN trouble = :trouble THEN attempts + 1 ELSE 1 END,
                sending_since = CASE WHEN :in_doubt = 1 THEN sending_since END WHERE {THIS_OCCURRENCE}""",
            until=until,
            trouble=miss_reason,
            in_doubt=int(in_doubt or bool(schedule.sending_since)),
            **_occurrence(schedule),
        )

    async def hold(self, schedule: Schedule, window_after: int) -> None:
        """Keep this occurrence back until the chat opens a reply window after `window_after`."""
        await self._db.execute(
            f"""UPDATE schedules SET wake_at = due_at, window_after = :after, trouble = :trouble
                WHERE {THIS_OCCURRENCE}""",
            after=window_after,
            trouble=ScheduleMissReason.WINDOW,
            **_occurrence(schedule),
        )

    async def move_on(
        self,
        schedule: Schedule,
        next_at: int | None,
        *,
        miss_reason: ScheduleMissReason | None = None,
        sent: NewMessage | None = None,
    ) -> None:
        """End this occurrence, and without a next one the schedule. `sent` joins the timeline in the same step."""

        async def work(tx: Transaction) -> None:
            if sent:
                await insert_message(tx, replace(sent, addressee_ids=schedule.party_ids))
                for (seq,) in await tx.fetch(  # it may be there already, out of the platform's history
                    f"UPDATE messages SET rule = :rule WHERE {HERE} AND platform_id = :id RETURNING seq",
                    rule=sent.verdict.rule,
                    conversation=sent.conversation_id,
                    id=sent.platform_id,
                ):
                    await add_addressees(tx, seq, schedule.party_ids)
                await _make_move_final(tx, schedule)
            fired_at = sent.sent_at if sent and schedule.recipient.member else schedule.fired_at
            await tx.execute(
                f"UPDATE schedules SET fired_at = :at WHERE {THIS_OCCURRENCE}", at=fired_at, **_occurrence(schedule)
            )
            outdate_cache(tx)
            if next_at is None:
                await remove_schedule(tx, schedule.id)
                return
            await tx.execute(
                f"""UPDATE schedules SET due_at = :next, wake_at = :next, attempts = 0, sending_since = NULL,
                    trouble = :trouble, unheard = :unheard WHERE {THIS_OCCURRENCE}""",
                next=next_at,
                trouble=miss_reason,
                unheard=schedule.unheard,
                **_occurrence(schedule),
            )

        await self._db.write(work)

    async def remove(self, schedule_id: str) -> None:
        await self._db.write(lambda tx: remove_schedule(tx, schedule_id))


@dataclass(frozen=True)
class InstallationDueScheduleRepository:
    """Lists the schedules of all groups that will soon be due."""

    _db: Database

    async def due_before(self, before: int) -> list[DueSchedule]:
        """Return them the soonest first, without those that are hidden or wait for a reply window."""
        rows = await self._db.fetch(
            f"""SELECT r.wake_at, r.group_id, r.id, c.id, c.home_id, c.is_direct
               FROM schedules r JOIN provenance p ON p.seq = r.provenance_seq
               JOIN conversations c ON c.group_id = r.group_id AND c.id = p.conversation_id
               JOIN members a ON a.group_id = r.group_id AND a.id = p.author_id AND a.opted_out = 0
               WHERE r.wake_at <= :before AND {IN_FORCE} AND NOT EXISTS (
                   SELECT 1 FROM members WHERE group_id = r.group_id AND id = r.recipient_id AND opted_out = 1)
               AND (r.window_after IS NULL OR EXISTS (
                   SELECT 1 FROM reply_windows w WHERE w.conversation_id = c.id AND w.opened_at > r.window_after))
               ORDER BY r.wake_at, p.seq""",
            before=before,
            horizon=OPERATOR.horizon,
        )
        return [DueSchedule(*row) for row in rows]


async def _make_move_final(tx: Transaction, posted: Schedule) -> None:
    """Detach a move from its turn. A swipe would otherwise bring the old schedule back, to be posted a second time."""
    if posted.turn_id and await tx.execute(
        """UPDATE retirements SET turn_id = NULL WHERE group_id = :group AND turn_id = :turn AND provenance_seq IN (
               SELECT provenance_seq FROM schedules WHERE group_id = :group AND kind = :kind AND text = :text)""",
        turn=posted.turn_id,
        kind=posted.kind,
        text=posted.text,
    ):
        await tx.execute(
            f"UPDATE provenance SET turn_id = NULL WHERE seq IN ({ITS_PROVENANCE})",
            id=posted.id,
        )


def _occurrence(schedule: Schedule) -> dict[str, object]:
    return {"id": schedule.id, "due": schedule.timing.due_at}
