"""What an import checks before it commits: that the group's limits hold, and that its replies can be swiped."""

from collections.abc import Mapping

from locales import Refusal
from repositories.audience.predicate import NO_HORIZON
from repositories.db.database import Transaction
from repositories.memory import lore
from repositories.provenance import IN_FORCE
from repositories.records import IMPORTED


def _in_force(table: str) -> str:
    return f"""FROM {table} item JOIN provenance p ON p.seq = item.provenance_seq
               WHERE item.group_id = :group AND {IN_FORCE}"""


MEASURES = {
    "facts": f"SELECT COUNT(DISTINCT item.id) {_in_force('facts')}",
    "items": "SELECT COUNT(*) FROM provenance WHERE group_id = :group AND :member IN ('', author_id)",
    "reminders": f"""SELECT COUNT(*) {_in_force("schedules")} AND item.kind = 'reminder'
                     GROUP BY p.author_id ORDER BY 1 DESC LIMIT 1""",
    "reminders_for_another": f"""SELECT COUNT(*) {_in_force("schedules")} AND item.recipient_id IS NOT NULL
                                 GROUP BY p.author_id, item.recipient_id ORDER BY 1 DESC LIMIT 1""",
    "prompts": f"SELECT COUNT(*) {_in_force('schedules')} AND item.kind = 'prompt'",
    "digests": f"SELECT COUNT(*) {_in_force('schedules')} AND item.kind = 'digest'",
    "documents": "SELECT COUNT(*) FROM documents WHERE group_id = :group",
    "personas": "SELECT COUNT(*) FROM personas WHERE group_id = :group",
    "lorebooks": lore.COUNT_BOOKS,
    "lore": lore.COUNT_ENTRIES,
    "lore_size": lore.MEASURE_ENTRIES,
    "presets": "SELECT COUNT(*) FROM presets WHERE group_id = :group",
    "media": "SELECT SUM(size) / 1048576 FROM media WHERE group_id = :group",
    "messages": f"""SELECT SUM(LENGTH(text) + 200) / 1048576 FROM messages
                    WHERE group_id = :group AND rule = '{IMPORTED}' AND :member IN ('', author_id) AND seq <= :last""",
}


async def measure(
    tx: Transaction, quotas: Mapping[str, int], member_id: str | None, last_message: int = NO_HORIZON
) -> dict[str, int]:
    params = {"member": member_id or "", "horizon": NO_HORIZON, "last": last_message}
    return {name: sum(row[0] or 0 for row in await tx.fetch(MEASURES[name], **params)) for name in quotas}


async def require_room(
    tx: Transaction, quotas: Mapping[str, int], member_id: str | None, before: Mapping[str, int]
) -> None:
    """Refuse an import that exceeds a quota. A group that is over one may import whatever does not add to it."""
    for name, amount in (await measure(tx, quotas, member_id)).items():
        if amount > max(quotas[name], before[name]):
            raise Refusal(f"transfer.quota.{name}", amount=amount, limit=quotas[name])


async def require_sound_replies(tx: Transaction, after_seq: int) -> None:
    """Refuse unless each reply has its active version among its swipes or, with none, exactly one first turn.

    A version that builds on another needs that one too.
    """
    for (platform_id,) in await tx.fetch(
        """SELECT m.platform_id FROM messages m WHERE m.seq IN (
               SELECT message_seq FROM swipes WHERE group_id = :group AND message_seq > :after
               UNION SELECT message_seq FROM turns WHERE group_id = :group AND message_seq > :after)
           AND COALESCE((SELECT SUM(CASE WHEN position = m.swipe THEN 1 ELSE 0 END)
                         FROM swipes WHERE message_seq = m.seq),
                        (SELECT COUNT(*) FROM turns WHERE message_seq = m.seq AND first_id IS NULL)) <> 1
           UNION ALL
           SELECT m.platform_id FROM swipes s JOIN messages m ON m.seq = s.message_seq
           WHERE s.group_id = :group AND s.message_seq > :after AND s.origin IS NOT NULL
           AND NOT EXISTS (SELECT 1 FROM swipes WHERE message_seq = m.seq AND position = s.origin) LIMIT 1""",
        after=after_seq,
    ):
        raise Refusal("transfer.archive.broken_reply", id=platform_id)
