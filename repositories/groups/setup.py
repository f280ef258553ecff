"""Stores all the answers to `/setup`, or none of them."""

from collections.abc import Mapping, Sequence

import orjson

from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.groups.access import put_rules
from repositories.groups.configuration import AccessSubject, AccessSubjectKind
from repositories.groups.settings import PUT, REMOVE, WHOLE_GROUP


class SetupRepository(GroupRepository):
    """Writes the settings and channel rules that `/setup` collected, in one transaction."""

    async def apply(self, settings: Mapping[str, object], channels: Mapping[str, Sequence[AccessSubject]]) -> None:
        """Store the answers.

        A setting of None is removed. `channels` replace those in which each feature is allowed.
        """

        async def work(tx: Transaction) -> None:
            for key, value in settings.items():
                if value is None:
                    await tx.execute(REMOVE, conversation=WHOLE_GROUP, key=key)
                else:
                    await tx.execute(PUT, conversation=WHOLE_GROUP, key=key, value=orjson.dumps(value).decode())
            for feature, subjects in channels.items():
                await tx.execute(
                    """DELETE FROM access_rules
                       WHERE group_id = :group AND feature = :feature AND kind = :kind AND allows = 1""",
                    feature=feature,
                    kind=AccessSubjectKind.CHANNEL,
                )
                await put_rules(tx, feature, subjects, allows=True)

        await self._db.write_cached(work)
