"""Reads all that people have had hidden or deleted in the installation, so that a restore can apply it again."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from repositories.db.database import Database, Transaction
from repositories.groups.group import GROUP_COLUMNS, Group, to_group
from repositories.groups.members import MemberConsent
from repositories.privacy.consent import HAS_PRIVACY_CHOICES


@dataclass(frozen=True)
class PrivacyRecords:
    """All the opt-outs, erasures, purges and tombstones of one database. Each key begins with a group's id."""

    groups: Sequence[Group] = ()  # those that have a member with privacy choices
    consents: Mapping[tuple[str, str], MemberConsent] = field(default_factory=dict)  # by member
    name_links: Mapping[tuple[str, str], str] = field(
        default_factory=dict
    )  # by imported name: a member with privacy choices
    purges: Mapping[str, int] = field(default_factory=dict)  # when each group was last purged
    # By conversation: the id of each deleted message, with when it was sent if that is known.
    tombstones: Mapping[tuple[str, str], Mapping[str, int | None]] = field(default_factory=dict)
    is_unfinished: bool = False  # some of it has yet to be deleted

    def erased_more_than(self, other: "PrivacyRecords") -> bool:
        """Whether the other database may hold what this one has erased or purged."""
        erased = {key: consent.erased_at for key, consent in other.consents.items()}
        return any(consent.erased_at > erased.get(key, 0) for key, consent in self.consents.items()) or any(
            at > other.purges.get(group_id, 0) for group_id, at in self.purges.items()
        )


async def read_privacy_records(database: Database) -> PrivacyRecords:
    async def work(tx: Transaction) -> PrivacyRecords:
        with_choices = f"FROM members WHERE {HAS_PRIVACY_CHOICES}"
        groups = await tx.fetch(f"SELECT {GROUP_COLUMNS} FROM groups WHERE id IN (SELECT group_id {with_choices})")
        consents = await tx.fetch(f"SELECT group_id, id, {', '.join(MemberConsent._fields)} {with_choices}")
        name_links = await tx.fetch(
            f"""SELECT group_id, name_id, member_id FROM name_ties
                WHERE (group_id, member_id) IN (SELECT group_id, id {with_choices})"""
        )
        tombstones = defaultdict[tuple[str, str], dict[str, int | None]](dict)
        for group_id, conversation_id, platform_id, sent_at in await tx.fetch(
            "SELECT group_id, conversation_id, platform_id, sent_at FROM tombstones"
        ):
            tombstones[group_id, conversation_id][platform_id] = sent_at
        return PrivacyRecords(
            [to_group(row) for row in groups],
            {(group_id, member_id): MemberConsent(*consent) for group_id, member_id, *consent in consents},
            {(group_id, name_id): member_id for group_id, name_id, member_id in name_links},
            dict(await tx.fetch("SELECT group_id, purged_at FROM purges")),
            dict(tombstones),
            bool(await tx.fetch("SELECT 1 FROM erasures")),
        )

    return await database.read(work)
