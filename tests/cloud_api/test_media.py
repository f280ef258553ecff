import pytest

from bot.core.clock import DAY
from bot.jobs.housekeeping import ExpiredDataCleaner
from bot.platforms.whatsapp.cloud.downloads import LARGEST_FILE
from tests.cloud_api.conftest import answer, timeline


def kept(world):
    return sorted(path.read_bytes() for path in world.data_dir.glob("groups/*/media/*"))


async def share(cloud, chat, user, data, caption="look"):
    return await cloud.say(chat, user, image={"id": cloud.file(data), "caption": caption})


async def test_a_file_goes_into_its_group_s_folder_once(cloud, stage, family):
    await cloud.deliver(await share(cloud, family, cloud.ben, b"a photo"))

    [(group_id,)] = stage.query("SELECT id FROM groups")
    assert [path.read_bytes() for path in (stage.data_dir / "groups" / group_id / "media").iterdir()] == [b"a photo"]
    assert timeline(stage) == ["look\n[attachment] image"]


async def test_nothing_is_fetched_for_an_unmapped_chat_or_a_member_who_opted_out(cloud, stage, family):
    await cloud.say(family, cloud.ben, "/privacy optout")
    await share(cloud, family, cloud.ben, b"one")
    await share(cloud, cloud.group("Strangers"), cloud.cleo, b"two")

    assert kept(stage) == []


async def test_a_revoke_an_erasure_and_a_purge_each_take_their_files(cloud, stage, family):
    messages = [await share(cloud, family, user, data) for user, data in ((cloud.ben, b"1"), (cloud.ben, b"2"))]
    messages.append(await share(cloud, family, cloud.cleo, b"3"))

    await cloud.revoke(family, cloud.ben, messages[0])
    assert kept(stage) == [b"2", b"3"]
    await cloud.say(family, cloud.ben, "/privacy erase confirm:true")
    assert kept(stage) == [b"3"]
    await cloud.say(family, cloud.owner, "/group purge confirm:true")
    await cloud.deliver(*messages)
    assert (kept(stage), timeline(stage)) == ([], [])


async def test_retention_takes_files_too(cloud, stage, family):
    await cloud.say(family, cloud.owner, "/config set retention_days 7")
    await share(cloud, family, cloud.ben, b"old")
    stage.clock.advance(8 * DAY)
    await ExpiredDataCleaner(stage.storage, stage.clock)()

    assert kept(stage) == []


async def test_a_download_that_failed_is_made_after_a_restart(cloud, stage, family):
    cloud.is_down = True
    await share(cloud, family, cloud.ben, b"a photo")
    assert kept(stage) == []

    cloud.is_down = False
    await stage.start()
    await cloud.transport.run_maintenance()
    assert kept(stage) == [b"a photo"]


@pytest.mark.parametrize("is_too_large", [True, False])
async def test_a_file_that_is_too_large_or_gone_is_given_up_and_its_message_kept(cloud, stage, family, is_too_large):
    media_id = cloud.file(bytes(LARGEST_FILE + 1)) if is_too_large else "404"
    await cloud.say(family, cloud.ben, video={"id": media_id})

    assert (kept(stage), timeline(stage)) == ([], ["[attachment] video"])
    assert await stage.storage.media.pending_downloads("whatsapp-cloud") == []


async def test_a_document_s_caption_can_be_the_command_that_adds_it(cloud, stage, family):
    file = {"id": cloud.file(b"The gate code is 4711."), "filename": "house.txt", "caption": "/docs add"}
    await cloud.say(family, cloud.owner, document=file)
    await cloud.say(family, cloud.ben, "@bot what is the gate code?")

    assert "4711" in stage.model.last.text
    assert "house.txt" in await answer(cloud, family, cloud.ben, "/docs list")
    assert kept(stage) == []
