"""Who is who in a group, where a platform knows one person by several ids or takes a sender's word for things."""

from repositories.database import Transaction
from repositories.messages import SEQ_BY_PLATFORM_ID
from repositories.scope import GroupRepository

NAME_ONLY = "name:"  # begins the id of an author of whom an imported file gives nothing but a name
MEMBER_COLUMNS = (
    ("messages", "author_id"),
    ("provenance", "author_id"),
    ("provenance_sources", "author_id"),
    ("facts", "subject_id"),
    ("facts", "speaker_id"),
    ("retirements", "member_id"),
    ("documents", "uploader_id"),
    ("plugin_data", "member_id"),
    ("message_recaps", "editor_id"),
)


class Identities(GroupRepository):
    async def author_of(self, conversation_id: str, platform_id: str) -> str | None:
        """Even one who has opted out."""
        rows = await self._db.fetch(
            f"SELECT author_id FROM messages WHERE seq IN ({SEQ_BY_PLATFORM_ID})",
            conversation=conversation_id,
            id=platform_id,
        )
        return rows[0][0] if rows else None

    async def erasure_that_missed(self, erased_id: str, other_id: str) -> int | None:
        """When a person had themselves erased under one id, if by then they had said something under the other.

        Opting in sets `erased_at` too, but leaves the earlier messages.
        """
        spoke_before = "SELECT 1 FROM messages WHERE group_id = :group AND sent_at <= erased_at AND author_id ="
        rows = await self._db.fetch(
            f"""SELECT erased_at FROM members WHERE group_id = :group AND id = :erased
                AND NOT EXISTS ({spoke_before} :erased) AND EXISTS ({spoke_before} :other)""",
            erased=erased_id,
            other=other_id,
        )
        return rows[0][0] if rows else None

    async def merge(self, earlier_id: str, member_id: str) -> None:
        """Give a member all that is kept under their earlier id. Of two wishes, the stricter holds."""

        async def work(tx: Transaction) -> None:
            await tx.execute(
                """INSERT INTO members (group_id, id, name, named_at, kind, opted_out, erased_at, zone, zone_set_at)
                   SELECT group_id, :member, name, named_at, kind, opted_out, erased_at, zone, zone_set_at
                   FROM members WHERE group_id = :group AND id = :earlier
                   ON CONFLICT (group_id, id) DO UPDATE SET
                       name = CASE WHEN excluded.named_at > members.named_at THEN excluded.name ELSE members.name END,
                       zone = COALESCE(members.zone, excluded.zone),
                       zone_set_at = CASE WHEN members.zone IS NULL
                                          THEN excluded.zone_set_at ELSE members.zone_set_at END,
                       opted_out = CASE WHEN excluded.opted_out = 1 THEN 1 ELSE members.opted_out END,
                       erased_at = CASE WHEN excluded.erased_at > members.erased_at
                                        THEN excluded.erased_at ELSE members.erased_at END""",
                member=member_id,
                earlier=earlier_id,
            )
            for table, column in MEMBER_COLUMNS:
                await tx.execute(
                    f"UPDATE {table} SET {column} = :member WHERE group_id = :group AND {column} = :earlier",
                    member=member_id,
                    earlier=earlier_id,
                )
            await tx.execute("DELETE FROM members WHERE group_id = :group AND id = :earlier", earlier=earlier_id)

        await self._db.write_cached(work)
