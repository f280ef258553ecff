"""Stores what the bot is to say later: reminders, digests, and prompts with which it starts a conversation."""

import secrets
from collections.abc import Sequence
from dataclasses import asdict, replace

from locales import Refusal
from repositories.audience.predicate import OPERATOR, Audience, SharingMode
from repositories.db.database import Row, Transaction
from repositories.db.scope import GroupRepository, outdate_cache
from repositories.messages.queries import SELECT_MESSAGES, to_message
from repositories.provenance import IN_FORCE, SHOWN, Provenance, add_source, limit_sharing, record_provenance, retire
from repositories.records import SYSTEM_ID, Member, Message
from repositories.work.schedule_records import (
    THE_OWNER,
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
SELECT_SCHEDULES = f"""
    SELECT r.id, r.kind, a.id, a.name, r.trouble, r.due_at, r.zone, r.rule, r.gap, r.is_random, r.phrase,
           r.ends_at, p.conversation_id, r.text, r.attempts, r.sending_since, r.fired_at, r.unheard, p.turn_id,
           r.recipient_id, (SELECT name FROM members WHERE group_id = :group AND id = r.recipient_id),
           r.is_for_everyone {SHOWN_SCHEDULES}
"""
POSTS_HERE = f"{SHOWN_SCHEDULES} AND r.kind = 'post' AND p.conversation_id = :conversation"
THIS_SCHEDULE = "group_id = :group AND id = :id"
ITS_PROVENANCE = f"SELECT provenance_seq FROM schedules WHERE {THIS_SCHEDULE}"


class ScheduleRepository(GroupRepository):
    """Adds, lists, moves and cancels a group's schedules."""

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

    async def shown(self, audience: Audience) -> list[Schedule]:
        """Return the schedules that the audience may see, the soonest first."""
        sql = f"{SELECT_SCHEDULES} AND r.kind <> :post ORDER BY r.due_at"
        return [to_schedule(row) for row in await self._db.fetch(sql, post=ScheduleKind.POST, **audience.params)]

    async def pending_reminders(self, audience: Audience) -> Sequence[Schedule]:
        """Return the reminders that the audience may see, the last set first. Their state of delivery may be stale."""

        async def load() -> Sequence[Schedule]:
            sql = f"{SELECT_SCHEDULES} AND r.kind = :kind ORDER BY p.seq DESC"
            return [
                to_schedule(row) for row in await self._db.fetch(sql, kind=ScheduleKind.REMINDER, **audience.params)
            ]

        return await self._db.cached(("reminders", audience), load)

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
                await tx.execute(
                    f"UPDATE schedules SET fired_at = :at WHERE {THIS_SCHEDULE}", id=new_id, at=old.fired_at
                )
            return new_id

        return await self._db.write(work)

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
    await (retire(tx, [seq], by) if by.turn_id else remove_schedule(tx, schedule.id))
    return SharingMode(sharing)


async def remove_schedule(tx: Transaction, schedule_id: str) -> None:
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
            f"DELETE FROM provenance WHERE seq IN ({ITS_PROVENANCE})",
            id=schedule_id,
        )


def to_schedule(row: Row) -> Schedule:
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
