"""Deletes all of a group's data by cascading from its row, and puts back the few rows that must outlive a purge."""

from repositories.db.database import Transaction
from repositories.messages.thread_titles import TITLE_ID
from repositories.privacy.consent import HAS_PRIVACY_CHOICES

THREADS = "group_id = :group AND parent_id IS NOT NULL"
# Who can read which conversation, and who has opted out, must hold for what is said afterwards too.
OUTLIVES_A_PURGE = {
    "groups": (("id", "name", "home_id", "created_at", "is_archived", "members_role_id"), "id = :group"),
    "permission_sets": (("group_id", "number", "permissions", "token"), "group_id = :group"),
    "conversations": (
        (
            "group_id",
            "id",
            "name",
            "home_id",
            "home_name",
            "follows_id",
            "parent_id",
            "is_direct",
            "access",
            "declared_open",
            "declared_at",
        ),
        "group_id = :group",
    ),
    "tombstones": (("group_id", "conversation_id", "platform_id"), f"group_id = :group AND platform_id = '{TITLE_ID}'"),
    "members": (
        ("group_id", "id", "name", "named_at", "kind", "opted_out", "opted_at", "opted_in_at", "erased_at"),
        f"group_id = :group AND {HAS_PRIVACY_CHOICES}",
    ),
    "name_ties": (
        ("group_id", "name_id", "member_id"),
        f"""group_id = :group
            AND member_id IN (SELECT id FROM members WHERE group_id = :group AND {HAS_PRIVACY_CHOICES})""",
    ),
}


async def empty_group(tx: Transaction, group_id: str) -> None:
    await tx.execute(  # as `forget_name` does
        f"""INSERT INTO tombstones (group_id, conversation_id, platform_id)
            SELECT group_id, id, '{TITLE_ID}' FROM conversations WHERE {THREADS} ON CONFLICT DO NOTHING""",
        group=group_id,
    )
    await tx.execute(f"UPDATE conversations SET name = id WHERE {THREADS}", group=group_id)
    kept = {
        table: await tx.fetch(f"SELECT {', '.join(columns)} FROM {table} WHERE {which}", group=group_id)
        for table, (columns, which) in OUTLIVES_A_PURGE.items()
    }
    await tx.execute("DELETE FROM groups WHERE id = :group", group=group_id)
    for table, (columns, _) in OUTLIVES_A_PURGE.items():
        await tx.execute_many(
            f"INSERT INTO {table} ({', '.join(columns)}) VALUES (:{', :'.join(columns)})",
            [dict(zip(columns, row, strict=True)) for row in kept[table]],
        )
