"""Stores a group's members: their consent and preferences, what is kept about each, and its erasure."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from locales import Refusal
from repositories.audience.predicate import Audience, visible
from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.tallies import erase_reactions, recount_votes_of
from repositories.messages.timeline import delete_for_good
from repositories.privacy.consent import add_as_source, any_refuses, presume_addressees, unerased
from repositories.privacy.erasures import request_erasure
from repositories.records import TITLE, AuthorKind, Member

ERASED_AT_ONCE = 2000  # so that other groups' writes get their turn
STILL_EDITABLE = 60 * 60 * 1000
ADDRESSED_TO_THEM = "SELECT message_seq FROM addressees WHERE group_id = :group AND member_id = :member"
IS_THEIRS = f"m.group_id = :group AND (m.author_id = :member OR m.seq IN ({ADDRESSED_TO_THEM}))"
# Of a message `m` that is erased. Its time alone would not keep it out: a platform gives a reply a later time than we
# do, may give the member's next message the same time as the last, and an edit a newer one than its own.
NEEDS_A_TOMBSTONE = f"""m.sent_at >= :editable_from OR m.rule = '{TITLE}'
    OR EXISTS (SELECT 1 FROM addressees WHERE message_seq = m.seq)"""
THEIR_PROVENANCE = """
    SELECT provenance_seq FROM provenance_sources WHERE group_id = :group AND author_id = :member
    UNION SELECT provenance_seq FROM facts WHERE group_id = :group AND :member IN (subject_id, speaker_id)
    UNION SELECT provenance_seq FROM nicknames WHERE group_id = :group AND member_id = :member
"""
DERIVED = """
    SELECT provenance_seq, 'fact' AS kind, text FROM facts WHERE group_id = :group
    UNION ALL SELECT provenance_seq, 'note', key || ': ' || value FROM notes WHERE group_id = :group
    UNION ALL SELECT provenance_seq, 'part', part || ': ' || value FROM working_parts WHERE group_id = :group
    UNION ALL SELECT provenance_seq, 'reminder', text FROM schedules WHERE group_id = :group
    UNION ALL SELECT provenance_seq, 'recap', text FROM recaps WHERE group_id = :group
    UNION ALL SELECT provenance_seq, 'appearance', tags FROM appearances WHERE group_id = :group
    UNION ALL SELECT provenance_seq, 'nickname', name FROM nicknames WHERE group_id = :group
    UNION ALL SELECT provenance_seq, 'lesson', reason FROM conditioning WHERE group_id = :group
"""
THEIR_ITEMS = f"""
    SELECT 0 AS rank, derived.kind, derived.text, p.created_at AS at, p.conversation_id, p.sharing, p.access
    FROM provenance p JOIN ({DERIVED}) derived ON derived.provenance_seq = p.seq
    WHERE p.seq IN ({THEIR_PROVENANCE}) AND NOT EXISTS (
        SELECT 1 FROM provenance_sources s JOIN members other ON other.group_id = s.group_id AND other.id = s.author_id
        WHERE s.provenance_seq = p.seq AND other.opted_out = 1 AND other.id <> :member)
    UNION ALL
    SELECT 0, 'zone', zone, zone_set_at, :here, 1, NULL FROM members
    WHERE group_id = :group AND id = :member AND zone IS NOT NULL
    UNION ALL
    SELECT 0, CASE WHEN name LIKE '@%' THEN 'username' ELSE 'former_name' END, name, replaced_at, :here, 1, NULL
    FROM former_names WHERE group_id = :group AND member_id = :member
    UNION ALL
    SELECT 0, 'plugin', plugin || ', ' || key || ': ' || value, 0, conversation_id, sharing, NULL FROM plugin_data
    WHERE group_id = :group AND member_id = :member
    UNION ALL
    SELECT 0, 'scene', name, opened_at, conversation_id, -1, NULL FROM scenes
    WHERE group_id = :group AND named_by = :member
    UNION ALL
    SELECT 0, 'spotlight', COALESCE(p.name, s.persona_id), 0, s.conversation_id, -1, NULL FROM spotlights s
    LEFT JOIN personas p ON p.group_id = s.group_id AND p.id = s.persona_id
    WHERE s.group_id = :group AND s.member_id = :member
    UNION ALL
    SELECT 0, 'character', name || CASE WHEN description = '' THEN '' ELSE ': ' || description END, set_at,
           conversation_id, -1, NULL FROM player_characters
    WHERE group_id = :group AND member_id = :member AND name <> ''
    UNION ALL
    SELECT 0, 'access', feature, 0, :here, 1, NULL FROM access_rules WHERE group_id = :group AND subject_id = :member
    UNION ALL
    SELECT 0, 'key', name || '/' || model, added_at, :here, 1, NULL FROM model_keys
    WHERE group_id = :group AND member_id = :member
    UNION ALL
    SELECT 0, 'spending', purpose, 0, :here, 1, NULL FROM charges
    WHERE group_id = :group AND member_id = :member GROUP BY purpose
    UNION ALL
    SELECT 1, 'document', name, added_at, conversation_id, sharing, access FROM documents
    WHERE group_id = :group AND uploader_id = :member
    UNION ALL
    SELECT 2, 'recap', r.text, m.sent_at, m.conversation_id, m.sharing, NULL
    FROM message_recaps r JOIN messages m ON m.seq = r.message_seq
    WHERE r.group_id = :group AND r.text <> '' AND :member IN (m.author_id, r.editor_id) AND NOT EXISTS (
        SELECT 1 FROM members WHERE group_id = :group AND id IN (m.author_id, r.editor_id) AND id <> :member
        AND opted_out = 1)
    UNION ALL
    SELECT 2, 'summary', '', s.first_at, s.conversation_id, -1, NULL FROM period_summaries s
    WHERE s.group_id = :group AND EXISTS (
        SELECT 1 FROM messages m WHERE m.group_id = :group AND m.conversation_id = s.conversation_id
        AND m.sent_at BETWEEN s.first_at AND s.last_at AND m.author_id = :member)
    UNION ALL
    SELECT 2, 'data', d.namespace || ': ' || SUBSTR(d.entries, 1, 200), m.sent_at, m.conversation_id, m.sharing, NULL
    FROM messages m JOIN message_data d ON d.message_seq = m.seq
    WHERE m.group_id = :group AND m.author_id = :member AND d.entries <> '{{}}'
    UNION ALL
    SELECT 2, r.kind, CASE WHEN r.kind = 'emoji' THEN r.choice ELSE '' END, r.reacted_at, m.conversation_id, m.sharing,
           NULL
    FROM reactions r JOIN messages m ON m.seq = r.message_seq
    WHERE r.group_id = :group AND r.member_id = :member AND r.weight > 0
    UNION ALL
    SELECT 2, 'message', text, sent_at, conversation_id, sharing, NULL FROM messages
    WHERE group_id = :group AND author_id = :member
    UNION ALL
    SELECT 2, 'reply', text, sent_at, conversation_id, sharing, NULL FROM messages m
    WHERE seq IN ({ADDRESSED_TO_THEM}) AND text <> '' AND NOT EXISTS (
        SELECT 1 FROM addressees t JOIN members other ON other.group_id = t.group_id AND other.id = t.member_id
        WHERE t.message_seq = m.seq AND other.opted_out = 1 AND other.id <> :member)
"""
IS_SHOWN = visible("item", keeps_access=True)


class MemberConsent(NamedTuple):
    """When a member opted out, opted in and was erased. `repositories.privacy.consent` explains the rule."""

    opted_out: int = 0
    opted_at: int = 0
    opted_in_at: int = 0
    erased_at: int = 0

    def refuses(self, sent_at: int) -> bool:
        """Whether a message of this time may not be stored."""
        return self.withholds(sent_at) or sent_at < self.opted_in_at

    def withholds(self, made_at: int) -> bool:
        """Whether anything of this time is hidden or erased."""
        return bool(self.opted_out or (self.erased_at and made_at <= self.erased_at))


class MemberDataItem(NamedTuple):
    """One thing that is stored about a member, as `/privacy view` lists it."""

    kind: str  # its text is `commands.privacy.view.item.<kind>`
    text: str
    at: int


@dataclass(frozen=True)
class MemberData:
    """A summary of what is stored about a member: their name, and how many items can and cannot be shown here."""

    name: str | None
    shown: int
    withheld: int  # in conversations that this audience may not see


class _ErasedMessage(NamedTuple):
    seq: int
    conversation_id: str
    platform_id: str
    needs_a_tombstone: bool


class MemberRepository(GroupRepository):
    """Keeps members' consent, time zone and language, and lists or erases all that is stored about one."""

    async def consenting(self) -> list[Member]:
        rows = await self._db.fetch(
            "SELECT id, name FROM members WHERE group_id = :group AND kind = :person AND opted_out = 0 AND name <> ''",
            person=AuthorKind.PERSON,
        )
        return [Member(*row) for row in rows]

    async def opted_out(self) -> list[Member]:
        rows = await self._db.fetch("SELECT id, name FROM members WHERE group_id = :group AND opted_out = 1")
        return [Member(*row) for row in rows]

    async def has_opted_out(self, member: Member) -> bool:
        sql = "SELECT 1 FROM members WHERE group_id = :group AND id = :id AND opted_out = 1"
        return bool(await self._db.fetch(sql, id=member.id))

    async def refuses(self, member: Member, sent_at: int) -> bool:
        """Whether the member's privacy choices keep a message of that time from being stored."""
        return await self._db.read(lambda tx: any_refuses(tx, [member.id], sent_at))

    async def opt_out(self, member: Member, at: int) -> None:
        async def work(tx: Transaction) -> None:
            await _enrol(tx, member)
            await tx.execute(
                "UPDATE members SET opted_out = 1, opted_at = :at WHERE group_id = :group AND id = :id",
                id=member.id,
                at=at,
            )
            await presume_addressees(tx)
            await add_as_source(tx, member.id)
            await recount_votes_of(tx, member.id)

        await self._db.write_cached(work)

    async def opt_in(self, member: Member, at: int) -> None:
        """End an opt-out. What they said meanwhile stays out, even if the platform's history is read later."""
        sql = """UPDATE members SET opted_out = 0, opted_in_at = :at
                 WHERE group_id = :group AND id = :id AND opted_out = 1 AND opted_at <= :at"""

        async def work(tx: Transaction) -> None:
            await tx.execute(sql, id=member.id, at=at)
            await recount_votes_of(tx, member.id)

        await self._db.write_cached(work)

    async def adopt(self, member: Member, consent: MemberConsent) -> None:
        """Take over a member's consent from another database, as far as it is newer."""
        sql = f"SELECT {', '.join(MemberConsent._fields)} FROM members WHERE group_id = :group AND id = :id"
        rows = await self._db.fetch(sql, id=member.id)
        known = MemberConsent(*rows[0]) if rows else MemberConsent()
        if consent.erased_at > known.erased_at:
            await self.request_erasure(member, consent.erased_at + 1)
        if consent.opted_in_at > max(known.opted_in_at, known.opted_at):
            await self.opt_out(member, min(consent.opted_at, consent.opted_in_at))
            await self.opt_in(member, consent.opted_in_at)
        if consent.opted_out and consent.opted_at >= max(known.opted_in_at, known.opted_at):
            await self.opt_out(member, consent.opted_at)

    async def zone(self, member: Member) -> str | None:
        """The time zone that they have chosen."""
        rows = await self._db.fetch("SELECT zone FROM members WHERE group_id = :group AND id = :id", id=member.id)
        return rows[0][0] if rows else None

    async def set_zone(self, member: Member, zone: str | None, at: int) -> None:
        """Store a member's time zone. Raises `Refusal` if they have opted out."""
        await self._db.write(lambda tx: _keep_choice(tx, member, "zone", zone, at))

    async def languages(self) -> dict[str, str]:
        """Return the chosen languages by member id."""

        async def load() -> dict[str, str]:
            sql = "SELECT id, language FROM members WHERE group_id = :group AND language IS NOT NULL"
            return {row[0]: row[1] for row in await self._db.fetch(sql)}

        return await self._db.cached("languages", load)

    async def set_language(self, member: Member, language: str | None, at: int) -> None:
        """Store a member's language. Raises `Refusal` if they have opted out."""
        await self._db.write_cached(lambda tx: _keep_choice(tx, member, "language", language, at))

    async def data_summary(self, member: Member, audience: Audience) -> MemberData:
        async def work(tx: Transaction) -> MemberData:
            names = await tx.fetch("SELECT name FROM members WHERE group_id = :group AND id = :id", id=member.id)
            [(total, shown)] = await tx.fetch(
                f"SELECT COUNT(*), COUNT(CASE WHEN {IS_SHOWN} THEN 1 END) FROM ({THEIR_ITEMS}) item",
                member=member.id,
                **audience.params,
            )
            return MemberData(names[0][0] if names else None, shown, total - shown)

        return await self._db.read(work)

    async def data_items(self, member: Member, audience: Audience, offset: int, limit: int) -> list[MemberDataItem]:
        """Return a page of what is stored about a member. They see it even while opted out."""
        rows = await self._db.fetch(
            f"""SELECT kind, text, at FROM ({THEIR_ITEMS}) item WHERE {IS_SHOWN}
                ORDER BY rank, at DESC LIMIT :limit OFFSET :offset""",
            member=member.id,
            offset=offset,
            limit=limit,
            **audience.params,
        )
        return [MemberDataItem(*row) for row in rows]

    async def request_erasure(self, member: Member, now: int) -> int:
        """Record the request, delete all but their messages, and hide those, in one transaction.

        The messages may be many, and are left to `delete_erased`. Return how many items there are in all.
        """
        [(messages,)] = await self._db.fetch(f"SELECT COUNT(*) FROM messages m WHERE {IS_THEIRS}", member=member.id)

        async def work(tx: Transaction) -> int:
            await _enrol(tx, member)
            await tx.execute(
                """UPDATE members SET name = '', named_at = 0, zone = NULL, zone_set_at = 0, language = NULL,
                       language_set_at = 0, erased_at = CASE WHEN erased_at < :until THEN :until ELSE erased_at END
                   WHERE group_id = :group AND id = :member""",
                member=member.id,
                until=now - 1,
            )
            await presume_addressees(tx)
            await add_as_source(tx, member.id)
            await _withdraw_turns(tx, member)
            items = await _delete_items(tx, member) + await erase_reactions(tx, member.id)
            documents = await tx.fetch(
                "DELETE FROM documents WHERE group_id = :group AND uploader_id = :member RETURNING id", member=member.id
            )
            # `erased_at` hides neither a later message, nor a title where it is a thread's name.
            unhidden = f"{IS_THEIRS} AND (m.sent_at >= :since OR m.rule = '{TITLE}')"
            await _delete(tx, await _find(tx, unhidden, now, since=now, member=member.id))
            await request_erasure(tx, now, [document_id for (document_id,) in documents])
            return items + len(documents)

        return int(messages) + await self._db.write_cached(work)

    async def delete_erased(self, requested_at: int) -> None:
        """Delete the messages that erasures have hidden."""
        erased = await self._db.read(lambda tx: _find(tx, f"m.group_id = :group AND NOT {unerased('m')}", requested_at))
        for start in range(0, len(erased), ERASED_AT_ONCE):
            await self._db.write_cached(partial(_delete, messages=erased[start : start + ERASED_AT_ONCE]))


async def _withdraw_turns(tx: Transaction, member: Member) -> None:
    """Withdraw the turns that are answering the member just now, so that those store no more text."""
    turns = await tx.fetch(
        f"""UPDATE turns SET is_withdrawn = 1, text = '' WHERE group_id = :group AND finished_at IS NULL AND EXISTS (
                SELECT 1 FROM messages m WHERE {IS_THEIRS} AND m.seq IN (
                    SELECT message_seq FROM triggers WHERE turn_id = COALESCE(turns.lead_id, turns.id)
                    UNION SELECT turns.message_seq))
            RETURNING id""",
        member=member.id,
    )
    rows = [{"turn": turn_id} for (turn_id,) in turns]
    await tx.execute_many("DELETE FROM tool_effects WHERE group_id = :group AND turn_id = :turn", rows)


async def _delete_items(tx: Transaction, member: Member) -> int:
    await tx.execute("DELETE FROM reasonings WHERE group_id = :group")  # any of it may be about them
    # The bill stays whole, and their budget is counted from sums that do not name them.
    await tx.execute(
        "UPDATE charges SET member_id = '' WHERE group_id = :group AND member_id = :member", member=member.id
    )
    await tx.execute(
        """UPDATE turns SET direction = '', director_id = NULL
           WHERE group_id = :group AND finished_at IS NULL AND director_id = :member""",
        member=member.id,
    )
    deletions = (
        "DELETE FROM redos WHERE group_id = :group AND member_id = :member",
        "DELETE FROM model_keys WHERE group_id = :group AND member_id = :member",
        f"DELETE FROM provenance WHERE seq IN ({THEIR_PROVENANCE})",
        "DELETE FROM dashboard_sessions WHERE group_id = :group AND member_id = :member",
        "DELETE FROM former_names WHERE group_id = :group AND member_id = :member",
        "DELETE FROM player_characters WHERE group_id = :group AND member_id = :member",
        "DELETE FROM spotlights WHERE group_id = :group AND member_id = :member",
        "DELETE FROM plugin_data WHERE group_id = :group AND member_id = :member",
        "DELETE FROM message_recaps WHERE group_id = :group AND editor_id = :member",
        "UPDATE scenes SET name = '', named_by = NULL WHERE group_id = :group AND named_by = :member",
    )
    return sum([await tx.execute(sql, member=member.id) for sql in deletions])


async def _find(tx: Transaction, which: str, now: int, **params: object) -> list[_ErasedMessage]:
    rows = await tx.fetch(
        f"SELECT m.seq, m.conversation_id, m.platform_id, {NEEDS_A_TOMBSTONE} FROM messages m WHERE {which}",
        editable_from=now - STILL_EDITABLE,
        **params,
    )
    return [_ErasedMessage(*row) for row in rows]


async def _delete(tx: Transaction, messages: Sequence[_ErasedMessage]) -> None:
    await delete_for_good(tx, [(each.conversation_id, each.platform_id) for each in messages if each.needs_a_tombstone])
    await tx.execute_many(
        "DELETE FROM messages WHERE group_id = :group AND seq = :seq",
        [{"seq": each.seq} for each in messages if not each.needs_a_tombstone],
    )


async def _keep_choice(tx: Transaction, member: Member, choice: str, value: str | None, at: int) -> None:
    await _enrol(tx, member)
    sql = f"""UPDATE members SET {choice} = :value, {choice}_set_at = :at
              WHERE group_id = :group AND id = :id AND opted_out = 0"""
    if not await tx.execute(sql, id=member.id, value=value, at=at):
        raise Refusal("memory.opted_out")


async def _enrol(tx: Transaction, member: Member) -> None:
    """Give someone a row to hold their privacy choices, without storing their name."""
    await tx.execute(
        """INSERT INTO members (group_id, id, name, named_at, kind) VALUES (:group, :id, '', 0, :kind)
           ON CONFLICT DO NOTHING""",
        id=member.id,
        kind=member.kind,
    )
