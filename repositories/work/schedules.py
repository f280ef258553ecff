"""Stores what the bot is to say later: reminders, digests, and prompts with which it starts a conversation."""

import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from locales import Refusal
from repositories.audience.predicate import OPERATOR, Audience, SharingMode
from repositories.db.database import Database, Row, Transaction
from repositories.db.scope import GroupRepository, outdate_cache
from repositories.messages.queries import HERE, SELECT_MESSAGES, insert_message, to_message
from repositories.privacy.consent import add_addressees
from repositories.provenance import IN_FORCE, SHOWN, Provenance, add_source, limit_sharing, record_provenance, retire
from repositories.records import SYSTEM_ID, Member, Message, NewMessage
from repositories.work.schedule_records import (
    THE_OWNER,
    DueSchedule,
    Recipient,
    Schedule,
    ScheduleKind,
    ScheduleMissReason,
    ScheduleQuota,
    ScheduleTiming,
)

ID_LETTERS, ID_LENGTH = "abcdefghjkmnpqrstuvwxyz23456789", 4
SENT_LATELY = 24 * 60 * 60 * 1000  # for so long a reminder that was sent counts against its recipient's quota
MOST_WAITING_POSTS = 50  # in one conversation
SHOWN_SCHEDULES = f"""
    FROM schedules r JOIN provenance p ON p.seq = r.provenance_seq
    JOIN members a ON a.group_id = p.group_id AND a.id = p.author_id
    WHERE r.group_id = :group AND {SHOWN}
"""
SELECT = f"""
    SELECT r.id, r.kind, a.id, a.name, r.trouble, r.due_at, r.zone, r.rule, r.gap, r.is_random, r.phrase,
           r.ends_at, p.conversation_id, r.text, r.attempts, r.sending_since, r.fired_at, r.unheard, p.turn_id,
           r.recipient_id, (SELECT name FROM members WHERE group_id = :group AND id = r.recipient_id),
           r.is_for_everyone {SHOWN_SCHEDULES}
"""
POSTS_HERE = f"{SHOWN_SCHEDULES} AND r.kind = 'post' AND p.conversation_id = :conversation"
THIS = "group_id = :group AND id = :id"
THIS_OCCURRENCE = f"{THIS} AND due_at = :due"  # so that a process which was overtaken changes nothing


class ScheduleRepository(GroupRepository):
    """Adds and lists a group's schedules, and records each step of sending one."""

    async def add(
        self,
        kind: ScheduleKind,
        text: str,
        timing: ScheduleTiming,
        provenance: Provenance,
        quota: ScheduleQuota,
        recipient: Recipient = THE_OWNER,
    ) -> str:
        """Add a schedule and return its id, or raise `Refusal`. A turn repeated after a crash gets the same id."""

        async def work(tx: Transaction) -> str:
            for (earlier,) in await tx.fetch(
                f"""SELECT r.id {SHOWN_SCHEDULES} AND p.turn_id = :turn AND r.text = :text AND r.phrase = :phrase
                    AND a.id = :owner AND COALESCE(r.recipient_id, '') = :recipient
                    AND r.is_for_everyone = :everyone""",
                owner=provenance.author.id,
                recipient=recipient.member.id if recipient.member else "",
                everyone=int(recipient.is_everyone),
                turn=provenance.turn_id,
                text=text,
                phrase=timing.phrase,
                **OPERATOR.params,
            ):
                return str(earlier)
            await _require_room(tx, kind, provenance.author, quota)
            if kind is ScheduleKind.DIGEST:
                await _require_no_digest_at(tx, provenance.conversation_id, timing)
            if recipient.member:
                await _require_room_for(tx, recipient.member, provenance, quota)
            return await _insert(tx, await record_provenance(tx, provenance), kind, text, timing, recipient)

        return await self._db.write(work)

    async def add_posts(self, texts: Sequence[str], provenance: Provenance) -> None:
        """Queue messages to be sent now, in this order. Raises `Refusal`."""

        async def work(tx: Transaction) -> None:
            [(waiting,)] = await tx.fetch(
                f"SELECT COUNT(*) {POSTS_HERE}", conversation=provenance.conversation_id, **OPERATOR.params
            )
            if waiting + len(texts) > MOST_WAITING_POSTS:
                raise Refusal("plugins.too_many_posts", most=MOST_WAITING_POSTS)
            for text in texts:
                seq = await record_provenance(tx, provenance)
                await _insert(tx, seq, ScheduleKind.POST, text, ScheduleTiming(provenance.at, "UTC"), THE_OWNER)

        await self._db.write(work)

    async def earlier_post_wakes_at(self, post: Schedule) -> int | None:
        """When the posts ahead of this one in its conversation are next tried. None if there are none."""
        [(wake_at,)] = await self._db.fetch(
            f"SELECT MAX(r.wake_at) {POSTS_HERE} AND p.seq < (SELECT provenance_seq FROM schedules WHERE {THIS})",
            conversation=post.conversation_id,
            id=post.id,
            **OPERATOR.params,
        )
        return None if wake_at is None else int(wake_at)

    async def shown(self, audience: Audience) -> list[Schedule]:
        """Return the schedules that the audience may see, the soonest first."""
        sql = f"{SELECT} AND r.kind <> :post ORDER BY r.due_at"
        return [_to_schedule(row) for row in await self._db.fetch(sql, post=ScheduleKind.POST, **audience.params)]

    async def pending_reminders(self, audience: Audience) -> Sequence[Schedule]:
        """Return the reminders that the audience may see, the last set first. Their state of delivery may be stale."""

        async def load() -> Sequence[Schedule]:
            sql = f"{SELECT} AND r.kind = :kind ORDER BY p.seq DESC"
            return [
                _to_schedule(row) for row in await self._db.fetch(sql, kind=ScheduleKind.REMINDER, **audience.params)
            ]

        return await self._db.cached(("reminders", audience), load)

    async def remove(self, schedule_id: str) -> None:
        await self._db.write(lambda tx: _remove(tx, schedule_id))

    async def cancel(self, schedule: Schedule, by: Provenance) -> None:
        """Cancel a schedule. If a turn does so, it comes back when that turn is swiped away. Raises `Refusal`."""
        await self._db.write(lambda tx: _cancel(tx, schedule, by))

    async def move(self, old: Schedule, timing: ScheduleTiming, by: Provenance, quota: ScheduleQuota) -> str:
        """Replace a schedule with one at another time, and return the new id. A swipe undoes it as it does `cancel`."""

        async def work(tx: Transaction) -> str:
            sharing = await _cancel(tx, old, by)
            provenance = replace(by, conversation_id=old.conversation_id, author=old.owner)
            if (member := old.recipient.member) and member.id != by.author.id:
                await _require_room_for(tx, member, provenance, quota)
            if old.kind is ScheduleKind.DIGEST:
                await _require_no_digest_at(tx, old.conversation_id, timing)
            await limit_sharing(tx, seq := await record_provenance(tx, provenance), sharing)
            new_id = await _insert(tx, seq, old.kind, old.text, timing, old.recipient)
            if old.kind is not ScheduleKind.REMINDER:  # a digest goes on from its last post
                await tx.execute(f"UPDATE schedules SET fired_at = :at WHERE {THIS}", id=new_id, at=old.fired_at)
            return new_id

        return await self._db.write(work)

    async def claim(self, schedule_id: str, now: int, until: int) -> Schedule | None:
        """Lease a due schedule, so that no other process takes it. One that has just been hidden is not returned."""

        async def work(tx: Transaction) -> Schedule | None:
            due = f"SELECT provenance_seq FROM schedules WHERE {THIS} AND wake_at <= :now {tx.dialect.skip_locked}"
            if not await tx.execute(
                f"UPDATE schedules SET wake_at = :until, window_after = NULL WHERE provenance_seq IN ({due})",
                id=schedule_id,
                now=now,
                until=until,
            ):
                return None
            rows = await tx.fetch(f"{SELECT} AND r.id = :id", id=schedule_id, **OPERATOR.params)
            return _to_schedule(rows[0]) if rows else None

        return await self._db.write(work)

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
                await _remove(tx, schedule.id)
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

    async def note_behind(self, reply: Message) -> Message | None:
        """The scheduled note that this message of the bot's answered."""
        rows = await self._db.fetch(
            f"""{SELECT_MESSAGES} WHERE m.group_id = :group AND m.author_id = :system AND m.seq IN (
                    SELECT t.message_seq FROM triggers t JOIN turns ON turns.id = t.turn_id
                    WHERE turns.message_seq = :seq)""",
            system=SYSTEM_ID,
            seq=reply.seq,
        )
        return to_message(rows[0]) if rows else None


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


async def _require_room(tx: Transaction, kind: ScheduleKind, member: Member, quota: ScheduleQuota) -> None:
    [(everyones, theirs)] = await tx.fetch(
        f"SELECT COUNT(*), COUNT(CASE WHEN a.id = :member THEN 1 END) {SHOWN_SCHEDULES} AND r.kind = :kind",
        member=member.id,
        kind=kind,
        **OPERATOR.params,
    )
    if everyones >= quota.of_a_group:
        raise Refusal(f"reminders.group_full.{kind}", most=quota.of_a_group)
    if theirs >= quota.of_a_member:
        raise Refusal("reminders.member_full", most=quota.of_a_member)


async def _require_room_for(tx: Transaction, recipient: Member, by: Provenance, quota: ScheduleQuota) -> None:
    [(from_all, from_them)] = await tx.fetch(
        f"""SELECT COUNT(*), COUNT(CASE WHEN p.author_id = :owner THEN 1 END)
            FROM schedules s JOIN provenance p ON p.seq = s.provenance_seq
            WHERE s.group_id = :group AND s.recipient_id = :recipient AND (s.fired_at > :lately OR {IN_FORCE})""",
        owner=by.author.id,
        recipient=recipient.id,
        lately=by.at - SENT_LATELY,
        horizon=OPERATOR.horizon,
    )
    if from_them >= quota.for_another:
        raise Refusal("reminders.who.enough_from_you", most=quota.for_another)
    if from_all >= quota.from_others:
        raise Refusal("reminders.who.enough", most=quota.from_others)


async def _require_no_digest_at(tx: Transaction, conversation_id: str, timing: ScheduleTiming) -> None:
    for other, rule in await tx.fetch(
        f"""SELECT r.id, r.rule {SHOWN_SCHEDULES} AND r.kind = :kind AND p.conversation_id = :conversation
            AND r.due_at = :due AND r.gap = :gap""",
        kind=ScheduleKind.DIGEST,
        conversation=conversation_id,
        due=timing.due_at,
        gap=timing.gap,
        **OPERATOR.params,
    ):
        if rule.partition("RRULE")[2] == timing.rule.partition("RRULE")[2]:  # whichever day each was set on
            raise Refusal("digest.same_time", id=other)


async def _insert(
    tx: Transaction, seq: int, kind: ScheduleKind, text: str, timing: ScheduleTiming, recipient: Recipient
) -> str:
    outdate_cache(tx)
    if recipient.member:
        await add_source(tx, seq, recipient.member)
    while True:
        for (new_id,) in await tx.fetch(
            """INSERT INTO schedules (provenance_seq, group_id, id, kind, text, due_at, zone, rule, gap, is_random,
                                      phrase, ends_at, wake_at, recipient_id, is_for_everyone)
               VALUES (:seq, :group, :id, :kind, :text, :due_at, :zone, :rule, :gap, :is_random,
                       :phrase, :ends_at, :due_at, :recipient, :everyone)
               ON CONFLICT (group_id, id) DO NOTHING RETURNING id""",
            seq=seq,
            id="".join(secrets.choice(ID_LETTERS) for _ in range(ID_LENGTH)),
            kind=kind,
            text=text,
            recipient=recipient.member and recipient.member.id,
            everyone=int(recipient.is_everyone),
            **asdict(timing) | {"is_random": int(timing.is_random)},
        ):
            return str(new_id)


async def _cancel(tx: Transaction, schedule: Schedule, by: Provenance) -> SharingMode:
    """Return how far the schedule was shared."""
    rows = await tx.fetch(
        f"SELECT p.seq, p.sharing {SHOWN_SCHEDULES} AND r.id = :id", id=schedule.id, **OPERATOR.params
    )
    if not rows:
        raise Refusal("reminders.unknown")
    [(seq, sharing)] = rows
    outdate_cache(tx)
    await (retire(tx, [seq], by) if by.turn_id else _remove(tx, schedule.id))
    return SharingMode(sharing)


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
            f"UPDATE provenance SET turn_id = NULL WHERE seq IN (SELECT provenance_seq FROM schedules WHERE {THIS})",
            id=posted.id,
        )


async def _remove(tx: Transaction, schedule_id: str) -> None:
    """Delete a schedule. One that has pinged another member is only retired, so that it still counts for a while."""
    outdate_cache(tx)
    if not await tx.execute(
        """INSERT INTO retirements (group_id, provenance_seq, member_id, retired_at)
           SELECT s.group_id, p.seq, p.author_id, s.fired_at
           FROM schedules s JOIN provenance p ON p.seq = s.provenance_seq
           WHERE s.group_id = :group AND s.id = :id AND s.recipient_id IS NOT NULL AND s.fired_at > 0""",
        id=schedule_id,
    ):
        await tx.execute(
            f"DELETE FROM provenance WHERE seq IN (SELECT provenance_seq FROM schedules WHERE {THIS})", id=schedule_id
        )


def _occurrence(schedule: Schedule) -> dict[str, object]:
    return {"id": schedule.id, "due": schedule.timing.due_at}


def _to_schedule(row: Row) -> Schedule:
    schedule_id, kind, owner_id, name, miss_reason, due_at, zone, rule, gap, is_random, phrase, ends_at, *rest = row
    *rest, recipient_id, recipient_name, is_everyone = rest
    recipient = Recipient(recipient_id and Member(recipient_id, recipient_name or ""), bool(is_everyone))
    timing = ScheduleTiming(due_at, zone, rule, gap, bool(is_random), phrase, ends_at)
    return Schedule(
        schedule_id,
        ScheduleKind(kind),
        Member(owner_id, name),
        miss_reason and ScheduleMissReason(miss_reason),
        timing,
        recipient,
        *rest,
    )
