import re
from dataclasses import dataclass

import pytest

from bot.core.platform.bridge import COPY_MARK
from tests.contract.conftest import start  # noqa: F401
from tests.contract.drivers import Discord, Matrix


def visible(texts):
    return [text.replace(COPY_MARK, "").strip() for text in texts]


@dataclass
class Bridged:
    """A conversation, and the Matrix room that is tied to it. Olga runs both."""

    near: object
    chat: object
    matrix: Matrix
    room: object

    async def offer(self):
        [code] = re.findall(
            r"code:([^`]+)", await self.near.command(self.chat, "Olga", "bridge link", room=self.room.id)
        )
        return code

    async def link(self):
        assert "now bridged" in await self.matrix.command(self.room, "Olga", "bridge link", code=await self.offer())
        await self.settle()
        return self

    async def settle(self):
        await self.near.settle()
        await self.matrix.settle()

    async def say_here(self, who, text):
        message = await self.near.say(self.chat, who, text)
        await self.settle()
        return message

    async def say_there(self, who, text, **more):
        return await self.matrix.say(self.room, who, text, **more)

    async def restart(self):
        await self.near.restart()
        await self.settle()

    @property
    def here(self):
        """What the bot has posted in the conversation since it announced the bridge."""
        return _after_announcement(self.near.replies(self.chat))

    @property
    def there(self):
        return _after_announcement(self.room.shown)


def _after_announcement(texts):
    return visible(texts[next(at for at, text in enumerate(texts) if "now bridged" in text) + 1 :])


@pytest.fixture
async def matrix(start):  # noqa: F811
    [driver] = await start(Matrix)
    return driver


@pytest.fixture
def near_kind():
    return Discord


@pytest.fixture
async def sides(start, stage, near_kind):  # noqa: F811
    """Not linked yet."""
    matrix, near = await start(Matrix, near_kind)
    chat = stage.general if near_kind is Discord else await near.open("Family")
    return Bridged(near, chat, matrix, await matrix.enter("Annex"))


@pytest.fixture
async def bridge(sides):
    return await sides.link()
