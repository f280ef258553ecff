"""Stores facts. Each change to one is a new version, with a provenance of its own."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace

from locales import Refusal
from repositories.audience.predicate import OPERATOR, Audience, SharingMode, readable_by_all, visible
from repositories.audience.resolver import AudienceResolver
from repositories.db.database import Row, Transaction
from repositories.db.scope import GroupRepository
from repositories.provenance import (
    IN_FORCE,
    IS_ACTIVE,
    OPTED_OUT,
    PERMITTED,
    RETIREMENTS,
    Provenance,
    limit_sharing,
    record_provenance,
    retire,
)
from repositories.records import Member

VERSIONS = f"""
    SELECT f.id, p.seq, f.text, speaker.id, speaker.name, subject.id, subject.name, p.created_at, p.conversation_id,
           (SELECT m.platform_id FROM provenance_sources s JOIN messages m ON m.seq = s.message_seq
            WHERE s.provenance_seq = p.seq AND m.conversation_id = p.conversation_id
            ORDER BY m.seq DESC LIMIT 1),
           f.is_extracted, f.known_to
    FROM facts f
    JOIN provenance p ON p.seq = f.provenance_seq
    JOIN members speaker ON speaker.group_id = f.group_id AND speaker.id = f.speaker_id
    LEFT JOIN members subject ON subject.group_id = f.group_id AND subject.id = f.subject_id
    WHERE f.group_id = :group AND {PERMITTED} AND COALESCE(f.subject_id, '') NOT IN ({OPTED_OUT})
"""
IS_SHARED_AS_WIDELY = "(p.conversation_id <> :here OR p.sharing >= :sharing)"
LIVE = f"{VERSIONS} AND {IN_FORCE} AND f.is_pending = :pending AND {IS_SHARED_AS_WIDELY} ORDER BY p.seq"
FORGOTTEN_AT, FORGOTTEN_BY = (f"(SELECT MAX(r.{column}) {RETIREMENTS})" for column in ("retired_at", "member_id"))
# The version `p` shows wherever the version `earlier` does.
SHOWS_AS_WIDELY = f"""(p.conversation_id = earlier.conversation_id AND p.sharing >= earlier.sharing
    AND (p.access IS NULL OR p.access = earlier.access)
    OR p.access IS NULL AND p.sharing <> {SharingMode.RESTRICTED:d} AND {readable_by_all("p.conversation_id")})"""
DELETE_VERSION = "DELETE FROM provenance WHERE group_id = :group AND seq = :seq"


@dataclass(frozen=True, slots=True)
class Fact:
    """One version of a short remembered statement about the group or a member, with who said it and where."""

    id: str
    version: int
    text: str
    speaker: Member
    subject: Member | None  # None: it is about the group
    at: int
    conversation_id: str
    source_id: str | None  # the platform's id of the message that it came from
    is_extracted: bool
    known_to: str | None = None  # the one persona that knows it


@dataclass(frozen=True, slots=True)
class NewFact:
    """A fact, or a new version of one, that is about to be stored."""

    text: str
    subject: Member | None
    provenance: Provenance
    replaces: Fact | None = None
    is_extracted: bool = False
    is_pending: bool = False
    known_to: str | None = None  # of a new fact; a later version is known to whoever knew the first


class FactRepository(GroupRepository):
    """Adds, rewords, approves and forgets a group's facts, and undoes those changes, under the audience rule."""

    async def current(self, audience: Audience, sharing: SharingMode = SharingMode.RESTRICTED) -> Sequence[Fact]:
        """Return the facts that the audience may see, the last changed last.

        Those of its own conversation that are shared less than `sharing` are left out.
        """
        key = ("facts", replace(audience, persona_id=None), sharing)
        facts = await self._db.cached(key, lambda: self._db.read(lambda tx: _current(tx, audience, sharing)))
        return (
            [each for each in facts if each.known_to in (None, audience.persona_id)] if audience.persona_id else facts
        )

    async def pending(self, audience: Audience) -> list[Fact]:
        rows = await self._db.fetch(LIVE, pending=1, sharing=int(SharingMode.RESTRICTED), **audience.params)
        return [_to_fact(row) for row in rows]

    async def add(self, fact: NewFact, limit: int) -> str:
        """Store a fact and return its id. Raises `Refusal` at the limit, or if the provenance no longer holds."""
        audience = await AudienceResolver(self._db).of(fact.provenance.conversation_id)
        return await self._db.write_cached(lambda tx: _add(tx, fact, audience, limit), retracts=False)

    async def reword(self, fact: Fact, text: str, provenance: Provenance) -> None:
        """Add a version that keeps all the old one's sources, so that it is deleted when the old one is."""
        audience = await AudienceResolver(self._db).of(provenance.conversation_id)

        async def work(tx: Transaction) -> None:
            seq = await _insert_version(
                tx, fact.id, NewFact(text, fact.subject, provenance, fact), fact.speaker, audience
            )
            await tx.execute(
                """INSERT INTO provenance_sources (group_id, provenance_seq, author_id, message_seq, revision, swipe)
                   SELECT group_id, :seq, author_id, message_seq, revision, swipe FROM provenance_sources
                   WHERE group_id = :group AND provenance_seq = :old""",
                seq=seq,
                old=fact.version,
            )

        await self._db.write_cached(work, retracts=not provenance.turn_id)

    async def forget(self, fact: Fact, by: Provenance) -> None:
        async def work(tx: Transaction) -> None:
            versions = await tx.fetch(
                f"""SELECT p.seq FROM facts f JOIN provenance p ON p.seq = f.provenance_seq
                    WHERE f.group_id = :group AND f.id = :id AND NOT EXISTS (SELECT 1 {RETIREMENTS})""",
                id=fact.id,
                **OPERATOR.params,
            )
            await retire(tx, (seq for (seq,) in versions), by)

        await self._db.write_cached(work)

    async def approve(self, fact: Fact, audience: Audience, limit: int) -> None:
        async def work(tx: Transaction) -> None:
            await _require_room(tx, audience, fact.id, limit)
            await tx.execute(
                "UPDATE facts SET is_pending = 0 WHERE group_id = :group AND provenance_seq = :seq", seq=fact.version
            )

        await self._db.write_cached(work, retracts=False)

    async def reject(self, fact: Fact) -> None:
        await self._db.write_cached(lambda tx: tx.execute(DELETE_VERSION, seq=fact.version))

    async def undo(self, audience: Audience, member: Member, since: int) -> tuple[Fact, bool] | None:
        """Take back the member's last change that shows here. Return the fact, and whether it had been forgotten."""

        async def work(tx: Transaction) -> tuple[Fact, bool] | None:
            changed_at = f"COALESCE({FORGOTTEN_AT}, p.created_at)"
            for row in await tx.fetch(
                f"""{VERSIONS} AND {IS_ACTIVE} AND f.is_pending = 0 AND COALESCE({FORGOTTEN_BY}, p.author_id) = :member
                    AND {changed_at} >= :since ORDER BY {changed_at} DESC, p.seq DESC LIMIT 1""",
                member=member.id,
                since=since,
                **audience.params,
            ):
                fact = _to_fact(row)
                restored = await tx.execute(
                    f"""DELETE FROM retirements
                        WHERE provenance_seq IN (SELECT provenance_seq FROM facts WHERE group_id = :group AND id = :id)
                        AND retired_at = (SELECT {FORGOTTEN_AT} FROM provenance p WHERE p.seq = :seq)""",
                    id=fact.id,
                    seq=fact.version,
                    **audience.params,
                )
                if not restored:
                    await tx.execute(DELETE_VERSION, seq=fact.version)
                return fact, restored > 0
            return None

        return await self._db.write_cached(work)

    async def drop_discarded(self, before: int) -> None:
        """Delete what was forgotten, or reworded for all who could see it, too long ago to be undone."""
        discarded = f"""
            SELECT p.seq FROM facts old JOIN provenance p ON p.seq = old.provenance_seq
            JOIN provenance earlier ON earlier.seq = p.seq
            WHERE old.group_id = :group AND ({FORGOTTEN_AT} < :before OR EXISTS (
                SELECT 1 FROM facts new JOIN provenance p ON p.seq = new.provenance_seq
                WHERE new.group_id = :group AND new.id = old.id AND p.seq > old.provenance_seq
                AND new.is_extracted = 0 AND {SHOWS_AS_WIDELY} AND p.created_at < :before AND {IS_ACTIVE}))"""
        params = {"before": before, **OPERATOR.params}
        if await self._db.fetch(f"{discarded} LIMIT 1", **params):
            sql = f"DELETE FROM provenance WHERE seq IN ({discarded})"
            await self._db.write_cached(lambda tx: tx.execute(sql, **params))


async def _add(tx: Transaction, fact: NewFact, audience: Audience, limit: int) -> str:
    fact_id = fact.replaces.id if fact.replaces else await _unused_id(tx)
    await _require_room(tx, audience, fact_id, limit, counting_pending=fact.is_pending)
    seq = await _insert_version(tx, fact_id, fact, fact.provenance.author, audience)
    if fact.replaces:  # it may repeat the old words, so it goes when their authors do, though not with their messages
        await tx.execute(
            """INSERT INTO provenance_sources (group_id, provenance_seq, author_id, revision)
               SELECT DISTINCT group_id, :seq, author_id, 0 FROM provenance_sources
               WHERE group_id = :group AND provenance_seq = :old""",
            seq=seq,
            old=fact.replaces.version,
        )
    return fact_id


async def _insert_version(tx: Transaction, fact_id: str, fact: NewFact, speaker: Member, audience: Audience) -> int:
    is_in_a_message = fact.provenance.sources and not fact.replaces
    seq = await record_provenance(tx, fact.provenance, keeps_access=not is_in_a_message)
    if fact.replaces:
        await _inherit_limits(tx, seq, fact.replaces.version, audience)
    await tx.execute(
        """INSERT INTO facts (provenance_seq, group_id, id, text, subject_id, speaker_id, is_extracted, is_pending,
                              known_to)
           VALUES (:seq, :group, :id, :text, :subject, :speaker, :is_extracted, :is_pending,
                   COALESCE(:known_to, (SELECT MAX(known_to) FROM facts WHERE group_id = :group AND id = :id)))""",
        seq=seq,
        id=fact_id,
        text=fact.text,
        subject=fact.subject and fact.subject.id,
        speaker=speaker.id,
        is_extracted=fact.is_extracted,
        is_pending=fact.is_pending,
        known_to=fact.known_to,
    )
    return seq


async def _inherit_limits(tx: Transaction, seq: int, old: int, audience: Audience) -> None:
    """Hide a version from all who could not see the old one, whose words it may repeat."""
    for sharing, access, shows_here in await tx.fetch(
        f"""SELECT p.sharing, p.access, {visible("p", keeps_access=True)} FROM provenance p
            WHERE p.group_id = :group AND p.seq = :old AND p.conversation_id = :here""",
        old=old,
        **audience.params,
    ):
        await limit_sharing(tx, seq, SharingMode(sharing))
        await tx.execute(
            f"""UPDATE provenance SET access = {"COALESCE(access, :access)" if shows_here else ":access"}
                WHERE group_id = :group AND seq = :seq""",
            access=access,
            seq=seq,
        )


async def _unused_id(tx: Transaction) -> str:
    while True:
        fact_id = secrets.token_hex(3)
        if not await tx.fetch("SELECT 1 FROM facts WHERE group_id = :group AND id = :id", id=fact_id):
            return fact_id


async def _require_room(
    tx: Transaction, audience: Audience, fact_id: str, limit: int, *, counting_pending: bool = False
) -> None:
    """Refuse at the limit. Only visible facts count, so nobody is stopped by ones that they cannot remove."""
    rows = await tx.fetch(
        f"{VERSIONS} AND {IN_FORCE} AND f.is_pending <= :pending",
        pending=counting_pending,
        **audience.params,
    )
    ids = {row[0] for row in rows}
    if fact_id not in ids and len(ids) >= limit:
        raise Refusal("memory.full", limit=limit)


async def _current(tx: Transaction, audience: Audience, sharing: SharingMode) -> list[Fact]:
    rows = await tx.fetch(LIVE, pending=0, sharing=int(sharing), **audience.params)
    newest = {row[0]: row for row in rows}
    return sorted(map(_to_fact, newest.values()), key=lambda fact: fact.version)


def _to_fact(row: Row) -> Fact:
    fact_id, version, text, speaker_id, speaker, subject_id, subject, *rest, is_extracted, known_to = row
    at, conversation_id, source_id = rest
    about = Member(subject_id, subject) if subject_id else None
    return Fact(
        fact_id,
        version,
        text,
        Member(speaker_id, speaker),
        about,
        at,
        conversation_id,
        source_id,
        bool(is_extracted),
        known_to,
    )
