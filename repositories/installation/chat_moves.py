"""Gives a chat that stands alone a new id, wherever the old one is stored."""

from repositories.db.database import Transaction
from repositories.spending.records import digest

# Tables of group data with a `conversation_id`. A test compares the list with the schema.
CONVERSATION_TABLES = (
    "backfill_conversations", "bridge_offers", "bridges", "dashboard_sessions", "documents", "gaps", "jobs",
    "limit_notices", "lorebooks", "message_recaps", "messages", "period_summaries", "player_characters", "plugin_data",
    "plugin_runs", "provenance", "recap_floors", "recap_spans", "recaps", "redos", "reply_parts", "resets", "rewinds",
    "scenes", "settings", "spotlights", "tombstones", "triggers", "turns", "video_jobs", "working_parts",
)  # fmt: skip
ID_COLUMNS = (
    *((table, "conversation_id") for table in CONVERSATION_TABLES),
    ("conversations", "id"),
    ("access_rules", "subject_id"),
    ("cooldowns", "subject_id"),
)
JSON_COLUMNS = (("turns", "citations"), ("swipes", "citations"), ("settings", "value"))
HOME_COLUMNS = (("groups", "home_id"), ("conversations", "home_id"), ("mappings", "group_home_id"))


async def move_chat(tx: Transaction, earlier_id: str, chat_id: str) -> list[str]:
    """Return the ids of the groups that changed.

    A group that has the new id already, as after an import, keeps the earlier conversation beside that one.
    """
    ids = {"earlier": earlier_id, "later": chat_id}
    holders = await tx.fetch(
        """SELECT group_id, EXISTS (SELECT 1 FROM conversations WHERE group_id = c.group_id AND id = :later)
           FROM conversations c WHERE id = :earlier""",
        **ids,
    )
    for group_id in (group_id for group_id, has_both in holders if not has_both):
        for table, column in ID_COLUMNS:
            sql = f"UPDATE {table} SET {column} = :later WHERE group_id = :group AND {column} = :earlier"
            await tx.execute(sql, group=group_id, **ids)
        for table, column in JSON_COLUMNS:
            sql = f"""UPDATE {table} SET {column} = REPLACE({column}, :earlier, :later)
                      WHERE group_id = :group AND {column} <> REPLACE({column}, :earlier, :later)"""
            await tx.execute(sql, group=group_id, earlier=f'"{earlier_id}"', later=f'"{chat_id}"')
    at_home = await tx.fetch("SELECT id FROM groups WHERE home_id = :earlier", **ids)
    for table, column in HOME_COLUMNS:
        await tx.execute(f"UPDATE {table} SET {column} = :later WHERE {column} = :earlier", **ids)
    await tx.execute(
        "UPDATE spending_days SET home = :later WHERE home = :earlier",
        earlier=digest(earlier_id),
        later=digest(chat_id),
    )
    await _move_mapping(tx, earlier_id, chat_id)
    return [row[0] for row in (*holders, *at_home)]


async def _move_mapping(tx: Transaction, earlier_id: str, chat_id: str) -> None:
    """Leave the earlier one behind as unlinked, which is how other processes learn that it has ended."""
    kept = "group_id, group_name, group_home_id, mapped_at, history_from, guest_id, is_suspended"
    if await tx.execute(
        f"""INSERT INTO mappings (conversation_id, {kept})
            SELECT :later, {kept} FROM mappings WHERE conversation_id = :earlier ON CONFLICT DO NOTHING""",
        earlier=earlier_id,
        later=chat_id,
    ):
        sql = "UPDATE mappings SET group_id = NULL, is_suspended = 0 WHERE conversation_id = :earlier"
        await tx.execute(sql, earlier=earlier_id)
    await tx.execute("DELETE FROM seen_chats WHERE id = :earlier", earlier=earlier_id)
