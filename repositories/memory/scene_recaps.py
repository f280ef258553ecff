"""Stores the recaps of passages, scenes and the story so far, and which stretches are worth one.

A recap is only ever read in the conversation that it tells of.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from locales import Refusal
from repositories.audience.predicate import Audience, SharingMode
from repositories.audience.resolver import AudienceResolver
from repositories.db.database import Row, Transaction
from repositories.db.scope import GroupRepository
from repositories.memory.scenes import MESSAGES_IN_STRETCH, NO_SCENE, load_scenes
from repositories.memory.story import (
    IN_STRETCH,
    ConversationStory,
    RecapContent,
    RecapSpan,
    Scene,
    StoryRecap,
    StoryRecapLevel,
    TimelineStretch,
    hash_of_messages,
)
from repositories.messages.queries import HEARD_LIVE, HERE, IN_CONTEXT, to_message
from repositories.privacy.consent import consented
from repositories.provenance import IS_ACTIVE, OPTED_OUT, PERMITTED, Provenance, limit_sharing, record_provenance
from repositories.records import Message, TimelinePosition

RECAP_JOB = "recaps"  # triggers ask for it by this name too
RUNNING_VERSIONS_KEPT = 30
STRETCH = "after_at, after_seq, through_at, through_seq"
OVERLAPS = "(through_at, through_seq) > (:after_at, :after_seq) AND (after_at, after_seq) < (:through_at, :through_seq)"
SIBLINGS = f"FROM recaps WHERE {HERE} AND kind = :kind AND scene_id = :scene"
# A message that was away when a passage was recapped, and is back.
MISSED_A_MESSAGE = f"""r.kind = '{StoryRecapLevel.PASSAGE}' AND EXISTS (
    SELECT 1 FROM messages m WHERE m.group_id = :group AND m.conversation_id = r.conversation_id
    AND (m.sent_at, m.seq) > (r.after_at, r.after_seq) AND (m.sent_at, m.seq) <= (r.through_at, r.through_seq)
    AND +m.seq <= r.through_seq
    AND NOT EXISTS (SELECT 1 FROM provenance_sources WHERE message_seq = m.seq AND +provenance_seq = r.basis_seq)
    AND {IN_CONTEXT} AND {HEARD_LIVE} AND {consented("m")})"""
SELECT_RECAPS = f"""
    SELECT r.provenance_seq, r.kind, r.scene_id, r.version, r.preference, r.hash, r.text, r.model, r.prompt,
           (SELECT name FROM members WHERE group_id = :group AND id = p.author_id AND r.is_edited = 1), p.created_at,
           EXISTS (SELECT 1 FROM provenance p WHERE p.seq = r.basis_seq AND {IS_ACTIVE}) AND NOT ({MISSED_A_MESSAGE}),
           {STRETCH}
    FROM recaps r JOIN provenance p ON p.seq = r.provenance_seq
    WHERE r.group_id = :group AND r.conversation_id = :here AND {PERMITTED}"""
DEFECTS = {
    "empty": "TRIM(r.text) = ''",
    "stale": """EXISTS (
        SELECT 1 FROM provenance_sources s LEFT JOIN messages m ON m.seq = s.message_seq
        WHERE s.provenance_seq = r.basis_seq AND s.message_seq IS NOT NULL
        AND (m.seq IS NULL OR m.revision <> s.revision OR m.conversation_id <> r.conversation_id))""",
    "no_scene": f"""r.kind = '{StoryRecapLevel.SCENE}' AND NOT EXISTS (
        SELECT 1 FROM scenes WHERE group_id = :group AND id = r.scene_id AND conversation_id = r.conversation_id)""",
    "no_sources": f"""r.is_edited = 0
        AND NOT EXISTS (SELECT 1 FROM provenance_sources WHERE provenance_seq = r.basis_seq)
        AND (r.kind = '{StoryRecapLevel.PASSAGE}' OR NOT EXISTS (
            SELECT 1 FROM recaps part WHERE part.group_id = :group AND part.conversation_id = r.conversation_id
            AND (part.basis_seq IS NOT NULL OR part.is_edited = 1)
            AND (part.after_at, part.after_seq) < (r.through_at, r.through_seq)
            AND (part.through_at, part.through_seq) > (r.after_at, r.after_seq)))""",
}


@dataclass(frozen=True, slots=True)
class NewStoryRecap:
    """A recap that is about to be stored. It is made of messages (its provenance's sources) or of other recaps."""

    kind: StoryRecapLevel
    stretch: TimelineStretch
    hash: str
    content: RecapContent
    provenance: Provenance
    inputs: Sequence[StoryRecap] = ()
    scene_id: str = NO_SCENE
    is_chosen: bool = False  # otherwise it is current only for as long as no version that someone chose holds
    metadata: str = "{}"  # JSON from an imported file


class RecapDefect(NamedTuple):
    """A stored recap that is empty, stale, or without its scene or sources, as `kith doctor` reports it."""

    seq: int
    conversation_id: str
    kind: str
    problem: str


class SceneRecapRepository(GroupRepository):
    """Loads a conversation's story, and adds, edits and chooses the versions of its recaps."""

    async def story(self, audience: Audience) -> ConversationStory:
        """Load the scenes and recaps of the audience's own conversation."""

        async def work(tx: Transaction) -> ConversationStory:
            here = audience.conversation_id or ""
            spans = await tx.fetch(
                f"SELECT with_imported, {STRETCH} FROM recap_spans WHERE {HERE} ORDER BY with_imported DESC, {STRETCH}",
                conversation=here,
            )
            recaps = await tx.fetch(f"{SELECT_RECAPS} ORDER BY r.provenance_seq", **audience.params)
            return ConversationStory(
                await load_scenes(tx, here),
                [RecapSpan(TimelineStretch.of(*edges), bool(with_imported)) for with_imported, *edges in spans],
                [_to_recap(row) for row in recaps],
            )

        return await self._db.cached(("story", audience), lambda: self._db.read(work))

    async def mark_for_recap(self, conversation_id: str, span: RecapSpan, most_messages: int) -> None:
        """Mark the last `most_messages` of a stretch as worth recapping."""
        params = {"conversation": conversation_id, "with_imported": int(span.with_imported)}

        async def work(tx: Transaction) -> None:
            after, through = span.stretch
            for too_old in await tx.fetch(
                f"""SELECT sent_at, seq FROM messages m WHERE {HERE} AND {IN_STRETCH}
                    ORDER BY sent_at DESC, seq DESC LIMIT 1 OFFSET :most""",
                conversation=conversation_id,
                most=most_messages,
                **span.stretch.params,
            ):
                after = TimelinePosition(*too_old)
            for touching in await tx.fetch(
                f"""DELETE FROM recap_spans WHERE {HERE} AND with_imported = :with_imported
                    AND (through_at, through_seq) >= (:after_at, :after_seq)
                    AND (after_at, after_seq) <= (:through_at, :through_seq) RETURNING {STRETCH}""",
                **params,
                **TimelineStretch(after, through).params,
            ):
                other = TimelineStretch.of(*touching)
                after, through = min(after, other.after), max(through, other.through)
            await tx.execute(
                f"""INSERT INTO recap_spans (group_id, conversation_id, with_imported, {STRETCH})
                    VALUES (:group, :conversation, :with_imported, :after_at, :after_seq, :through_at, :through_seq)""",
                **params,
                **TimelineStretch(after, through).params,
            )

        await self._db.write_cached(work, retracts=False)

    async def add(self, recap: NewStoryRecap) -> None:
        """Store a recap. Raises `Refusal` if a message or recap that it was made of has changed since it was read."""
        conversation_id = recap.provenance.conversation_id
        audience = await AudienceResolver(self._db).of(conversation_id)

        async def work(tx: Transaction) -> None:
            for each in recap.inputs:
                sql = f"{SELECT_RECAPS} AND r.provenance_seq = :seq"
                rows = await tx.fetch(sql, seq=each.seq, **audience.params)
                if [_to_recap(row).has_basis for row in rows] != [each.has_basis]:
                    raise Refusal("memory.source_changed")
            limited = "SELECT 1 FROM provenance WHERE group_id = :group AND seq = :seq AND access IS NOT NULL"
            repeats_an_edit = any([await tx.fetch(limited, seq=each.seq) for each in recap.inputs])
            seq = await record_provenance(tx, recap.provenance, keeps_access=repeats_an_edit)
            await _insert(tx, recap, seq, seq if recap.provenance.sources else None, is_edited=False)
            if recap.kind is StoryRecapLevel.RUNNING:
                await tx.execute(
                    f"""DELETE FROM provenance WHERE seq IN (SELECT provenance_seq {SIBLINGS}
                        AND version <= (SELECT MAX(version) {SIBLINGS}) - {RUNNING_VERSIONS_KEPT})""",
                    conversation=conversation_id,
                    kind=StoryRecapLevel.RUNNING,
                    scene=NO_SCENE,
                )

        await self._db.write_cached(work, retracts=False)

    async def edit(self, scene: Scene, text: str, by: Provenance) -> None:
        """Make a person's text the scene's current recap. Only the erasure of someone in it can delete it."""

        async def work(tx: Transaction) -> None:
            seq = await record_provenance(tx, by, keeps_access=True)
            messages = await _messages(tx, by.conversation_id, scene)
            [(sharing,)] = await tx.fetch(
                f"""SELECT COALESCE(MIN(sharing), {SharingMode.OPEN:d}) FROM (
                        SELECT sharing FROM messages m WHERE {HERE} AND {IN_STRETCH}
                        UNION SELECT p.sharing FROM recaps r JOIN provenance p ON p.seq = r.provenance_seq
                        WHERE r.group_id = :group AND r.conversation_id = :conversation AND {OVERLAPS}) told""",
                conversation=by.conversation_id,
                **scene.stretch.params,
            )
            await limit_sharing(tx, seq, SharingMode(sharing))
            await tx.execute(  # the text may repeat any earlier recap, whose messages may have expired
                f"""INSERT INTO provenance_sources (group_id, provenance_seq, author_id, revision)
                    SELECT :group, :seq, author_id, 0 FROM (
                        SELECT author_id FROM messages m WHERE {HERE} AND {IN_STRETCH}
                        UNION SELECT s.author_id FROM recaps r JOIN provenance_sources s USING (provenance_seq)
                        WHERE r.{HERE} AND {OVERLAPS}
                    ) speakers WHERE author_id NOT IN ({OPTED_OUT})""",
                seq=seq,
                conversation=by.conversation_id,
                **scene.stretch.params,
            )
            recap = NewStoryRecap(
                StoryRecapLevel.SCENE, scene.stretch, hash_of_messages(messages), RecapContent(text), by
            )
            basis = await record_provenance(tx, replace(by, sources=messages))
            await _insert(tx, replace(recap, scene_id=scene.id, is_chosen=True), seq, basis, is_edited=True)

        await self._db.write_cached(work)

    async def use(self, conversation_id: str, version: StoryRecap) -> None:
        await self._db.write_cached(
            lambda tx: tx.execute(
                f"""UPDATE recaps SET preference = (SELECT MAX(preference) + 1 {SIBLINGS})
                    WHERE group_id = :group AND provenance_seq = :seq""",
                conversation=conversation_id,
                kind=version.kind,
                scene=version.scene_id,
                seq=version.seq,
            )
        )

    async def defects(self) -> list[RecapDefect]:
        """Find the inconsistent recaps. None of Kith's own writes leaves one behind."""
        select = "SELECT provenance_seq, conversation_id, kind, '{}' FROM recaps r WHERE group_id = :group AND {}"
        rows = await self._db.fetch(" UNION ALL ".join(select.format(*each) for each in DEFECTS.items()))
        return [RecapDefect(*row) for row in rows]

    async def discard(self, defects: Sequence[RecapDefect]) -> None:
        sql = "DELETE FROM provenance WHERE group_id = :group AND seq = :seq"
        await self._db.write_cached(lambda tx: tx.execute_many(sql, [{"seq": defect.seq} for defect in defects]))


async def _insert(tx: Transaction, recap: NewStoryRecap, seq: int, basis_seq: int | None, *, is_edited: bool) -> None:
    await tx.execute(
        f"""INSERT INTO recaps (provenance_seq, group_id, conversation_id, kind, scene_id, version, preference,
                                {STRETCH}, basis_seq, hash, text, is_edited, model, prompt, metadata)
            SELECT :seq, :group, :conversation, :kind, :scene, COALESCE(MAX(version), 0) + 1,
                   (COALESCE(MAX(preference), 0) + 1) * :is_chosen, :after_at, :after_seq, :through_at, :through_seq,
                   :basis, :hash, :text, :is_edited, :model, :prompt, :metadata {SIBLINGS}""",
        seq=seq,
        conversation=recap.provenance.conversation_id,
        kind=recap.kind,
        scene=recap.scene_id,
        is_chosen=int(recap.is_chosen),
        basis=basis_seq,
        hash=recap.hash,
        is_edited=int(is_edited),
        metadata=recap.metadata,
        **recap.content._asdict(),
        **recap.stretch.params,
    )


async def _messages(tx: Transaction, conversation_id: str, scene: Scene) -> tuple[Message, ...]:
    sql = f"{MESSAGES_IN_STRETCH} ORDER BY m.sent_at, m.seq"
    return tuple(map(to_message, await tx.fetch(sql, conversation=conversation_id, **scene.stretch.params)))


def _to_recap(row: Row) -> StoryRecap:
    seq, kind, scene_id, version, preference, hash_, text, model, prompt, editor, created_at, has_basis, *edges = row
    stretch, content = TimelineStretch.of(*edges), RecapContent(text, model, prompt)
    return StoryRecap(
        seq,
        StoryRecapLevel(kind),
        scene_id,
        version,
        preference,
        stretch,
        hash_,
        content,
        editor,
        created_at,
        bool(has_basis),
    )
