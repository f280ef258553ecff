"""Stores members' image tags, which say how each wants to be drawn."""

from collections.abc import Mapping
from typing import NamedTuple

from repositories.audience.predicate import Audience, reached
from repositories.audience.resolver import AudienceResolver
from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.provenance import SHOWN, Provenance, record_provenance
from repositories.records import Member

WITH_PROVENANCE = "appearances a JOIN provenance p ON p.seq = a.provenance_seq"
THEIRS = f"SELECT p.seq FROM {WITH_PROVENANCE} WHERE a.group_id = :group AND p.author_id = :member"


class MemberImageTags(NamedTuple):
    """A member, and the tags that describe them to an image model."""

    member: Member
    tags: str


class ImageTagRepository(GroupRepository):
    """Sets, lists and clears members' image tags, under the audience rule."""

    async def shown(self, audience: Audience) -> Mapping[str, MemberImageTags]:
        """Return the visible tags by member id. Those from the audience's own conversation take precedence."""

        async def load() -> dict[str, MemberImageTags]:
            rows = await self._db.fetch(
                f"""SELECT m.id, m.name, a.tags FROM {WITH_PROVENANCE}
                    JOIN members m ON m.group_id = p.group_id AND m.id = p.author_id
                    WHERE a.group_id = :group AND {SHOWN} ORDER BY p.conversation_id = :here, p.seq""",
                **audience.params,
            )
            return {member_id: MemberImageTags(Member(member_id, name), tags) for member_id, name, tags in rows}

        return await self._db.cached(("appearances", audience), load)

    async def put(self, tags: str, provenance: Provenance) -> None:
        """Set the tags of the provenance's author. Tags that more people can see are left alone."""
        audience = await AudienceResolver(self._db).of(provenance.conversation_id)

        async def work(tx: Transaction) -> None:
            await tx.execute(
                f"DELETE FROM provenance WHERE seq IN ({THEIRS} AND {SHOWN} AND {reached('p.conversation_id')})",
                member=provenance.author.id,
                **audience.params,
            )
            seq = await record_provenance(tx, provenance, keeps_access=True)
            await tx.execute(
                "INSERT INTO appearances (provenance_seq, group_id, tags) VALUES (:seq, :group, :tags)",
                seq=seq,
                tags=tags,
            )

        await self._db.write_cached(work)

    async def clear(self, member: Member) -> None:
        """Delete a member's tags in all the group's conversations."""
        sql = f"DELETE FROM provenance WHERE seq IN ({THEIRS})"
        await self._db.write_cached(lambda tx: tx.execute(sql, member=member.id))
