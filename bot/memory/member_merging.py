"""Makes one member of two, when a platform reveals that two ids are one person's."""

from bot.memory.erasure import DataEraser
from repositories.records import Member
from repositories.storage import Storage


async def merge_members(storage: Storage, earlier_id: str, member_id: str) -> None:
    """Merge the two in every group. An erasure under either id is carried out for the other too."""
    for group_id in await storage.directory.groups_of(earlier_id):
        identities = storage.group(group_id).identities
        for erased, spared in ((earlier_id, member_id), (member_id, earlier_id)):
            if erased_at := await identities.erasure_that_missed(erased, spared):
                await DataEraser(storage).erase(group_id, Member(spared, ""), erased_at)
        await identities.merge(earlier_id, member_id)
