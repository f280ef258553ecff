import pytest

from tests.support.graph import FakeCloud


@pytest.fixture
async def meta(stage):
    """The Cloud API is set up and Discord is not. No bot is running yet."""
    stage.more_variables["DISCORD_TOKEN"] = ""
    cloud = await FakeCloud(stage).start()
    cloud.ben, cloud.cleo = cloud.user("Ben"), cloud.user("Cleo")
    yield cloud
    await stage.kill()
    await cloud.stop()


@pytest.fixture
async def cloud(meta, stage):
    await stage.start()
    await meta.listening()
    return meta


@pytest.fixture
async def family(cloud):
    return await enabled(cloud, "Family")


async def enabled(cloud, name):
    chat = cloud.group(name)
    await cloud.say(chat, cloud.owner, f"/group create {name}")
    assert "now belongs to" in chat.shown[0]
    chat.sent.clear()
    return chat


async def answer(cloud, chat, user, line):
    """The private answer to a command in a group."""
    await cloud.say(user.dm, user, "hi")
    before = len(user.dm.sent)
    await cloud.say(chat, user, line)
    return "\n".join(user.dm.shown[before:])


def timeline(world):
    return [text for (text,) in world.query("SELECT text FROM messages ORDER BY sent_at, seq")]


def is_on_disk(world, text):
    return any(text.encode() in path.read_bytes() for path in world.data_dir.rglob("*") if path.is_file())
